"""How well labels and stated confidences match the truth."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean

from pydantic import BaseModel

BINS = 10


class Bin(BaseModel):
    trials: int
    confidence: float
    accuracy: float


class Calibration(BaseModel):
    brier: float
    error: float  # expected calibration error: the mean gap between confidence and accuracy
    bins: list[Bin]


def macro_f1(pairs: Sequence[tuple[Hashable, Hashable]]) -> float:
    """The mean F1 of the labels in these (gold, answer) pairs. An answer of None is a miss and no label."""
    hits = Counter(gold for gold, answer in pairs if gold == answer)
    mentions = Counter(label for pair in pairs for label in pair if label is not None)
    return fmean(2 * hits[label] / count for label, count in mentions.items())


def calibration(pairs: Sequence[tuple[float, bool]]) -> Calibration:
    """From pairs of a confidence in 0..1 and whether the answer was right."""
    binned = defaultdict(list)
    for confidence, right in pairs:
        binned[min(int(confidence * BINS), BINS - 1)].append((confidence, right))
    bins = [
        Bin(trials=len(held), confidence=fmean(c for c, _ in held), accuracy=fmean(right for _, right in held))
        for _, held in sorted(binned.items())
    ]
    return Calibration(
        brier=fmean((confidence - right) ** 2 for confidence, right in pairs),
        error=fmean([abs(b.confidence - b.accuracy) for b in bins], [b.trials for b in bins]),
        bins=bins,
    )
