"""Many arms in order, with the differences that hold."""

from fairtrial.model.value import Value


class Rank(Value, frozen=True, kw_only=True):
    arm: str
    # Arms with equal means share a rank.
    rank: int
    mean: float
    # The best and worst rank that the differences which hold leave open.
    rank_range: tuple[int, int]
    # The arms that this one beats after Holm's correction over all pairs.
    beats: tuple[str, ...]


class Ranking(Value, frozen=True, kw_only=True):
    """Best first. Means are over the cases that every arm has, or with none in common, over each arm's own."""

    places: tuple[Rank, ...]
    common_cases: int
    # Pairs of arms that were tested, and how many differ before and after the correction.
    pairs: int
    differ_uncorrected: int
    differ: int
