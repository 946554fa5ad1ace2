"""Is the answer there? docs/results.md gives the error rates."""

import math
from collections.abc import Mapping, Sequence

from ranking.passages import Verdict
from ranking.scoring.fusion import sigmoid
from ranking.weights import FITTED, weighted_sum


def confidence(evidence: Mapping[str, float], *, use_reranker: bool = True) -> float:
    """The chance that the best passages answer one part of a goal.

    A hint that those passages bear out can settle a near case, but adds too little to make an answer alone.
    """
    odds = log_odds(evidence, use_reranker=use_reranker)
    if "hint_match" in evidence:
        odds = max(odds, weighted_sum("verdict.hinted", {**evidence, "question": odds}))
    return sigmoid(odds)


def log_odds(evidence: Mapping[str, float], *, use_reranker: bool = True) -> float:
    """By the question alone."""
    stage = "reranked" if use_reranker and not math.isnan(evidence["reranker"]) else "cheap"
    return weighted_sum(f"verdict.{stage}", evidence)


def verdict_of(confidences: Sequence[float], *, is_shown: bool = True) -> Verdict:
    """From the confidence of each part, and whether the output has a passage for each."""
    thresholds = FITTED["thresholds"]
    if is_shown and min(confidences) >= thresholds["answered"]:
        return "answered"
    return "not_found" if max(confidences) < thresholds["not_found"] else "uncertain"
