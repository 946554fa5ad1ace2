"""Every fitted weight and threshold. `python -m bench.fit` writes weights.json, so do not edit it."""

import functools
import json
import operator
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Value = TypeVar("Value", float, "NDArray[np.float64]")

FILE = Path(__file__).with_name("weights.json")

# By model, then by feature. Look values up when they are needed: a benchmark swaps them for each site.
FITTED: dict[str, dict[str, float]] = json.loads(FILE.read_bytes())


def weighted_sum(model: str, features: Mapping[str, Value]) -> Value:
    """A linear model's log-odds. Features that it has no weight for are ignored."""
    first, *rest = (weight * features[name] for name, weight in FITTED[model].items())
    total: Value = functools.reduce(operator.add, rest, first)
    return total
