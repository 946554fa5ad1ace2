"""The models that one goal consults, and all that they have said."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from ranking.errors import RankingError
from ranking.judges import Judge
from ranking.lexicon import Lexicon, bundled_lexicon
from ranking.models import Models
from ranking.passages import Candidate, content_hash
from ranking.signals import Scores
from ranking.static import Vectors

VectorSource = Callable[[str, Sequence[bytes]], Mapping[bytes, Vectors]]


class Panel:
    """A model that fails is noted in `degraded` and asked no more; ranking goes on without it."""

    def __init__(
        self,
        models: Models,
        parts: Sequence[str],
        memo: dict[str, float],
        vectors: VectorSource | None,
        judge: Judge | None,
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
        keys = [self._keys(model, part, digests) for part in range(len(self._parts))]
        return np.array([[self.memo.get(key, np.nan) for key in row] for row in keys])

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
                self._remember(name, part, list(new), chances)
            if self.judge_name != name:
                self.judge(part, candidates)

    def _compare(self, digests: list[bytes], vectors: Sequence[Vectors]) -> None:
        embedder = self._models.embedder(self.embedder_name)
        goals = self._models.recent_vectors.get(
            f"{embedder.name}\0goal", self._parts, lambda texts: map(embedder.embed_goal, texts)
        )
        for part, goal in enumerate(goals):
            self._remember(embedder.name, part, digests, (np.array(vectors, np.float32) @ goal).tolist())

    def _remember(self, model: str, part: int, digests: list[bytes], values: list[float]) -> None:
        self.memo.update(zip(self._keys(model, part, digests), (round(v, 5) for v in values), strict=True))

    def _unheard(self, model: str, part: int, candidates: Sequence[Candidate]) -> dict[bytes, str]:
        texts = {candidate.digest: candidate.search_text for candidate in candidates}
        keys = self._keys(model, part, list(texts))
        return {
            digest: texts[digest] for digest, key in zip(texts, keys, strict=True) if key not in self.memo
        }

    def _keys(self, model: str, part: int, digests: Sequence[bytes]) -> list[str]:
        topic = content_hash(f"{model}\0{self._parts[part]}").hex()[:6]
        return [topic + digest[:8].hex() for digest in digests]

    def _works(self, model: str) -> bool:
        return bool(model) and model not in self._failures

    @contextmanager
    def _noting_failure(self, model: str) -> Iterator[None]:
        try:
            yield
        except RankingError as error:
            self._failures[model] = error
