"""Is the answer there?"""

from collections.abc import Sequence

import numpy as np

from ranking.passages import Verdict
from ranking.signals import Scores
from ranking.table import Table


def confidence(table: Table, part: int, scores: Scores, chances: Scores) -> float:
    return 0.3 if np.isnan(chances).all() else float(np.nanmax(chances))


def verdict_of(confidences: Sequence[float]) -> Verdict:
    return "answered" if min(confidences) > 0.7 else "not_found" if max(confidences) < 0.02 else "uncertain"
