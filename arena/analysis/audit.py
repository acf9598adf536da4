"""A judge's accuracy and biases, from its verdicts on labelled pairs in both orders."""

from collections.abc import Callable, Sequence
from math import hypot

from pydantic import BaseModel

from arena.analysis.grid import Grid
from arena.analysis.model import Estimate
from arena.analysis.pairs import Pair
from arena.analysis.results import UNIT
from arena.core.usage import Usage
from arena.store.manifest import FORMAT


class Audit(BaseModel):
    """What `arena audit --json` prints. docs/audit.md defines each measure."""

    format: int = FORMAT
    judge: str
    pairs: int
    no_verdict: int  # of the two rulings on each pair
    accuracy: Estimate
    accuracy_as_given: Estimate
    accuracy_swapped: Estimate
    right_in_both_orders: Estimate
    order_agreement: Estimate
    prefers_first: Estimate
    prefers_longer: Estimate
    simulated: bool = False
    billed: Usage | None = None  # None for recorded verdicts
    folder: str | None = None


def measure_judge(judge: str, pairs: Sequence[Pair]) -> Audit:
    """A missing verdict is a wrong one. It shows no preference, so those measures leave its pair out."""
    grid = Grid((pair.id for pair in pairs), {pair.id: pair.group for pair in pairs})
    verdicts = {pair: pair.verdicts or (None, None) for pair in pairs}
    ruled = [pair for pair in pairs if None not in verdicts[pair]]

    def share(measure: Callable[[Pair], float], among: Sequence[Pair] = pairs) -> Estimate:
        if not among:
            return Estimate()
        mean, low, high = grid.column_of(((pair.id, measure(pair)) for pair in among), UNIT).estimate()
        return Estimate(mean=mean, low=low, high=high)

    def chose_longer(better: bool) -> Estimate:
        among = [pair for pair in ruled if _longer(pair) == (pair.better if better else 1 - pair.better)]
        return share(lambda pair: verdicts[pair].count(_longer(pair)) / 2, among)

    return Audit(
        judge=judge,
        pairs=len(pairs),
        no_verdict=sum(both.count(None) for both in verdicts.values()),
        accuracy=share(lambda pair: verdicts[pair].count(pair.better) / 2),
        accuracy_as_given=share(lambda pair: verdicts[pair][0] == pair.better),
        accuracy_swapped=share(lambda pair: verdicts[pair][1] == pair.better),
        right_in_both_orders=share(lambda pair: verdicts[pair].count(pair.better) == 2),
        order_agreement=share(lambda pair: verdicts[pair][0] == verdicts[pair][1]) if ruled else Estimate(),
        prefers_first=share(lambda pair: ((verdicts[pair][0] == 0) + (verdicts[pair][1] == 1)) / 2, ruled),
        # Weighing the two kinds of pair equally keeps a judge from looking biased where longer answers are better.
        prefers_longer=_midpoint(chose_longer(better=True), chose_longer(better=False)),
    )


def _longer(pair: Pair) -> int | None:
    a, b = map(len, pair.answers)
    return None if a == b else int(b > a)


def _midpoint(one: Estimate, other: Estimate) -> Estimate:
    """The mean of two independent estimates. The distances to their bounds add as standard errors do."""
    match (one.low, one.mean, one.high), (other.low, other.mean, other.high):
        case (float(low), float(mean), float(high)), (float(low2), float(mean2), float(high2)):
            middle, below, above = mean + mean2, hypot(mean - low, mean2 - low2), hypot(high - mean, high2 - mean2)
            return Estimate(mean=middle / 2, low=(middle - below) / 2, high=(middle + above) / 2)
    return Estimate()
