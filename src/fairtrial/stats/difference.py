"""Intervals for a difference in mean score between two arms on the same cases."""

import math
from typing import NamedTuple

import numpy as np

from fairtrial.stats.normal import Floats, Interval, Ints, Z, two_sided_p


class Cells(NamedTuple):
    """One arm's scores in 0-1, summed per case."""

    attempts: Ints
    total: Floats
    squares: Floats

    @property
    def means(self) -> Floats:
        return self.total / self.attempts

    def variances(self) -> Floats:
        """Sample variances. One score says nothing of its spread, so it gets the largest there is."""
        spread = np.maximum(self.squares - self.total**2 / self.attempts, 0)
        return np.where(self.attempts > 1, spread / np.maximum(self.attempts - 1, 1), 0.25)

    def filled(self, gaps: Ints, score: float) -> "Cells":
        return Cells(self.attempts + gaps, self.total + gaps * score, self.squares + gaps * score**2)

    def take(self, chosen: np.ndarray) -> "Cells":
        return Cells(self.attempts[chosen], self.total[chosen], self.squares[chosen])


class Estimate(NamedTuple):
    value: float
    interval: Interval
    p_value: float


def mostly_single(baseline: Cells, candidate: Cells) -> bool:
    """Whether too few cases were repeated to measure the noise within a case."""
    return bool(np.mean(np.minimum(baseline.attempts, candidate.attempts) < 2) > 0.5)


def on_bank(baseline: Cells, candidate: Cells, z: float = Z, *, opposed: bool = False) -> Estimate:
    """The difference on these very cases, where only the noise between repeats is uncertain."""
    differences = candidate.means - baseline.means
    if mostly_single(baseline, candidate):
        return on_sample(differences, z)
    error = bank_error(*bank_noise(baseline, candidate, opposed=opposed), len(differences))
    mean = _mean(differences)
    interval = (max(mean - z * error, -1.0), min(mean + z * error, 1.0))
    return Estimate(mean, interval, _p_at_look(mean / error, z))


def bank_noise(baseline: Cells, candidate: Cells, *, opposed: bool = False) -> tuple[float, float]:
    """The variance of the sum of the cases' differences, and one vote's weight in a case."""
    variance = sum(float(np.sum(arm.variances() / arm.attempts)) for arm in (baseline, candidate))
    # Where the arms are judged against each other, one's luck is the other's loss: at worst twice the variance.
    variance *= 2 if opposed else 1
    return variance, float(np.mean(1 / baseline.attempts + 1 / candidate.attempts)) / 2


def bank_error(variance: float, vote: float, cases: float) -> float:
    """The two terms that use a vote's weight keep a quiet bank from claiming certainty."""
    return max(math.sqrt(variance + 2 * vote**2), Z * vote) / cases


def on_sample(differences: Floats, z: float = Z) -> Estimate:
    """The difference on new cases like these, by the bounded score statistic."""
    statistic = _BoundedScore(differences, -1.0)
    return Estimate(statistic.mean, statistic.interval(z), _p_at_look(statistic.at(0.0), z))


def mean_interval(scores: Floats) -> Interval:
    """One arm's mean on cases like these. For single votes this is Wilson's interval."""
    return _BoundedScore(scores, 0.0).interval(Z)


def group_means(values: Floats, groups: Ints) -> Floats:
    sizes = np.bincount(groups)
    means: Floats = np.bincount(groups, values)[sizes > 0] / sizes[sizes > 0]
    return means


def outer(worst: Estimate, best: Estimate) -> tuple[Interval, float]:
    """The interval and p-value that hold whichever way missing attempts would have gone."""
    same_side = worst.value * best.value > 0
    low, high = min(worst.interval[0], best.interval[0]), max(worst.interval[1], best.interval[1])
    return (low, high), max(worst.p_value, best.p_value) if same_side else 1.0


def _p_at_look(statistic: float, z: float) -> float:
    """Scaled so that p is 0.05 just where the interval at this look's `z` touches zero."""
    return two_sided_p(statistic * Z / z)


def _mean(values: Floats) -> float:
    # Rounded, so that thirds which cancel give zero in any order.
    return round(float(np.mean(values)), 14) + 0.0


class _BoundedScore:
    """The score statistic for the mean of values that lie between `floor` and 1."""

    def __init__(self, values: Floats, floor: float) -> None:
        # Votes take few distinct values, so the cost does not grow with the number of cases.
        self.values, self.counts = np.unique(np.round(values, 12), return_counts=True)
        self.size = len(values)
        self.mean = _mean(values)
        self.floor = floor
        # For a handful of values, plain floats are several times faster than arrays.
        few = len(self.values) <= 32
        self._few = list(zip(self.values.tolist(), self.counts.tolist(), strict=True)) if few else None

    def at(self, hypothesis: float) -> float:
        gap = self.mean - hypothesis
        if abs(gap) < 1e-12:
            return 0.0
        room = hypothesis - self.floor if gap > 0 else 1 - hypothesis
        if room <= 0:
            return math.copysign(math.inf, gap)
        multiplier = self._multiplier(hypothesis, math.copysign(1, gap), 1 / room)
        return math.copysign(math.sqrt(self.size * multiplier * abs(gap)), gap)

    def _sums(self, hypothesis: float, multiplier: float) -> tuple[float, float]:
        """Σ d/(1+λd) and the sum of its squared terms, where d is a value less the hypothesis."""
        if self._few is None:
            offsets = self.values - hypothesis
            terms = offsets / (1 + multiplier * offsets)
            return float(self.counts @ terms), float(self.counts @ terms**2)
        total = squares = 0.0
        for value, times in self._few:
            term = (value - hypothesis) / (1 + multiplier * (value - hypothesis))
            total += times * term
            squares += times * term * term
        return total, squares

    def _multiplier(self, hypothesis: float, sign: float, end: float) -> float:
        """The size of that sum's root, or `end` without one below it: Newton's steps, kept in a bracket."""
        low, high = 0.0, end * (1 - 1e-10)
        if sign * self._sums(hypothesis, sign * high)[0] >= 0:
            return end
        guess = 0.0
        for _ in range(100):
            total, squares = self._sums(hypothesis, sign * guess)
            slope = sign * total
            low, high = (guess, high) if slope > 0 else (low, guess)
            if abs(slope) < 1e-11 * self.size or high - low < 1e-12 * end:
                break
            step = slope / squares
            guess = guess + step if low < guess + step < high else (low + high) / 2
        return guess

    def interval(self, z: float) -> Interval:
        return self._limit(z, self.floor), self._limit(z, 1.0)

    def _limit(self, z: float, end: float) -> float:
        """Where the statistic reaches z on the way from the mean to `end`: secant steps, kept in a bracket."""
        inside, outside = self.mean, end
        last, last_excess = self.mean, -z
        guess = self.mean + (end - self.mean) * z / (z + 2 * math.sqrt(self.size))
        for _ in range(100):
            if abs(outside - inside) < 1e-11:
                return outside
            excess = abs(self.at(guess)) - z
            if abs(excess) < 1e-9:
                break
            inside, outside = (guess, outside) if excess < 0 else (inside, guess)
            step = excess * (last - guess) / (excess - last_excess) if excess != last_excess else math.inf
            last, last_excess = guess, excess
            within = min(inside, outside) < guess + step < max(inside, outside)
            guess = guess + step if within else (inside + outside) / 2
        # Rounded, so that swapping the arms mirrors the limits exactly.
        return round(guess, 10) + 0.0
