"""How many cases flip between identical runs, and how often a case passes every time."""

from functools import lru_cache

import numpy as np

from fairtrial.stats.difference import mean_interval
from fairtrial.stats.normal import ALPHA, Interval, Ints, boundary


def flips_from_splits(splits: int, cases: int) -> Interval:
    """The range of majority flips to expect, from one run of three votes. No point estimate is honest."""
    low, high = _exact_share_limits(splits, cases)
    spread = min(low / 3, 0.25)
    return cases * 2 * spread**2 * (3 + 4 * spread), cases * min(2 * high / 3, 0.5)


def flips_from_twin(passes_of_six: Ints) -> tuple[float, Interval]:
    """The majority flips to expect, with their range, from two runs of three votes."""
    chances = np.array([0, 0, 0.4, 1, 0.4, 0, 0])[passes_of_six]
    expected, cases = round(float(chances.sum()), 9), len(chances)
    low, high = mean_interval(chances)
    return expected, (0.0 if expected <= 1 else cases * low, cases * high)


def flips_between_repeats(passes: Ints, votes: Ints) -> float:
    """The mean number of cases on which two single repeats disagree."""
    repeated = votes > 1
    passes, votes = passes[repeated], votes[repeated]
    return round(float(np.sum(2 * passes * (votes - passes) / (votes * (votes - 1)))), 9)


def pass_hat_k(passes: Ints, votes: Ints) -> list[float]:
    """For k from 1, the chance that k repeats of a case all pass, over the cases that have k votes.

    It stops where fewer than half the cases are left, since the rest would describe another bank.
    """
    chances = []
    all_pass = np.ones(len(votes))
    for drawn in range(int(np.median(votes)) if len(votes) else 0):
        all_pass = all_pass * np.maximum(passes - drawn, 0) / np.maximum(votes - drawn, 1)
        chances.append(float(np.mean(all_pass[votes > drawn])))
    return chances


@lru_cache(maxsize=256)
def _exact_share_limits(hits: int, size: int) -> Interval:
    """Clopper-Pearson limits, summed directly because importing scipy costs more than a short run."""
    steps = np.arange(1, size + 1)
    log_ways = np.concatenate(([0.0], np.cumsum(np.log((size - steps + 1) / steps))))

    def upper(hits: int) -> float:
        # Terms further below the count than this are too small to matter.
        counts = np.arange(max(0, hits - 50 - 10 * int(size**0.5)), hits + 1)

        def plausible(share: float) -> bool:
            logs = log_ways[counts] + counts * np.log(share) + (size - counts) * np.log1p(-share)
            return bool(np.exp(logs).sum() > ALPHA / 2)

        return 1.0 if hits == size else boundary(plausible, hits / size, 1.0)

    return 1 - upper(size - hits), upper(hits)
