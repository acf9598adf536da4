"""A run folder. A baseline is the same folder with its calls as sorted JSONL in place of the journal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from arena.core.errors import InputError, explain
from arena.core.paths import replacing, write_text
from arena.core.task import Case
from arena.core.trial import Trial
from arena.core.yamlfile import dump_yaml, read_yaml
from arena.store.manifest import FORMAT, Manifest


class _Resolved(BaseModel):
    name: str
    configs: dict[str, dict[str, Any]]
    repeats: int
    resolved: Manifest


@dataclass(frozen=True)
class RunFolder:
    """Reads plain data only, so opening someone else's folder runs none of their code."""

    path: Path

    @property
    def scenario_file(self) -> Path:
        return self.path / "scenario.yaml"

    @property
    def journal_file(self) -> Path:
        return self.path / "journal.sqlite"

    @property
    def calls_file(self) -> Path:
        return self.path / "calls.jsonl"

    @property
    def cases_file(self) -> Path:
        return self.path / "cases.json"

    @property
    def trials_file(self) -> Path:
        return self.path / "trials.jsonl"

    @property
    def summary_file(self) -> Path:
        return self.path / "summary.json"

    @property
    def report_file(self) -> Path:
        return self.path / "report.html"

    @cached_property
    def scenario(self) -> dict[str, Any]:
        """The resolved scenario."""
        if not self.scenario_file.is_file():
            cause = "it has no scenario.yaml" if self.path.is_dir() else "there is no such folder"
            raise InputError(f"{self.path}: not a run folder or baseline: {cause}")
        data = read_yaml(self.scenario_file)
        try:
            version = _Resolved.model_validate(data).resolved.format
        except ValidationError as error:
            raise explain(error, self.scenario_file) from error
        if version > FORMAT:
            raise InputError(f"{self.path}: written by a newer arena (format {version}). Upgrade arena to open it.")
        return data

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate(self.scenario["resolved"])

    def trials(self) -> Iterator[Trial]:
        """One at a time, since a large run's transcripts outgrow memory."""
        if self.scenario and not self.trials_file.is_file():
            raise InputError(f"{self.path}: this run has not finished. Run its command again to resume it.")
        with self.trials_file.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.strip():
                        yield Trial.model_validate_json(line)
                except ValidationError as error:
                    raise explain(error, f"{self.trials_file}: line {number}") from error

    @cached_property
    def cases(self) -> dict[str, Case]:
        """By id. Empty for a compact baseline, which holds no cases."""
        if not self.cases_file.is_file():
            return {}
        try:
            data = from_json(self.cases_file.read_bytes())
            return {row["id"]: Case(**row | {"material": data["materials"][row["material"]]}) for row in data["cases"]}
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{self.cases_file}: damaged. Run the run's command again to rewrite it.") from error

    def write_scenario(self, scenario: dict[str, Any]) -> None:
        write_text(self.scenario_file, dump_yaml(scenario))
        for stale in ("scenario", "manifest"):
            vars(self).pop(stale, None)

    def write_cases(self, cases: Sequence[Case]) -> None:
        """Piece by piece, and remembered, since a large run has no room for another copy of its documents."""
        vars(self)["cases"] = {case.id: case for case in cases}
        materials: dict[str, int] = {}
        rows = (dict(case) | {"material": materials.setdefault(case.material, len(materials))} for case in cases)
        with replacing(self.cases_file) as scratch, scratch.open("wb") as file:
            file.writelines(chain([b'{"cases":['], _items(rows), [b'],"materials":['], _items(materials), [b"]}\n"]))

    def write_trials(self, rows: Iterable[bytes]) -> None:
        """Each row is one trial's JSON."""
        with replacing(self.trials_file) as scratch, scratch.open("wb") as file:
            file.writelines(row + b"\n" for row in rows)


def _items(values: Iterable[object]) -> Iterator[bytes]:
    for number, value in enumerate(values):
        yield (b",\n" if number else b"") + to_json(value)
