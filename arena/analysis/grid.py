"""Line configs up by case."""

from collections.abc import Iterable, Mapping

import numpy as np

from arena.analysis.results import ConfigResults, Measure
from arena.stats.intervals import Bounds
from arena.stats.paired import Column


class Grid:
    """Gives cases and their groups one numbering, so that any two columns can be subtracted."""

    def __init__(self, cases: Iterable[str], groups: Mapping[str, str]) -> None:
        # Sorted, so that the order of a file's rows cannot change a figure.
        self.numbers = {case: number for number, case in enumerate(sorted(set(cases)))}
        seen: dict[object, int] = {}
        numbered = [seen.setdefault(groups.get(case, (case,)), len(seen)) for case in self.numbers]
        self.groups = np.array(numbered, np.intp)
        self.group_count = len(seen)

    def column(self, config: ConfigResults, measure: Measure, bounds: Bounds) -> Column:
        """A trial whose measure is None counts as an error."""
        cases = [self.numbers[case] for case, repeats in config.cases.items() for _ in repeats]
        values = np.array([measure(outcome) for outcome in config.outcomes()], float)
        return Column.of(np.array(cases, np.intp), values, self.groups, bounds)

    def column_of(self, values: Iterable[tuple[str, float | None]], bounds: Bounds) -> Column:
        """From pairs of a case and a value. A value of None does not apply, and is left out."""
        known = [(self.numbers[case], value) for case, value in values if value is not None]
        cases = np.array([case for case, _ in known], np.intp)
        return Column.of(cases, np.array([value for _, value in known], float), self.groups, bounds)
