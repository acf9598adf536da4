"""What all the trials of a run share."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from arena.core.calls import Completion, Request, now
from arena.models.prices import Price
from arena.moderator.exchange import Exchange


@dataclass(frozen=True)
class Venue:
    exchange: Exchange
    create: Callable[[Request, int], Awaitable[Completion]]
    model: str  # for roles that name none
    identities: Mapping[str, str] = field(default_factory=dict)
    prices: Mapping[str, Price] = field(default_factory=dict)  # the scenario's, which also reprice recorded calls
    seed: int = 0
    reasks: int = 2
    rehearsal: bool = False  # an estimate: nothing outside may be touched, and no person asked
    started: str = field(default_factory=now)
    _queues: dict[str, asyncio.Semaphore] = field(default_factory=dict)

    def queue(self, name: str, at_once: int) -> asyncio.Semaphore:
        """Where trials wait for a person or a user's function."""
        return self._queues.setdefault(name, asyncio.Semaphore(at_once))
