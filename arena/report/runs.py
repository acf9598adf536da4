"""The runs that a report shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from arena.analysis.model import Summary
from arena.core.errors import InputError, unknown
from arena.core.task import Case
from arena.core.trial import Trial
from arena.store.folder import RunFolder


@dataclass(frozen=True)
class ShownRun:
    folder: RunFolder
    cases: dict[str, Case]
    names: dict[str, str]  # each config's name in the summary, which adds the run's where two runs share it

    @property
    def label(self) -> str:
        """What the summary calls this run."""
        prefixes = (shown.removesuffix(f":{name}") for name, shown in self.names.items() if shown != name)
        return next(prefixes, self.folder.path.resolve().name)

    def trials(self) -> Iterator[Trial]:
        for trial in self.folder.trials():
            if trial.config not in self.names:
                raise InputError(f"{self.folder.trials_file}: {unknown('config', trial.config, self.names)}")
            trial.config = self.names[trial.config]
            yield trial


def shown_runs(folders: Sequence[RunFolder], summary: Summary) -> list[ShownRun]:
    """A summary lists the configs of its runs in order."""
    names = iter(summary.configs)
    return [ShownRun(f, f.cases, {name: next(names) for name in f.scenario["configs"]}) for f in folders]


def twins(runs: Sequence[ShownRun]) -> list[tuple[str, str]]:
    """The two names of each config that the first run shares with another."""
    first, *others = (run.names for run in runs)
    return [(first[name], other[name]) for other in others for name in first if name in other]


def all_cases(runs: Sequence[ShownRun]) -> dict[str, Case]:
    """By id. A compact baseline has none of its own, and is shown with the other run's."""
    return {name: case for run in runs for name, case in run.cases.items()}
