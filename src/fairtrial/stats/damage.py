"""Whether one case really got worse: a sequential retest, and an exact test where none is possible."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Literal

import numpy as np

from fairtrial.stats.normal import ALPHA, Floats, Ints
from fairtrial.stats.signs import sign_evidence

MOST_PAIRS = 20

# Pass rates before and after, with the weight of each as the alternative to "no change".
_FALLS = ((0.97, 0.03, 0.5), (0.97, 0.5, 0.2), (0.5, 0.03, 0.1), (0.8, 0.2, 0.2))
_NOT_REPRODUCED = 0.1

RetestState = Literal["confirmed", "not-reproduced", "open"]


def screen(before: Floats, after: Floats, repeats: Ints) -> np.ndarray:
    """Which cases lost two passes or more (one, with at most two repeats), given their pass rates."""
    fell: np.ndarray = (before - after) * repeats >= np.where(repeats <= 2, 1, 2) - 1e-9
    return fell


@cache
def evidence(pairs: int, before: int, after: int) -> float:
    """How many times likelier these passes are after a real fall than with no change."""

    def odds(passes: int, rate: float, level: float) -> float:
        return (rate / level) ** passes * ((1 - rate) / (1 - level)) ** (pairs - passes)

    return sum(
        weight * odds(before, high, (high + low) / 2) * odds(after, low, (high + low) / 2)
        for high, low, weight in _FALLS
    )


def retest(
    votes: Iterable[tuple[bool, bool]], family: float, *, may_give_up: bool = True, opposed: bool = False
) -> RetestState:
    """Follow fresh (before, after) votes on one of `family` retested cases.

    By Ville's inequality, the chance of confirming any unchanged case in the family is at most 5%. Votes that are
    `opposed` come from one verdict on the pair, so only their difference is evidence.
    """
    before = after = 0
    strength = 1.0
    votes = list(votes)
    for pairs, (passed_before, passed_after) in enumerate(votes, 1):
        before += passed_before
        after += passed_after
        strength = sign_evidence(votes[:pairs]) if opposed else evidence(pairs, before, after)
        if strength >= family / ALPHA:
            return "confirmed"
        if strength <= _NOT_REPRODUCED and may_give_up:
            break
    return "not-reproduced" if strength <= _NOT_REPRODUCED else "open"


def family_p(before: Ints, before_of: Ints, after: Ints, after_of: Ints, chosen: Ints) -> Floats:
    """For each chosen case, the chance that some case in the bank falls as clearly by luck alone."""
    total = before + after
    # A case that always or never passes cannot fall by luck, so it does not count against the others.
    mixed = (total > 0) & (total < before_of + after_of)
    shapes = Counter(
        zip(before_of[mixed].tolist(), after_of[mixed].tolist(), total[mixed].tolist(), strict=True)
    )
    tails = {shape: _fisher_tails(*shape) for shape in shapes}
    known: dict[float, float] = {}

    def anywhere(p: float) -> float:
        if p not in known:
            none = 1.0
            for shape, cases in shapes.items():
                as_small = max((tail for tail in tails[shape].values() if tail <= p * (1 + 1e-9)), default=0)
                none *= (1 - min(as_small, 1.0)) ** cases
            known[p] = round(1 - none, 12)  # so that one chance in twenty is not just over 5%
        return known[p]

    own = zip(*(column[chosen].tolist() for column in (before_of, after_of, total, before)), strict=True)
    return np.array([anywhere(tails[a, b, passes][first]) for a, b, passes, first in own], dtype=float)


def _fisher_tails(before_of: int, after_of: int, passes: int) -> dict[int, float]:
    """The one-sided Fisher p of each possible number of passes before."""
    ways, all_ways = 0, math.comb(before_of + after_of, passes)
    tails = {}
    for before in range(min(before_of, passes), max(0, passes - after_of) - 1, -1):
        ways += math.comb(before_of, before) * math.comb(after_of, passes - before)
        tails[before] = ways / all_ways
    return tails
