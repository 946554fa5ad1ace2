"""Is the answer there? docs/ranking.md gives the error rates."""

from collections.abc import Sequence

import numpy as np

from ranking.passages import Verdict
from ranking.scoring.fusion import log_odds
from ranking.scoring.signals import Scores

# A logistic regression on whether the answer was in the output, over 217 questions asked of nine sites.
JUDGE, SCORE, LEAD, MISSING_NAME, BASE = 0.38, 0.2, 1.8, -3.2, -2.8

ANSWERED = 0.55
SETTLED = 0.68  # a crawl that stops too soon loses the answer, so stopping takes more
NOT_FOUND = 0.04


def confidence(scores: Scores, chances: Scores, *, lacks_a_name: bool) -> float:
    """The chance that the best passages answer one part of a goal.

    `chances` are the reranker's for the best two, NaN where it has not spoken.
    """
    best = scores.max()
    heard = chances[~np.isnan(chances)]
    judged = (
        log_odds(heard).max() if heard.size else (best - 15) / 2
    )  # what it says of such a score, on average
    lead = 1 / np.exp(scores - best).sum()
    evidence = JUDGE * judged + SCORE * best + LEAD * lead + MISSING_NAME * lacks_a_name + BASE
    return float(1 / (1 + np.exp(-evidence)))


def verdict_of(confidences: Sequence[float], enough: float = ANSWERED) -> Verdict:
    """From the confidence of each part of the goal."""
    if min(confidences) >= enough:
        return "answered"
    return "not_found" if max(confidences) < NOT_FOUND else "uncertain"
