"""Shared types and the normal distribution."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Interval = tuple[float, float]

ALPHA = 0.05
Z = 1.959963984540054

# With fewer independent units than this, no test here keeps its error rate.
FEWEST_UNITS = 6


def two_sided_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def boundary(inside: Callable[[float], bool], start: float, end: float, steps: int = 40) -> float:
    """The point between `start`, where `inside` holds, and `end` at which it stops holding."""
    for _ in range(steps):
        middle = (start + end) / 2
        if inside(middle):
            start = middle
        else:
            end = middle
    return end
