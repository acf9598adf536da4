"""The runs that a report shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from arena.analysis.model import Summary
from arena.core.errors import InputError, unknown
from arena.core.trial import Trial
from arena.store.folder import RunFolder


@dataclass(frozen=True)
class ShownRun:
    folder: RunFolder
    names: dict[str, str]  # each config's name in the summary, which adds the run's where two runs share it

    def trials(self) -> Iterator[Trial]:
        for trial in self.folder.trials():
            if trial.config not in self.names:
                raise InputError(f"{self.folder.trials_file}: {unknown('config', trial.config, self.names)}")
            trial.config = self.names[trial.config]
            yield trial


def shown_runs(folders: Sequence[RunFolder], summary: Summary) -> list[ShownRun]:
    """A summary lists the configs of its runs in order."""
    names = iter(summary.configs)
    return [ShownRun(folder, {name: next(names) for name in folder.scenario["configs"]}) for folder in folders]
