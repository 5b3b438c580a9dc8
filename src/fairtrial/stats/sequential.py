"""Looking at a trial before its end without naming more false winners.

By the share t of the planned size, the looks have spent 0.05·t² of the error rate between them.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from fairtrial.stats.normal import ALPHA, FEWEST_UNITS, Floats, boundary

MOST_LOOKS = 8

# Below this |Z| at this share of the size, the rest of the trial is unlikely to name a winner.
_FUTILE_AT, _FUTILE_BELOW = (0.6, 0.625, 0.75, 0.8, 0.875, 1.0), (0.70, 0.77, 1.24, 1.42, 1.66, 2.0)
_GRID = 120
_FURTHEST = 8.0


class Look(NamedTuple):
    # How many units (pairs, cases or rounds) are in by now.
    size: int
    # |Z| beyond this names a winner. It also takes the place of 1.96 in an interval.
    z: float
    # Zero where the look cannot be futile. A trial may ignore futility and keep its error rate.
    futile_below: float


def planned_looks(size: int, *, step: int = 1, fewest: int = FEWEST_UNITS) -> tuple[Look, ...]:
    """Up to eight evenly spaced looks, on multiples of `step` from `fewest` units. The last is at `size`."""
    places = {step * round(size * look / MOST_LOOKS / step) for look in range(1, MOST_LOOKS)}
    return looks_at((*sorted(place for place in places if max(fewest, 1) <= place < size), size))


@cache
def looks_at(sizes: tuple[int, ...]) -> tuple[Look, ...]:
    shares = [size / sizes[-1] for size in sizes]
    limits = boundaries(sizes, tuple(ALPHA * share**2 for share in shares))
    futile = [float(np.interp(share, _FUTILE_AT, _FUTILE_BELOW, left=0.0)) for share in shares[:-1]]
    return tuple(map(Look, sizes, limits, [*futile, 0.0]))


@cache
def boundaries(sizes: tuple[float, ...], spent: tuple[float, ...]) -> tuple[float, ...]:
    """The limits on |Z| that equal arms cross, by each size, with the total chance given in `spent`."""
    # Where the running sum may be, with what chance, among the trials that have not stopped.
    places, chances = np.zeros(1), np.ones(1)
    limits, size_before, spent_before = [], 0.0, 0.0
    for size, total in zip(sizes, spent, strict=True):
        step = math.sqrt(size - size_before)
        edge = _edge(places, chances, step, total - spent_before, _FURTHEST * math.sqrt(size))
        limits.append(edge / math.sqrt(size))
        fences = np.linspace(-edge, edge, _GRID + 1)
        chances = np.diff(_below((fences[:, None] - places) / step), axis=0) @ chances
        places = (fences[1:] + fences[:-1]) / 2
        size_before, spent_before = size, total
    return tuple(limits)


def _edge(places: Floats, chances: Floats, step: float, allowed: float, furthest: float) -> float:
    """How far out the sum lands after one more step, on either side, with the `allowed` chance."""

    def too_near(edge: float) -> bool:
        return 2 * float(chances @ _below((places - edge) / step)) > allowed

    return boundary(too_near, 0.0, furthest, 32)


def _below(z: Floats) -> Floats:
    """The normal distribution function, since importing scipy costs more than a short run."""
    flat = (z / -math.sqrt(2)).ravel().tolist()
    chances: Floats = np.fromiter(map(math.erfc, flat), float, len(flat)).reshape(z.shape) / 2
    return chances
