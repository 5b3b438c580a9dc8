"""Comparing samples that have no pairs."""

import math
from collections.abc import Sequence

import numpy as np

from fairtrial.stats.normal import Floats, two_sided_p
from fairtrial.stats.ratio import Shift


def welch_shift(strata: Sequence[tuple[Floats, Floats]], alpha: float) -> Shift:
    """The mean over strata of (after - before), with Welch's interval. Every sample needs two values for one."""
    from scipy.special import stdtr, stdtrit

    value = float(np.mean([after.mean() - before.mean() for before, after in strata]))
    samples = [sample for stratum in strata for sample in stratum]
    if min(map(len, samples)) < 2:
        return Shift(value, None, None)
    terms = np.array([sample.var(ddof=1) / len(sample) for sample in samples]) / len(strata) ** 2
    if terms.sum() < 1e-24:  # a clock too coarse to show any spread says nothing about the spread
        return Shift(value, None, None)
    freedom = terms.sum() ** 2 / (terms**2 / [len(sample) - 1 for sample in samples]).sum()
    error = math.sqrt(terms.sum())
    reach = float(stdtrit(freedom, 1 - alpha / 2)) * error
    return Shift(value, (value - reach, value + reach), 2 * float(stdtr(freedom, -abs(value) / error)))


def rank_sum_p(first: Floats, second: Floats) -> float:
    """Mann and Whitney's two-sided test, by its normal approximation."""
    ordered, pairs = np.sort(first), len(first) * len(second)
    above = (np.searchsorted(ordered, second, "left") + np.searchsorted(ordered, second, "right")).sum() / 2
    return two_sided_p((above - pairs / 2) / math.sqrt(pairs * (len(first) + len(second) + 1) / 12))
