"""Ranks one goal's candidates: cheap scores for all, an embedder for a shortlist, a judge for the last few."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ranking import fusion
from ranking.goals import goal_parts
from ranking.judges import Judge
from ranking.language import is_english
from ranking.models import Models
from ranking.panel import Panel, VectorSource
from ranking.passages import Candidate, Corpus, Goal, Selection, Verdict
from ranking.pool import Pool
from ranking.signals import Scores
from ranking.trimmer import trim
from ranking.verdict import confidence, verdict_of

__all__ = ["Cascade", "Corpus", "Selection", "VectorSource", "Verdict"]


@dataclass(frozen=True)
class Effort:
    """How many of each part's best passages a model reads, if it has not yet."""

    embedded: tuple[int, ...]  # in rounds, since a passage that does well brings in its neighbours
    judged: int


GLANCE = Effort((4,), 2)
USUAL = Effort((14, 18), 6)
PRECISE = Effort((48, 64), 24)
PROMISING = 0.0
WEAK = 7.0
LAMBDA = 0.0
MAX_RANKED = 400


class Cascade:
    """Made by `Ranker.start`, and used by one thread at a time."""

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
        self._goal = goal
        self._parts = goal_parts(goal.text)
        self._pool = Pool(goal, self._parts, corpus)
        self._panel = Panel(models, self._parts, dict(memo or {}), vectors, judge)
        self._count_tokens = count_tokens

    @property
    def memo(self) -> dict[str, float]:
        """The costly scores so far, as JSON. A cascade started with them does not pay again."""
        return self._panel.memo

    def add(self, candidates: Iterable[Candidate]) -> None:
        """A page's candidates come in one call, and replace any that its URL had."""
        self._pool.add(candidates)
        self._choose_language()

    def remove(self, url: str) -> None:
        self._pool.remove(url)
        self._choose_language()

    def assess(self) -> Verdict:
        """The verdict so far. Only the most promising newcomers reach the models."""
        if not self._pool:
            return "not_found"
        self._pool.match_with(self._panel.lexicon())
        self._consult(GLANCE, floor=PROMISING)
        return verdict_of(self._confidences(self._scores()))

    def select(self, max_tokens: int) -> Selection:
        """The final ranking, trimmed to `max_tokens` of text form (0: no limit)."""
        if self._pool:
            self._pool.match_with(self._panel.lexicon())
            self._panel.use_stored_vectors(self._pool.table().digests)
            self._consult(PRECISE if self._goal.precise else USUAL)
        return self.preview(max_tokens)

    def preview(self, max_tokens: int) -> Selection:
        """Like `select`, from the scores so far. It runs no model."""
        if not self._pool:
            return Selection("not_found", [], self._panel.degraded)
        table, scores = self._pool.table(), self._scores()
        confidences = self._confidences(scores)
        behind = (scores.max(axis=1, keepdims=True) - scores).min(axis=0)
        shown = self._shown(scores)
        order = -behind - LAMBDA * np.log([len(c.text.encode()) + 100 for c in table.candidates]) * (
            behind > 0
        )
        order[behind == 0] = 100
        ranked = [
            (table.candidates[c], float(shown[c])) for c in table.best(order, MAX_RANKED) if behind[c] < WEAK
        ]
        excerpts = trim(ranked, self._goal, max_tokens, self._count_tokens)
        return Selection(verdict_of(confidences), excerpts, self._panel.degraded)

    def page_scores(self) -> dict[str, float]:
        """Each page's best score so far, from 0 to 1."""
        best: dict[str, float] = {}
        if self._pool:
            for candidate, score in zip(
                self._pool.table().candidates, self._shown(self._scores()), strict=True
            ):
                best[candidate.url] = max(float(score), best.get(candidate.url, 0))
        return best

    def _choose_language(self) -> None:
        self._panel.english = is_english(self._goal.text) and self._pool.is_english()

    def _consult(self, effort: Effort, floor: float = -np.inf) -> None:
        table = self._pool.table()

        def best(scores: Scores, count: int) -> list[Candidate]:
            return [
                table.candidates[column] for column in table.best(scores, count) if scores[column] >= floor
            ]

        for count in effort.embedded:
            self._panel.embed([candidate for scores in self._scores() for candidate in best(scores, count)])
        for part, scores in enumerate(self._scores()):
            self._panel.judge(part, best(scores, effort.judged))

    def _opinions(self, model: str) -> Scores:
        digests = self._pool.table().digests
        return np.array([self._panel.opinions(model, part, digests) for part in range(len(self._parts))])

    def _scores(self) -> Scores:
        table, panel = self._pool.table(), self._panel
        cosines, chances = self._opinions(panel.embedder_name), self._opinions(panel.judge_name)
        share = fusion.OWN_JUDGE_SHARE if panel.has_own_judge else fusion.RERANKER_SHARE
        return np.array(
            [fusion.fuse(table, n, cosines[n], chances[n], share) for n in range(len(self._parts))]
        )

    def _confidences(self, scores: Scores) -> list[float]:
        chances = self._opinions(self._panel.judge_name)
        return [confidence(self._pool.table(), n, scores[n], chances[n]) for n in range(len(self._parts))]

    def _shown(self, scores: Scores) -> Scores:
        behind = (scores.max(axis=1, keepdims=True) - scores).min(axis=0)
        return np.mean(self._confidences(scores)) * np.exp(-behind / 3)
