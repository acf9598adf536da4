"""What a run folder's journal says of the run itself, so that it can be found again and resumed."""

from contextlib import closing
from pathlib import Path

from pydantic import BaseModel

from arena.store.folder import RunFolder
from arena.store.journal import Journal


class RunState(BaseModel):
    fingerprint: str  # of the resolved scenario and its data
    models: dict[str, str]
    endpoints: dict[str, str]
    finished: bool = False


def read_state(path: Path | None) -> RunState | None:
    if path is None or not (file := RunFolder(path).journal_file).is_file():
        return None
    with closing(Journal(file, writable=False)) as journal:
        state = journal.recall("run")
    return RunState.model_validate(state) if state else None


def write_state(journal: Journal, state: RunState) -> None:
    journal.remember("run", state)
