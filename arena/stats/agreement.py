"""How far repeats agree. A unit is the list of answers that one case was given."""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import comb
from statistics import fmean

Unit = Sequence[Hashable]


def pair_agreement(unit: Unit) -> float:
    """The share of pairs in a unit of two or more that gave the same answer."""
    return sum(comb(count, 2) for count in Counter(unit).values()) / comb(len(unit), 2)


def agreement(units: Sequence[Unit]) -> tuple[float | None, float | None, float | None]:
    """Mean pairwise agreement, Krippendorff's nominal alpha and Fleiss' kappa. Each is None where undefined."""
    units = [unit for unit in units if len(unit) > 1]
    if not units:
        return None, None, None
    shares = [pair_agreement(unit) for unit in units]
    pooled = [answer for unit in units for answer in unit]
    counts = Counter(pooled).values()
    if len(counts) == 1:  # chance alone would agree every time
        return 1.0, None, None
    alpha = _beyond_chance(fmean(shares, [len(unit) for unit in units]), pair_agreement(pooled))
    kappa = _beyond_chance(fmean(shares), sum(count**2 for count in counts) / len(pooled) ** 2)
    return fmean(shares), alpha, kappa


def pass_all(cases: Sequence[Sequence[bool]]) -> list[float]:
    """pass^k for k = 1, 2, ...: the chance that k repeats are all right, over the cases with k repeats or more."""
    tally = Counter((sum(repeats), len(repeats)) for repeats in cases)
    curve = []
    for k in range(1, max((tries for _, tries in tally), default=0) + 1):
        enough = [(right, tries) for right, tries in tally if tries >= k]
        curve.append(fmean([comb(right, k) / comb(tries, k) for right, tries in enough], [tally[c] for c in enough]))
    return curve


def _beyond_chance(observed: float, chance: float) -> float:
    return (observed - chance) / (1 - chance)
