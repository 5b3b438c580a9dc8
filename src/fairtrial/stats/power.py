"""How large a trial must be to see an effect."""

import math

from fairtrial.stats.normal import boundary

# z for 5% two-sided, plus z for 80% power.
_REACH = 2.8


def smallest_drop(cases: int, repeats: int, mean: float, variance: float) -> float | None:
    """The smallest fall in the mean score that this bank shows four times in five, if any.

    `variance` is the mean of p(1-p) over the baseline's cases. A fall makes steady cases unsteady, so the
    candidate's variance grows with it.
    """
    votes = cases * repeats

    def hidden(drop: float) -> bool:
        kept = 1 - drop / mean
        after = kept**2 * variance + kept * drop
        return drop < _REACH * math.sqrt((variance + after) / votes + 2 / votes**2)

    return None if mean <= 0 or hidden(mean) else boundary(hidden, 0.0, mean)


def growth_needed(half_width: float, distance: float) -> float:
    """How many times more data shrinks an interval until a limit `distance` away is cleared four times in five."""
    return (half_width / 1.96 * _REACH / distance) ** 2
