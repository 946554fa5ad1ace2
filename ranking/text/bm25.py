"""BM25 (Robertson and Zaragoza, 2009), split so that a passage's half can be stored.

A passage's score is the sum, over the goal's terms, of `idf(...) * saturated(...)[term]`.
"""

import math
from collections import Counter
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Number = TypeVar("Number", float, "NDArray[np.float64]")

K1 = 1.2
B = 0.6
AVERAGE_TERMS = 90  # fixed, so that stored weights do not depend on the rest of the site


def saturate(count: Number, length: Number) -> Number:
    """The weight of a term that stands `count` times among `length` terms."""
    return count * (K1 + 1) / (count + K1 * (1 - B + B * length / AVERAGE_TERMS))


def saturated(terms: list[str]) -> dict[str, float]:
    """The weight of each distinct term of a passage."""
    return {term: saturate(count, len(terms)) for term, count in Counter(terms).items()}


def idf(frequency: int, total: int) -> float:
    """How telling a term is that stands in `frequency` of `total` passages. Always positive."""
    return math.log(1 + (max(total - frequency, 0) + 0.5) / (frequency + 0.5))
