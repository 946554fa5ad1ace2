"""Is the answer there? docs/results.md gives the error rates."""

import math
from collections.abc import Mapping, Sequence

from ranking.passages import Verdict
from ranking.scoring.fusion import sigmoid
from ranking.weights import FITTED, weighted_sum


def confidence(evidence: Mapping[str, float], *, use_reranker: bool = True) -> float:
    """The chance that the best passages answer one part of a goal."""
    stage = "reranked" if use_reranker and not math.isnan(evidence["reranker"]) else "cheap"
    return sigmoid(weighted_sum(f"verdict.{stage}", evidence))


def verdict_of(confidences: Sequence[float], *, is_shown: bool = True, to_stop: bool = False) -> Verdict:
    """From the confidence of each part, and whether the output has a passage for each.

    A crawl that stops too soon loses the answer, so `to_stop` asks for more confidence.
    """
    thresholds = FITTED["thresholds"]
    if is_shown and min(confidences) >= thresholds["stop" if to_stop else "answered"]:
        return "answered"
    return "not_found" if max(confidences) < thresholds["not_found"] else "uncertain"


def is_worth_reading(cheap_confidence: float) -> bool:
    """Whether the models could raise the confidence enough to stop a crawl."""
    return cheap_confidence >= FITTED["thresholds"]["worth_reading"]
