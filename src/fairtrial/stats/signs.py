"""Tests that count only which of two sides came out ahead."""

from collections.abc import Sequence

# The share of decided pairs that one side takes after a real change, with the weight of each as the alternative.
_SHARES = ((0.99, 0.6), (0.9, 0.4))
# Any factor up to one keeps the test valid. This one lets a run of ties end it.
_TIE = 0.6


def sign_p(ahead: int, behind: int) -> float:
    """The two-sided chance of so uneven a split from a fair coin."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(ahead, behind), ahead + behind, 0.5))) if ahead + behind else 1.0


def sign_evidence(pairs: Sequence[tuple[bool, bool]]) -> float:
    """Evidence that the first of each pair passes more often, however the two votes depend on each other."""
    ahead, behind = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    decided = sum(weight * (2 * share) ** ahead * (2 - 2 * share) ** behind for share, weight in _SHARES)
    return decided * _TIE ** (len(pairs) - ahead - behind)
