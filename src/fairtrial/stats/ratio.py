"""Ratios of paired times, tokens and costs."""

import math
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fairtrial.stats.normal import ALPHA, FEWEST_UNITS, Floats, Interval, Z, boundary, two_sided_p

_EXACT_UP_TO = 200
_LISTED_UP_TO = 1500


class Ratio(NamedTuple):
    value: float
    interval: Interval | None
    p_value: float | None


class Shift(NamedTuple):
    """A ratio on the log scale."""

    value: float
    interval: Interval | None
    p_value: float | None


def typical_shift(differences: Floats, alpha: float = ALPHA) -> Shift:
    """The Hodges-Lehmann estimate with its signed-rank interval, which outliers barely move."""
    ordered = np.sort(differences)
    size = len(ordered)
    last = size * (size + 1) // 2 - 1
    cut = _cut(size, alpha) if size >= FEWEST_UNITS else -1
    ranks = (max(cut, 0), last // 2, (last + 1) // 2, last - max(cut, 0))
    low, lower_middle, upper_middle, high = _walsh(ordered, ranks)
    value = (lower_middle + upper_middle) / 2
    return Shift(value, None, None) if cut < 0 else Shift(value, (low, high), _signed_rank_p(ordered))


def typical_ratio(log_ratios: Floats) -> Ratio:
    value, interval, p_value = typical_shift(log_ratios)
    return Ratio(math.exp(value), interval and (math.exp(interval[0]), math.exp(interval[1])), p_value)


def ratio_of_totals(before: Floats, after: Floats) -> tuple[float, Interval | None]:
    """The ratio of sums with Fieller's interval, which is unbounded (None) when the cases say too little."""
    size = len(before)
    x, y = float(before.mean()), float(after.mean())
    if size < FEWEST_UNITS:
        return y / x, None
    (xx, xy), (_, yy) = np.cov(before, after) * t_critical(size - 1) ** 2 / size
    square, middle = x * x - xx, x * y - xy
    if square <= 0:
        return y / x, None
    reach = math.sqrt(max(middle**2 - square * (y * y - yy), 0))
    return y / x, (max(float((middle - reach) / square), 0.0), float((middle + reach) / square))


def t_critical(freedom: int) -> float:
    """Student's 97.5% point by its Cornish-Fisher series: within 0.001 from five degrees of freedom."""
    terms = (
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return Z + sum(term / freedom**power for power, term in enumerate(terms, 1))


@cache
def _rank_sum_cdf(size: int) -> Floats:
    chances = np.zeros(size * (size + 1) // 2 + 1)
    chances[0] = 1
    for rank in range(1, size + 1):
        chances[rank:] = chances[rank:] + chances[:-rank]
        chances /= 2
    return np.cumsum(chances)


def _rank_sum_moments(size: int) -> tuple[float, float]:
    return size * (size + 1) / 4, math.sqrt(size * (size + 1) * (2 * size + 1) / 24)


def _cut(size: int, alpha: float) -> int:
    """How many pairwise averages lie outside the interval at each end. Negative if no interval is that sure."""
    if size <= _EXACT_UP_TO:
        return int(np.searchsorted(_rank_sum_cdf(size), alpha / 2, side="right")) - 1
    mean, spread = _rank_sum_moments(size)
    return math.floor(mean + NormalDist().inv_cdf(alpha / 2) * spread - 0.5)


def _averages_up_to(ordered: Floats, limit: float) -> int:
    # Keys in rising order are found sooner.
    partners = np.searchsorted(ordered, 2 * limit - ordered[::-1], side="right")[::-1]
    return int(np.maximum(partners - np.arange(len(ordered)), 0).sum())


def _walsh(ordered: Floats, ranks: tuple[int, ...]) -> list[float]:
    """The pairwise averages at these ranks. Long inputs are bisected, since listing takes n² memory."""
    if len(ordered) <= _LISTED_UP_TO:
        first, second = np.triu_indices(len(ordered))
        return [float(x) for x in np.partition((ordered[first] + ordered[second]) / 2, ranks)[list(ranks)]]

    # The searches for neighbouring ranks take most of their steps together.
    up_to = cache(lambda limit: _averages_up_to(ordered, limit))

    def at(rank: int) -> float:
        if up_to(0.0) > rank >= up_to(-1e-300):
            return 0.0  # exactly, so that equal arms never get an interval beside 1
        return boundary(lambda x: up_to(x) <= rank, ordered[0], ordered[-1], 26)

    return [float(at(rank)) for rank in ranks]


def _signed_rank_p(ordered: Floats) -> float:
    """Ties count against the difference, so the test agrees with the interval."""
    size = len(ordered)
    smaller = min(_averages_up_to(ordered, 0.0), _averages_up_to(-ordered[::-1], 0.0))
    if size <= _EXACT_UP_TO:
        return min(1.0, 2 * float(_rank_sum_cdf(size)[smaller]))
    mean, spread = _rank_sum_moments(size)
    return two_sided_p(min(smaller + 0.5 - mean, 0) / spread)
