"""What runs on the cluster: trials, scorers, tools and `local:` models."""

import asyncio
import pickle
import sys
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from arena.core.calls import Completion, Request
from arena.core.errors import InputError, TrialError
from arena.core.task import Case
from arena.models.route import Route
from arena.models.routes import open_route
from arena.moderator.exchange import Buy, Exchange
from arena.runner.contest import Contest
from arena.runner.plan import Plan
from arena.runner.session import make_venue
from arena.store.manifest import Match


@dataclass(frozen=True)
class Ask:
    """A call that a trial waits for. Without a seed it is no model's, but a tool's or a user's function's."""

    number: int
    key: str
    attempt: int
    request: Request
    seed: int | None


class Worker:
    """A Ray actor. It never calls the driver, which polls it."""

    def __init__(self) -> None:
        self._routes: dict[str, Route] = {}
        self._outboxes: dict[str, asyncio.Queue[Any]] = {}
        self._asked: dict[int, tuple[Buy, asyncio.Future[Completion | Exception]]] = {}

    async def open(self, packed: bytes, folders: list[str], started: str) -> None:
        sys.path[:0] = [str(Path(folder).absolute()) for folder in folders]
        try:
            self._plan: Plan = pickle.loads(packed)
        except Exception as error:
            raise InputError(
                f"a Ray worker cannot load the scenario's code ({error}). "
                "Put it in the scenario's folder, or install it on every node."
            ) from None
        if (here := version("debate-arena")) != (wanted := self._plan.manifest.versions["debate-arena"]):
            raise InputError(f"a Ray worker has arena {here}. Install {wanted} on every node.")
        self._started = started

    async def hold(
        self, job: str, cases: list[Case], names: list[str], matches: dict[str, Match], unsized: dict[str, TrialError]
    ) -> None:
        """Posts each ask and each trial for `poll`, and then None."""
        outbox = self._outbox(job)
        exchange = cast(Exchange, _Relay(self._plan, outbox, self._asked))
        venue = replace(make_venue(self._plan, exchange, _seed_only), started=self._started)
        contest = Contest(self._plan, venue, outbox.put_nowait)
        contest.unsized = unsized
        for name, match in matches.items():
            contest.resize(name, match)
        try:
            await contest.hold(cases, names)
        finally:
            outbox.put_nowait(None)

    async def poll(self, job: str) -> list[Any]:
        outbox = self._outbox(job)
        messages = [await outbox.get(), *(outbox.get_nowait() for _ in range(outbox.qsize()))]
        if messages[-1] is None:
            del self._outboxes[job]
        return messages

    async def buy(self, number: int) -> Completion:
        return await self._asked[number][0]()

    async def answer(self, number: int, outcome: Completion | Exception) -> None:
        self._asked.pop(number)[1].set_result(outcome)

    async def start(self, model: str) -> None:
        if model not in self._routes:
            route, identity = open_route(model, None), self._plan.manifest.models[model]
            if route.identify(identity) != identity:
                raise InputError(f"{model}: is another file on a Ray worker. Copy it to every node.")
            route.start()
            self._routes[model] = route

    async def complete(self, request: Request, seed: int) -> Completion:
        return await self._routes[request.model].complete(request, seed)

    def _outbox(self, job: str) -> asyncio.Queue[Any]:
        return self._outboxes.setdefault(job, asyncio.Queue())


@dataclass(frozen=True)
class _Relay:
    """Stands for the driver's Exchange."""

    plan: Plan
    outbox: asyncio.Queue[Any]
    asked: dict[int, tuple[Buy, asyncio.Future[Completion | Exception]]]

    async def fetch(self, key: str, attempt: int, request: Request, buy: Buy) -> Completion:
        seed = cast(int, await buy()) if request.model in self.plan.manifest.models else None
        answer = asyncio.get_running_loop().create_future()
        self.asked[id(answer)] = buy, answer
        self.outbox.put_nowait(Ask(id(answer), key, attempt, request, seed))
        if isinstance(outcome := await asyncio.shield(answer), Exception):
            raise outcome
        return outcome


async def _seed_only(request: Request, seed: int) -> Any:
    """The driver makes every model call, so that it commits a paid one even if this worker dies meanwhile."""
    return seed
