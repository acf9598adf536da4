"""The `resolved` section of a run's scenario.yaml: what the run was made from, as plain data."""

from typing import Any

from pydantic import BaseModel

FORMAT = 1


class Match(BaseModel):
    """How a vote was sized to another config's spend."""

    target: str
    samples: int


class Race(BaseModel):
    """How a run with `--race` went."""

    looks: int  # how many were planned, which is what the intervals allow for
    cases: int  # run by the configs that lasted
    dropped: dict[str, int] = {}  # config to the number of cases after which it was shown to be worse


class Manifest(BaseModel):
    format: int = FORMAT
    versions: dict[str, str] = {}
    data_hash: str  # of the cases that were selected, gold included
    cases: int
    cases_available: int
    scorers: dict[str, str]  # name to a hash of its settings; the first is quality
    models: dict[str, str]  # name to identity, which for local weights adds revision and quantisation
    endpoints: dict[str, str] = {}  # name to a hash of its base URL, which may hold a secret
    simulated: bool = False  # a reply came from the mock model
    matches: dict[str, Match] = {}  # by the name of the vote
    race: Race | None = None
    prompts: dict[str, Any] = {}
