"""A request to a model, what came back, and the identity under which it is recorded."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic_core import to_json

from arena.core.usage import FREE, Usage

KEY_VERSION = 1


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    messages: list[dict[str, str]]
    schema: dict[str, Any] = field(default_factory=dict)
    sampling: dict[str, Any] = field(default_factory=dict)
    prefix: str = ""  # the opening of the first user message, which all calls on one document share

    def identity(self, model: str) -> str:
        """A hash of all that can change the reply. `model` is the name with any revision."""
        return digest(model, self.messages, self.schema, self.sampling)


@dataclass(frozen=True, slots=True)
class Completion:
    """One attempt, as it arrived. A tool's result and a person's input are recorded in this form too."""

    content: str | None
    finish: Literal["stop", "length", "refusal", "context_overflow"] = "stop"
    usage: Usage = FREE
    seconds: float = 0.0
    time: str = field(default_factory=now)
    adapted: dict[str, Any] = field(default_factory=dict)  # where what was sent differs from the request


def call_key(request: str, seed: int, case: str, repeat: int, purpose: str, lane: tuple[int, ...], nth: int) -> str:
    """Config, protocol and role names are left out, so that equal calls are one purchase."""
    return digest(KEY_VERSION, request, seed, case, repeat, purpose, lane, nth)


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts)).hexdigest()[:32]
