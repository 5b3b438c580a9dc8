"""The power that `check` promises from a pilot run, against the power that the sized trial then has."""

import numpy as np
from msgspec.structs import replace
from simulation import BANKS, arguments, drawn, plan_of, share, simulate

from fairtrial.analysis.planning import PilotRun, outlook

TRIALS_PER_PILOT = 20


def fixed(name, every):
    bank = BANKS[name][::every]
    return lambda cases, seed: np.resize(bank, cases)


def sampled(population):
    return lambda cases, seed: drawn(population, cases, seed)


# The cases, the pilot's size and settings, the change, and what is resized to show it.
SCENARIOS = {
    "reference": (fixed("reference", 1), 96, {"repeats": 3}, -0.065, "repeats"),
    "noisy": (fixed("noisy", 4), 24, {"repeats": 3}, 0.13, "repeats"),
    "sampled": (sampled("U"), 48, {"repeats": 2, "scope": "sampled"}, -0.15, "cases"),
    "single": (sampled("mid"), 48, {"repeats": 1}, 0.2, "cases"),
}


def moved(before, change, mean):
    return before * (1 + change / mean) if change < 0 else before + (1 - before) * change / (1 - mean)


def measure(name, trials):
    chances, cases, settings, change, lever = SCENARIOS[name]
    mean = chances(9600, "mean").mean()
    direction, verdict = ("drop", "worse") if change < 0 else ("gain", "better")
    planned, achieved, sizes = [], [], []
    for seed in range(trials):
        if seed % TRIALS_PER_PILOT == 0:
            plan = plan_of(cases, -1 - seed, ("baseline", "twin", "candidate"), confirm=False, **settings)
            before = chances(cases, plan.seed)
            pilot = PilotRun(plan, simulate(plan, before, before))
            designs = outlook(plan, pilot, abs(change)).designs
            design = next(d for d in designs if (d.direction, d.by) == (direction, lever))
        # Neither a twin nor retests touch the interval, so they are left out to save time.
        sized = replace(plan_of(design.cases, seed, confirm=False, **settings), repeats=design.repeats)
        before = chances(design.cases, seed)
        achieved.append(
            simulate(sized, before, moved(before, change, mean)).comparisons[0].verdict == verdict
        )
        planned.append(design.power)
        sizes.append((design.cases, design.repeats))
    cases, repeats = np.median(sizes, axis=0)
    print(
        f"{name}, {direction} of {100 * abs(change):g} points, typically {cases:.0f} × {repeats:.0f}: "
        f"planned {np.mean(planned):.1%}, achieved {share(achieved)}",
        flush=True,
    )


if __name__ == "__main__":
    given = arguments(__doc__, 1000, SCENARIOS)
    for name in given.only:
        measure(name, given.trials)
