"""Single inputs whose paired differences lie beyond a limit, which a typical difference over all inputs hides."""

import numpy as np

from fairtrial.stats.normal import ALPHA, Floats, Ints


def standouts(differences: Floats, group: Ints, limit: float) -> dict[int, float]:
    """The median of each group that is shown to lie beyond ±limit. Each group's rows must be together.

    A group may have only two rows, so the noise is pooled: the steps between neighbours within every group.
    They assume no shape and are wider than the noise itself, so the test errs towards silence.
    """
    groups, starts = np.unique(group, return_index=True)
    noise = np.sort(np.abs(np.diff(differences))[group[1:] == group[:-1]])
    if len(groups) < 2 or not len(noise):
        return {}
    from scipy.special import bdtrc

    found = {}
    for name, own in zip(groups.tolist(), np.split(differences, starts[1:]), strict=True):
        middle = float(np.median(own))
        halfway = (abs(middle) - limit) / 2
        if len(own) < 2 or halfway <= 0:
            continue
        beyond = np.count_nonzero(np.sign(middle) * own >= limit + halfway)
        by_chance = (len(noise) - np.searchsorted(noise, halfway) + 1) / (len(noise) + 1) / 2
        if 2 * len(groups) * bdtrc(beyond - 1, len(own), by_chance) <= ALPHA:
            found[name] = middle
    return found
