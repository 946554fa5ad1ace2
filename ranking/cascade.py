"""Ranks one goal's candidates: cheap scores for all, an embedder for a shortlist, a judge for a few."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

from ranking.definitions import is_lookup, symbols_in
from ranking.models.registry import Models
from ranking.models.rerankers import PassageScorer
from ranking.passages import Candidate, Corpus, Goal, Selection, Verdict
from ranking.scoring.candidate_pool import CandidatePool
from ranking.scoring.model_scorer import ModelScorer, VectorSource
from ranking.scoring.ranking import Ranking
from ranking.scoring.score_cache import ScoreCache
from ranking.text.goals import is_bare_name, parts_of
from ranking.text.language import is_english
from ranking.trimmer import PageSource, next_best, trim
from ranking.verdict import SETTLED, verdict_of

__all__ = ["NEXT_SECTIONS", "Cascade", "Corpus", "Selection", "VectorSource", "Verdict"]


@dataclass(frozen=True)
class StageLimits:
    """How many of each part's best passages the models read, if they have not yet."""

    embedded: tuple[int, ...]  # in rounds, since a passage that does well brings in its neighbours
    judged: int
    floor: float = -math.inf  # the least score that earns a reading


GLANCE = StageLimits((4,), 2, floor=9.0)  # a lower score could not reach "answered"
USUAL = StageLimits((14, 18), 6)  # half as much lost 3 answers in 100, and twice as much won 1
PRECISE = StageLimits((48, 64), 24)
OWN_JUDGE_DEPTH = 4  # times as many, since a caller's judge costs no CPU here

NEXT_SECTIONS = 4


class Cascade:
    """Made by `Ranker.start`, and used by one thread at a time. The same calls give the same results."""

    def __init__(
        self,
        goal: Goal,
        models: Models,
        count_tokens: Callable[[str], int],
        corpus: Corpus | None,
        vectors: VectorSource | None,
        memo: dict[str, float] | None,
        judge: PassageScorer | None,
    ) -> None:
        parts = [part.question for part in parts_of(goal)]
        self._goal = goal
        self._goal_is_english = is_english(goal.text)
        self._pool = CandidatePool(goal, parts, corpus)
        self._panel = ModelScorer(models, parts, ScoreCache(memo or {}), vectors, judge)
        self._count_tokens = count_tokens
        self._is_final = False
        self.whole_pages: PageSource | None = None  # set it where the candidates are a sample of each page

    @property
    def memo(self) -> dict[str, float]:
        """The costly scores so far, fit for JSON. A cascade started with them does not pay again."""
        return self._panel.memo.saved()

    def add(self, candidates: Iterable[Candidate]) -> None:
        """A page's candidates come in one call, and replace any that its URL had."""
        self._pool.add(candidates)
        self._pool_changed()

    def remove(self, url: str) -> None:
        self._pool.remove(url)
        self._pool_changed()

    def assess(self) -> Verdict:
        """The verdict so far, where "answered" means that reading on is not worth it.

        Only the most promising newcomers reach the models.
        """
        if not self._pool:
            return "not_found"
        self._pool.match_with(self._panel.lexicon())
        self._consult(GLANCE)
        standing = self._standing()
        verdict = verdict_of(standing.confidences(), SETTLED)
        ranked = standing.ranked()
        if ranked.answers_lookup(self._goal, with_rows=False):
            return "answered"
        # Any mention of a name matches a goal that asks for its definition.
        goal = self._goal.text
        asks_for_definition = is_bare_name(goal) or is_lookup(goal, symbols_in(goal))
        if verdict == "answered" and asks_for_definition and not standing.best_is_headed_by_goal():
            return "answered" if ranked.answers_lookup(self._goal) else "uncertain"
        return verdict

    def finish(self) -> None:
        """Runs the models for the final ranking, unless they have seen these very pages."""
        if self._pool and not self._is_final:
            self._pool.match_with(self._panel.lexicon())
            self._panel.use_stored_vectors(self._pool.table().digests)
            self._consult(PRECISE if self._goal.precise else USUAL)
            self._is_final = True

    def select(self, max_tokens: int) -> Selection:
        """The final ranking, trimmed to `max_tokens` of text form (0: no limit)."""
        self.finish()
        return self.preview(max_tokens)

    def preview(self, max_tokens: int) -> Selection:
        """Like `select`, from the scores so far. It runs no model."""
        if not self._pool:
            return Selection("not_found", [], self._panel.degraded)
        standing = self._standing()
        ranked = standing.ranked()
        excerpts = trim(ranked, self._goal, max_tokens, self._count_tokens, self.whole_pages)
        verdict = "answered" if ranked.answers_lookup(self._goal) else verdict_of(standing.confidences())
        return Selection(verdict, excerpts, self._panel.degraded, next_best(ranked, excerpts, NEXT_SECTIONS))

    def page_scores(self) -> dict[str, float]:
        """Each page's best score so far, from 0 to 1."""
        best: dict[str, float] = {}
        for candidate, score in self._standing().scored() if self._pool else ():
            best[candidate.url] = max(score, best.get(candidate.url, 0))
        return best

    def _pool_changed(self) -> None:
        self._is_final = False
        self._panel.english = self._goal_is_english and self._pool.is_english()

    def _consult(self, effort: StageLimits) -> None:
        for count in effort.embedded:
            self._panel.embed(list(chain(*self._standing().shortlists(count, effort.floor))))
        count = effort.judged * (OWN_JUDGE_DEPTH if self._panel.has_own_judge else 1)
        for part, shortlist in enumerate(self._standing().shortlists(count, effort.floor)):
            self._panel.judge(part, shortlist)

    def _standing(self) -> Ranking:
        return Ranking(self._pool.table(), self._panel)
