"""The models that one goal consults, and all that they have said."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat

import numpy as np

from ranking.errors import RankingError
from ranking.models.lexicon import Lexicon, bundled_lexicon
from ranking.models.registry import Models
from ranking.models.rerankers import PassageScorer
from ranking.models.static import Vectors
from ranking.passages import Candidate
from ranking.scoring.score_cache import ScoreCache
from ranking.scoring.signals import Scores

VectorSource = Callable[[str, Sequence[bytes]], Mapping[bytes, Vectors]]


class ModelScorer:
    """A model that fails is noted in `degraded` and asked no more; ranking goes on without it."""

    def __init__(
        self,
        models: Models,
        parts: Sequence[str],
        memo: ScoreCache,
        vectors: VectorSource | None,
        judge: PassageScorer | None,
    ) -> None:
        self.memo = memo
        self.english = True  # chooses between the two sets of models
        self._models = models
        self._parts = parts
        self._vectors = vectors
        self._judge = judge
        self._failures: dict[str, RankingError] = {}

    @property
    def degraded(self) -> list[tuple[str, str]]:
        return [(error.code, error.message) for error in self._failures.values()]

    @property
    def embedder_name(self) -> str:
        options = self._models.options
        return options.embedder if self.english else options.multilingual_embedder

    @property
    def judge_name(self) -> str:
        options = self._models.options
        if self._judge and self.has_own_judge:
            return self._judge.name
        return options.reranker if self.english else options.multilingual_reranker

    @property
    def has_own_judge(self) -> bool:
        """The caller brought a judge, and it has not failed. If it does, the reranker steps in."""
        return self._judge is not None and self._judge.name not in self._failures

    def lexicon(self) -> Lexicon:
        if not self.english and self._works(self.embedder_name):
            with self._noting_failure(self.embedder_name):
                return self._models.lexicon(self.embedder_name)
        return bundled_lexicon()

    def opinions(self, model: str, digests: Sequence[bytes]) -> Scores:
        """Parts × passages: what a model has said, or NaN. This runs no model."""
        said = [self.memo.said(model, part) for part in self._parts]
        return np.array([np.fromiter(map(values.get, digests, repeat(np.nan)), float) for values in said])

    def use_stored_vectors(self, digests: Sequence[bytes]) -> None:
        name = self.embedder_name
        if self._vectors and self._works(name) and (stored := self._vectors(name, digests)):
            with self._noting_failure(name):
                self._compare(list(stored), list(stored.values()))

    def embed(self, candidates: Sequence[Candidate]) -> None:
        name = self.embedder_name
        new = self._unheard(name, 0, candidates)
        if new and self._works(name):
            with self._noting_failure(name):
                embedder = self._models.embedder(name)
                self._compare(
                    list(new),
                    self._models.recent_vectors.get(name, list(new.values()), embedder.embed_passages),
                )

    def judge(self, part: int, candidates: Sequence[Candidate]) -> None:
        name, goal = self.judge_name, self._parts[part]
        new = self._unheard(name, part, candidates)
        if new and self._works(name):
            with self._noting_failure(name):
                judge = self._judge if self._judge and self.has_own_judge else self._models.reranker(name)
                chances = self._models.recent_judgements.get(
                    f"{name}\0{goal}", list(new.values()), lambda texts: judge.probabilities(goal, texts)
                )
                self.memo.note(name, goal, list(new), chances)
            if self.judge_name != name:
                self.judge(part, candidates)

    def _compare(self, digests: list[bytes], vectors: Sequence[Vectors]) -> None:
        embedder = self._models.embedder(self.embedder_name)
        goals = self._models.recent_vectors.get(
            f"{embedder.name}\0goal", self._parts, lambda texts: map(embedder.embed_goal, texts)
        )
        for part, goal in zip(self._parts, goals, strict=True):
            self.memo.note(embedder.name, part, digests, (np.array(vectors, np.float32) @ goal).tolist())

    def _unheard(self, model: str, part: int, candidates: Sequence[Candidate]) -> dict[bytes, str]:
        said = self.memo.said(model, self._parts[part])
        return {c.digest: c.search_text for c in candidates if c.digest not in said}

    def _works(self, model: str) -> bool:
        return bool(model) and model not in self._failures

    @contextmanager
    def _noting_failure(self, model: str) -> Iterator[None]:
        try:
            yield
        except RankingError as error:
            self._failures[model] = error
