"""Paired differences whose order within the pair was drawn at random.

Going second can itself make a run quicker or slower. Balanced orders keep that out of the estimate, but it
still widens a signed-rank interval. Averaging each pair only with pairs of the other order cancels it, and the
test that goes with those averages is the rank-sum test.
"""

import math
from statistics import NormalDist

import numpy as np

from fairtrial.stats.normal import Floats, two_sided_p
from fairtrial.stats.ratio import Shift

# For each order. The normal approximation is close from here on, and the list of averages fits in memory.
FEWEST_PAIRS, MOST_PAIRS = 10, 2000


def crossover_shift(one_order: Floats, other_order: Floats, alpha: float) -> Shift:
    averages = np.add.outer(one_order, other_order).ravel() / 2
    size = len(averages)
    spread = math.sqrt(size * (len(one_order) + len(other_order) + 1) / 12)
    cut = math.floor(size / 2 + NormalDist().inv_cdf(alpha / 2) * spread - 0.5)
    ranks = [max(cut, 0), (size - 1) // 2, size // 2, size - 1 - max(cut, 0)]
    low, lower_middle, upper_middle, high = map(float, np.partition(averages, ranks)[ranks])
    value = (lower_middle + upper_middle) / 2
    if cut < 0:
        return Shift(value, None, None)
    # Ties count against the difference, so the test agrees with the interval.
    smaller = min(int((averages <= 0).sum()), int((averages >= 0).sum()))
    return Shift(value, (low, high), two_sided_p(min(smaller + 0.5 - size / 2, 0) / spread))
