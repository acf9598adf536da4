"""How to run a scenario, as opposed to what it is."""

from collections.abc import Callable
from pathlib import Path

from pydantic import NonNegativeFloat, NonNegativeInt

from arena.core.spec import Spec


class Options(Spec):
    out: Path | None = None  # the run folder; running into it again resumes
    reuse: Path | None = None  # take this run's calls where the request is unchanged, and buy the rest
    replay: Path | None = None  # take every call from this run
    rescore: Path | None = None  # take this run's answers, and only score them
    same_model: bool = False  # a changed base URL serves the same model
    trust_base_url: bool = False  # the scenario's base URL may be sent a key from the environment
    max_cost: NonNegativeFloat | None = None  # dollars billed into the folder, across resumes
    max_tokens: NonNegativeInt | None = None
    race: bool = False
    ray: str | None = None  # the address of a Ray cluster to spread the trials over
    confirm: Callable[[str], bool] | None = None  # asked before a large run on a hosted model
    progress: bool = True
