"""How large a trial must be to see an effect.

A drop is taken to fall on every case in proportion to its pass rate, and a gain in proportion to its
failure rate. Either makes steady cases unsteady, so the candidate's noise grows with the change.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fairtrial.stats.normal import FEWEST_UNITS, Floats, Z, boundary

POWER = 0.8

_SIMULATED_TRIALS = 4000
# More votes than this on one case or group barely sharpen a result on cases like these.
_MOST_VOTES = 60


class Bank(NamedTuple):
    """What power depends on, besides the size of the trial."""

    mean: float
    # The variance between repeats of a case: for votes, the mean of p(1-p).
    variance: float
    # The variance between cases of the change itself.
    unevenness: float = 0.0


class Test(NamedTuple):
    sampled: bool = False
    z: float = Z
    cases_per_group: float = 1.0


def power(bank: Bank, test: Test, change: float, cases: int, repeats: int) -> float:
    """The chance that the interval shows a change of this size and sign."""
    if change > 0:
        bank = bank._replace(mean=1 - bank.mean)
    drop = abs(change)
    if not 0 < drop <= bank.mean + 1e-12:
        return 0.0
    if test.sampled or repeats == 1:
        return _sampled_power(bank, test, drop, cases, repeats)
    return _bank_power(bank, test, drop, cases, repeats)


def smallest_change(bank: Bank, test: Test, sign: int, cases: int, repeats: int) -> float | None:
    """The size of the smallest drop (-1) or gain (+1) that shows four times in five, if any does."""

    def hidden(size: float) -> bool:
        return power(bank, test, sign * size, cases, repeats) < POWER

    room = bank.mean if sign < 0 else 1 - bank.mean
    return None if hidden(room) else boundary(hidden, 0.0, room, 14)


def fewest(power_with: Callable[[int], float], least: int, most: int) -> int | None:
    """The smallest count in this range that has enough power."""
    low, high = least - 1, least
    while power_with(high) < POWER:
        if high >= most:
            return None
        low, high = high, min(2 * high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if power_with(middle) < POWER else (low, middle)
    return high


def _bank_power(bank: Bank, test: Test, drop: float, cases: int, repeats: int) -> float:
    """Passes lost and the estimate of their variance rise together, which a fixed error would overlook."""
    rates = _pass_rates(bank.mean, bank.variance)
    p = np.stack([rates, rates * max(1 - drop / rates.mean(), 0)])
    noise, votes = p * (1 - p), cases * repeats
    # Moments of the two, summed over both arms, from the third and fourth moments of a vote.
    variance = votes * float(noise.mean(axis=1).sum())
    together = votes * float(np.subtract(*(noise * (1 - 2 * p)).mean(axis=1)))
    unsure = votes * float((noise * (1 - 3 * noise) - noise**2 * (repeats - 3) / (repeats - 1)).mean(1).sum())
    first, second = _normal_draws()
    slope = together / variance
    luck = math.sqrt(variance) * first
    estimate = variance + slope * luck + math.sqrt(max(unsure - slope * together, 0)) * second
    return float(np.mean(votes * drop + luck > test.z * np.sqrt(np.maximum(estimate + 2, Z**2))))


@lru_cache(maxsize=1)
def _normal_draws() -> Floats:
    draws = np.random.default_rng(0).normal(size=(2, 2 * _SIMULATED_TRIALS))
    return np.concatenate([draws, -draws], axis=1)


def _sampled_power(bank: Bank, test: Test, drop: float, cases: int, repeats: int) -> float:
    """No formula follows the bounded score test on few or steady cases, so the test itself is simulated."""
    units = round(cases / test.cases_per_group)
    if units < FEWEST_UNITS:
        return 0.0
    repeats = min(repeats, _MOST_VOTES)
    chances = one_case = _losses(bank, drop, repeats)
    for _ in range(min(round(test.cases_per_group), 4 * _MOST_VOTES // repeats) - 1):
        chances = np.convolve(chances, one_case)
    likely = chances > 1e-7
    losses = np.linspace(-1, 1, len(chances))[likely]
    chances = chances[likely] / chances[likely].sum()
    counts = np.random.default_rng(0).multinomial(units, chances, _SIMULATED_TRIALS)
    # Z² is λ times the total, so Z passes z just where the test's root lies beyond z² over the total.
    totals = counts @ losses
    counts, needed = counts[totals > test.z**2], test.z**2 / totals[totals > test.z**2]
    slopes = np.sum(counts * losses / (1 + needed[:, None] * losses), axis=1)
    return int(np.count_nonzero(slopes > 0)) / _SIMULATED_TRIALS


def _losses(bank: Bank, drop: float, repeats: int) -> Floats:
    """The chance that a case loses each number of passes, from -repeats to repeats."""
    rates = _pass_rates(bank.mean, bank.variance)
    before, after = (_binomials(repeats, p) for p in (rates, rates * max(1 - drop / rates.mean(), 0)))
    # An uneven change is taken as this share of cases drawing a new pass rate.
    redrawn = min(bank.unevenness / max(2 * float(rates.var()), 1e-9), 1.0)
    joint = (1 - redrawn) * before.T @ after / len(rates) + redrawn * np.outer(before.mean(0), after.mean(0))
    return np.array([np.trace(joint, -lost) for lost in range(-repeats, repeats + 1)])


@lru_cache(maxsize=32)
def _pass_rates(mean: float, variance: float) -> Floats:
    """Evenly spaced quantiles of the beta distribution with this mean and mean of p(1-p)."""
    mean = min(max(mean, 1e-4), 1 - 1e-4)
    within = min(max(variance / (mean * (1 - mean)), 1e-3), 0.999)
    weight = within / (1 - within)
    draws = np.sort(np.random.default_rng(0).beta(mean * weight, (1 - mean) * weight, 50_000))
    rates: Floats = np.maximum(draws.reshape(200, -1).mean(axis=1), 1e-12)
    return rates


def _binomials(repeats: int, rates: Floats) -> Floats:
    passes = np.arange(repeats + 1)
    ways = np.array([float(math.comb(repeats, k)) for k in range(repeats + 1)])
    chances: Floats = ways * rates[:, None] ** passes * (1 - rates[:, None]) ** (repeats - passes)
    return chances
