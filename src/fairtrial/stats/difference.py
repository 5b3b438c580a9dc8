"""Intervals for a difference in mean score between two arms on the same cases."""

import math
from typing import NamedTuple

import numpy as np

from fairtrial.stats.normal import Floats, Interval, Ints, Z, boundary, two_sided_p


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


def on_bank(baseline: Cells, candidate: Cells, z: float = Z) -> Estimate:
    """The difference on these very cases, where only the noise between repeats is uncertain."""
    differences = candidate.means - baseline.means
    if mostly_single(baseline, candidate):
        return on_sample(differences, z)
    cases = len(differences)
    variance = sum(float(np.sum(arm.variances() / arm.attempts)) for arm in (baseline, candidate))
    # One vote's weight in a case. The two terms that use it keep a quiet bank from claiming certainty.
    vote = float(np.mean(1 / baseline.attempts + 1 / candidate.attempts)) / 2
    error = max(math.sqrt(variance + 2 * vote**2), Z * vote) / cases
    mean = _mean(differences)
    interval = (max(mean - z * error, -1.0), min(mean + z * error, 1.0))
    return Estimate(mean, interval, two_sided_p(mean / error))


def on_sample(differences: Floats, z: float = Z) -> Estimate:
    """The difference on new cases like these, by the bounded score statistic."""
    statistic = _BoundedScore(differences, -1.0)
    return Estimate(statistic.mean, statistic.interval(z), two_sided_p(statistic.at(0.0)))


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

    def at(self, hypothesis: float) -> float:
        gap = self.mean - hypothesis
        if abs(gap) < 1e-12:
            return 0.0
        room = hypothesis - self.floor if gap > 0 else 1 - hypothesis
        if room <= 0:
            return math.copysign(math.inf, gap)
        offsets = (self.values - hypothesis) * math.copysign(1, gap)
        return math.copysign(math.sqrt(self.size * self._multiplier(offsets, 1 / room) * abs(gap)), gap)

    def _multiplier(self, offsets: Floats, end: float) -> float:
        """The root of Σ d/(1+λd) in (0, end), or `end` without one: Newton's steps, kept in a bracket."""
        low, high = 0.0, end * (1 - 1e-10)
        if self.counts @ (offsets / (1 + high * offsets)) >= 0:
            return end
        guess = 0.0
        for _ in range(100):
            terms = offsets / (1 + guess * offsets)
            slope = float(self.counts @ terms)
            low, high = (guess, high) if slope > 0 else (low, guess)
            step = slope / float(self.counts @ terms**2)
            if abs(slope) < 1e-11 * self.size or high - low < 1e-12 * end:
                break
            guess = guess + step if low < guess + step < high else (low + high) / 2
        return guess

    def interval(self, z: float) -> Interval:
        def accepted(hypothesis: float) -> bool:
            return abs(self.at(hypothesis)) <= z

        return boundary(accepted, self.mean, self.floor, 30), boundary(accepted, self.mean, 1.0, 30)
