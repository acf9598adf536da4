"""Keep finished trials on disk, and give them back in the plan's order."""

from collections.abc import Iterator
from tempfile import TemporaryFile

from arena.core.trial import Trial
from arena.runner.plan import Plan


class Spool:
    def __init__(self, plan: Plan) -> None:
        self.errors = 0
        self._file = TemporaryFile(dir=plan.folder.path)  # noqa: SIM115
        self._cases = {case.id: index for index, case in enumerate(plan.cases)}
        self._configs = {name: index for index, name in enumerate(plan.scenario.configs)}
        self._rows: list[tuple[int, int, int, int, int]] = []

    def add(self, trial: Trial) -> None:
        self.errors += trial.status == "error"
        offset, size = self._file.tell(), self._file.write(trial.model_dump_json().encode())
        self._rows.append((self._cases[trial.case], trial.repeat, self._configs[trial.config], offset, size))

    def rows(self) -> Iterator[bytes]:
        for *_, offset, size in sorted(self._rows):
            self._file.seek(offset)
            yield self._file.read(size)

    def close(self) -> None:
        self._file.close()
