"""Coverage and width of both score intervals, over 225 kinds of trial."""

import itertools
import math

import numpy as np
from simulation import POPULATIONS, arguments

from fairtrial.stats.difference import Cells, on_bank, on_sample

CHANGES = ("null", "swap", "masked", "spread", "collapse")
TARGET = 0.93


def changed(change, before, shape, chance):
    """The candidate's chances, and the true difference on cases like these."""
    mean, draw = shape[0] / sum(shape), chance.random(before.shape)
    if change == "swap":
        return np.where(draw < 0.15, chance.beta(*shape, before.shape), before), 0.0
    if change == "masked":
        gain = min(0.03 * mean / (0.97 * (1 - mean)), 1)
        return np.where(draw < 0.03, 0, before + gain * (1 - before)), 0.97 * (
            mean + gain * (1 - mean)
        ) - mean
    if change == "spread":
        return 0.9 * before, -0.1 * mean
    if change == "collapse":
        return np.where(draw < 0.1, 0, before), -0.1 * mean
    return before, 0.0


def cell(population, change, cases, repeats, trials, seed):
    """For each scope: the share of intervals that hold the truth, and the narrowest."""
    chance, shape = np.random.default_rng(seed), POPULATIONS[population]
    before = chance.beta(*shape, (trials, cases))
    after, on_population = changed(change, before, shape, chance)
    attempts = np.full(cases, repeats)
    passes = [chance.binomial(repeats, chances).astype(float) for chances in (before, after)]
    found, known = {"bank": [], "sampled": []}, {}
    for a, b in zip(*passes, strict=True):
        # The sampled interval depends only on how often each difference occurs.
        if (tally := np.sort(b - a).tobytes()) not in known:
            known[tally] = on_sample((b - a) / repeats).interval
        found["sampled"].append(known[tally])
        single = repeats == 1  # then the two methods are one
        found["bank"].append(
            known[tally] if single else on_bank(Cells(attempts, a, a), Cells(attempts, b, b)).interval
        )
    truths = {"bank": (after - before).mean(axis=1), "sampled": on_population}
    for scope, intervals in found.items():
        low, high = np.array(intervals).T
        yield scope, np.mean((low <= truths[scope]) & (truths[scope] <= high)), (high - low).min()


if __name__ == "__main__":
    trials = arguments(__doc__, 1000).trials
    cells = list(itertools.product(POPULATIONS, CHANGES, (5, 10, 24, 96, 400), (1, 3, 5)))
    results = {"bank": [], "sampled": []}
    for seed, kind in enumerate(cells):
        for scope, coverage, width in cell(*kind, trials, seed):
            results[scope].append((coverage, width, kind))
    error = math.sqrt(TARGET * (1 - TARGET) / trials)
    for scope, rows in results.items():
        worst, _, kind = min(rows)
        print(
            f"{scope}: worst coverage {worst:.1%} ±{100 * error:.1f} {kind}; of {len(rows)} cells, "
            f"{sum(row[0] < TARGET for row in rows)} are under {TARGET:.0%} and "
            f"{sum(row[0] < TARGET - 2 * error for row in rows)} by over two standard errors; "
            f"narrowest interval {100 * min(row[1] for row in rows):.2f} points"
        )
