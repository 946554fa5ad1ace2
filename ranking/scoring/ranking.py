"""Where a goal's candidates stand, by all that the models have said so far."""

import numpy as np

from ranking.passages import Candidate
from ranking.scoring import fusion
from ranking.scoring.candidate_table import CandidateTable
from ranking.scoring.model_scorer import ModelScorer
from ranking.trimmer import Ranked
from ranking.verdict import confidence

SHOWN_SPREAD = 3.0  # keeps the scores of useful runners-up well above zero


class Ranking:
    def __init__(self, table: CandidateTable, panel: ModelScorer) -> None:
        self._table = table
        self._has_own_judge = panel.has_own_judge
        self._chances = panel.opinions(panel.judge_name, table.digests)
        cosines = panel.opinions(panel.embedder_name, table.digests)
        share = fusion.OWN_JUDGE_SHARE if panel.has_own_judge else fusion.RERANKER_SHARE
        self._scores = np.array(
            [
                fusion.fuse(table, *part, share)
                for part in zip(table.cheap, cosines, self._chances, strict=True)
            ]
        )
        # Measured from each part's own best, so that every part gets its share of the budget.
        self._behind = (self._scores.max(axis=1, keepdims=True) - self._scores).min(axis=0)

    def shortlists(self, count: int, floor: float) -> list[list[Candidate]]:
        """For each part of the goal, its best candidates that score at least `floor`."""
        table = self._table
        return [
            [table.candidates[column] for column in table.best(scores, count) if scores[column] >= floor]
            for scores in self._scores
        ]

    def confidences(self) -> list[float]:
        found = []
        for scores, chances, lacks in zip(self._scores, self._chances, self._table.lacks_a_name, strict=True):
            if self._has_own_judge and not np.isnan(chances).all():
                found.append(float(np.nanmax(chances)))  # it is calibrated already
            else:
                found.append(confidence(scores, chances[self._table.best(scores, 2)], lacks_a_name=lacks))
        return found

    def best_is_headed_by_goal(self) -> bool:
        return bool(self._table.features["heading"][0, self._scores[0].argmax()] > 0.99)

    def scored(self) -> list[tuple[Candidate, float]]:
        """Every candidate with a score from 0 to 1. The best one's is the confidence in the answer."""
        scores = np.mean(self.confidences()) * np.exp(-self._behind / SHOWN_SPREAD)
        return list(zip(self._table.candidates, scores.tolist(), strict=True))

    def ranked(self) -> Ranked:
        scores = [score for _, score in self.scored()]
        return Ranked(self._table.candidates, self._scores, self.confidences(), scores)
