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
    """Its `models` are only those with calls on record: an address that never answered binds nobody."""
    if path is None or not (file := RunFolder(path).journal_file).is_file():
        return None
    with closing(Journal(file, writable=False)) as journal:
        state = journal.recall("run", RunState)
        return state and state.model_copy(update={"models": {n: m for n, m in state.models.items() if journal.has(n)}})


def write_state(journal: Journal, state: RunState) -> None:
    """A model that this run leaves out stays on record, as its calls do."""
    earlier = journal.recall("run", RunState) or state
    endpoints = {name: url for name, url in earlier.endpoints.items() if name not in state.models} | state.endpoints
    journal.remember("run", state.model_copy(update={"models": earlier.models | state.models, "endpoints": endpoints}))
