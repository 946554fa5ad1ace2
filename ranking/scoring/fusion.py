"""Joins the stages' opinions into one score: the log-odds, up to a constant, that a passage is the answer.

Scales and shares come from a softmax fitted to where the answers stood on five sites. No stage is
best alone: the cheap score, the embedder and the reranker each keep about a third of the say.
"""

import numpy as np

from ranking.scoring.candidate_table import CandidateTable
from ranking.scoring.signals import Scores

COSINE_SCALE, EMBEDDER_SHARE = 30.0, 0.4
JUDGE_SCALE, RERANKER_SHARE = 1.5, 0.35
OWN_JUDGE_SHARE = 0.8  # a caller who brings a judge trusts it
PEERS = 24

# Shares of a passage's odds that others in its section get too. Without them, 5 answers in 100 were lost.
NEIGHBOUR_SHARE = 0.12
OPENING_SHARE = 0.05


def fuse(
    table: CandidateTable, cheap: Scores, cosines: Scores, chances: Scores, judge_share: float
) -> Scores:
    """For one part of a goal. `cosines` and `chances` are NaN for the passages that a model has not read."""
    scores = _refine(cheap, COSINE_SCALE * cosines - table.handicaps, EMBEDDER_SHARE)
    scores = _refine(scores, JUDGE_SCALE * log_odds(chances) - table.handicaps, judge_share)
    return _with_sections(table, scores)


def log_odds(chances: Scores) -> Scores:
    clipped = chances.clip(1e-5, 1 - 1e-5)
    odds: Scores = clipped / (1 - clipped)
    return np.log(odds)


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


def _with_sections(table: CandidateTable, scores: Scores) -> Scores:
    """The answer often stands beside the passage that best matches the question, or opens its section."""
    odds = np.exp(scores - scores.max())
    joined = table.continues[1:]
    sections = np.cumsum(~table.continues) - 1
    lent = OPENING_SHARE * (np.bincount(sections, odds)[sections] - odds) * ~table.continues
    lent[:-1] += NEIGHBOUR_SHARE * odds[1:] * joined
    lent[1:] += NEIGHBOUR_SHARE * odds[:-1] * joined
    raised: Scores = np.log(odds + lent) + scores.max()
    return raised
