"""Joins the stages' opinions into one score: the log-odds, up to a constant, that a passage is the answer."""

import numpy as np

from ranking.signals import Scores
from ranking.table import Table

COSINE_SCALE = 30.0
EMBEDDER_SHARE = 0.44
JUDGE_SCALE = 1.5
RERANKER_SHARE = 0.32
OWN_JUDGE_SHARE = 0.8  # a caller who brings a judge trusts it
PEERS = 24

BEFORE = 0.15
AFTER = 0.15


def fuse(table: Table, part: int, cosines: Scores, chances: Scores, judge_share: float) -> Scores:
    scores = _refine(table.cheap[part], COSINE_SCALE * cosines - table.handicaps, EMBEDDER_SHARE)
    scores = _refine(scores, JUDGE_SCALE * log_odds(chances) - table.handicaps, judge_share)
    return _with_neighbours(table, scores)


def log_odds(chances: Scores) -> Scores:
    clipped = chances.clip(1e-5, 1 - 1e-5)
    return np.log(clipped / (1 - clipped))


def _refine(scores: Scores, opinions: Scores, share: float) -> Scores:
    """Moves each score by how much a later stage disagrees, beyond what it does for the best few.

    A passage that the stage never saw keeps its score, so the two kinds stay comparable.
    """
    heard = np.flatnonzero(~np.isnan(opinions))
    if not heard.size:
        return scores
    surprise = opinions - scores
    peers = heard[np.argsort(-scores[heard], kind="stable")[:PEERS]]
    refined: Scores = scores + share * np.nan_to_num(surprise - surprise[peers].mean())
    return refined


def _with_neighbours(table: Table, scores: Scores) -> Scores:
    """The answer often stands just before or after the passage that best matches the question."""
    odds = np.exp(scores - scores.max())
    lent = np.zeros_like(odds)
    lent[:-1] += BEFORE * (odds * table.continues)[1:]
    lent[1:] += AFTER * odds[:-1] * table.continues[1:]
    raised: Scores = np.log(odds + lent) + scores.max()
    return raised
