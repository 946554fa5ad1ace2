"""Ranks one goal's candidates: cheap scores for all, and the models for the few that deserve them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from ranking.errors import RankingError
from ranking.goals import goal_parts
from ranking.judges import Judge
from ranking.language import is_english
from ranking.models import Models
from ranking.passages import Candidate, Corpus, Goal, Selection, Verdict
from ranking.pool import Pool, Scores
from ranking.static import Vectors
from ranking.trimmer import trim

VectorSource = Callable[[str, Sequence[bytes]], Mapping[bytes, Vectors]]

__all__ = ["Cascade", "Corpus", "Selection", "VectorSource", "Verdict"]


class Cascade:
    def __init__(
        self,
        goal: Goal,
        models: Models,
        count_tokens: Callable[[str], int],
        corpus: Corpus | None,
        vectors: VectorSource | None,
        memo: dict[str, float] | None,
        judge: Judge | None,
    ) -> None:
        self.memo = dict(memo or {})
        self._goal = goal
        self._parts = goal_parts(goal.text)
        self._pool = Pool(self._parts, goal.keywords, corpus)
        self._models = models
        self._judge = judge
        self._count_tokens = count_tokens
        self._degraded: dict[tuple[str, str], None] = {}

    def add(self, candidates: Iterable[Candidate]) -> None:
        self._pool.add(candidates)

    def remove(self, url: str) -> None:
        self._pool.remove(url)

    def assess(self) -> Verdict:
        self._rerank(4)
        return self._verdict()

    def select(self, max_tokens: int) -> Selection:
        self._rerank(40 if self._goal.precise else 16)
        return self.preview(max_tokens)

    def preview(self, max_tokens: int) -> Selection:
        if not self._pool:
            return Selection("not_found", [], list(self._degraded))
        scores = self._scores()
        ranked = [(self._pool.table.candidates[i], float(scores[i])) for i in np.argsort(-scores)[:30]]
        return Selection(self._verdict(), trim(ranked, max_tokens, self._count_tokens), list(self._degraded))

    def page_scores(self) -> dict[str, float]:
        best: dict[str, float] = {}
        if self._pool:
            for candidate, score in zip(self._pool.table.candidates, self._scores().tolist(), strict=True):
                best[candidate.url] = max(score, best.get(candidate.url, 0))
        return best

    def _cheap(self) -> Scores:
        return self._pool.table.lexical + self._pool.table.static

    def _judged(self) -> Scores:
        digests = self._pool.table.digests
        return np.array(
            [[self.memo.get(f"{n}:{d.hex()}", 0) for d in digests] for n in range(len(self._parts))]
        )

    def _scores(self) -> Scores:
        scores: Scores = (0.8 * self._judged() + 0.2 * np.clip(self._cheap() / 2, 0, 1)).max(axis=0)
        return scores

    def _verdict(self) -> Verdict:
        if not self._pool:
            return "not_found"
        best = self._judged().max(axis=1)
        return "answered" if best.min() > 0.7 else "not_found" if 0 < best.max() < 0.1 else "uncertain"

    def _rerank(self, depth: int) -> None:
        if not self._pool:
            return
        table, options = self._pool.table, self._models.options
        name = (
            options.reranker
            if table.english and is_english(self._goal.text)
            else options.multilingual_reranker
        )
        try:
            judge = self._judge or (self._models.reranker(name) if name else None)
            for n, cheap in enumerate(self._cheap() if judge else ()):
                keys = {f"{n}:{table.digests[i].hex()}": i for i in np.argsort(-cheap)[:depth]}
                new = {
                    key: table.candidates[i].search_text for key, i in keys.items() if key not in self.memo
                }
                assert judge
                self.memo.update(
                    zip(new, judge.probabilities(self._parts[n], list(new.values())), strict=True)
                )
        except RankingError as error:
            self._degraded[error.code, error.message] = None
