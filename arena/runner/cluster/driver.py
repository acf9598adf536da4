"""Hand groups of cases to workers, and get their calls for them."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

import ray
from ray.exceptions import RayError, RayTaskError

from arena.core.calls import Completion, Request
from arena.core.errors import ArenaError, InputError, TrialError
from arena.core.spec import find_all
from arena.core.task import Case
from arena.core.trial import Trial
from arena.models.prefix_cache import NearestFirst
from arena.models.prices import NO_CHARGE
from arena.models.route import Route, notify
from arena.moderator.function import FUNCTION_PREFIX, Function
from arena.moderator.venue import Venue
from arena.runner.cluster.worker import Ask
from arena.runner.contest import Contest
from arena.runner.plan import Plan
from arena.runner.trials import unfinished
from arena.runner.workers import work_through

TRIES = 3


class WorkerLost(Exception):
    """No TrialError, which a trial would take for its own outcome."""


class Link:
    """The driver's end of one worker."""

    def __init__(self, actor: Any) -> None:
        self.actor = actor
        self.lost = asyncio.Event()
        self.engines: dict[str, NearestFirst] = defaultdict(NearestFirst)

    async def call(self, method: str, *arguments: object) -> Any:
        try:
            return await getattr(self.actor, method).remote(*arguments)
        except RayTaskError as error:
            raise error.cause from None
        except RayError as error:
            self.lost.set()
            ray.kill(self.actor)  # it may only be out of reach
            raise WorkerLost(str(error).strip().rpartition("\n")[2]) from None


LINK: ContextVar[Link] = ContextVar("link")


class OnWorker(Route):
    """A `local:` model, in the worker whose trial calls it. The driver's client meters it like any other."""

    price = NO_CHARGE
    remote = False

    @asynccontextmanager
    async def queue(self, request: Request) -> AsyncIterator[None]:
        async with LINK.get().engines[self.name].queue(request):
            await LINK.get().call("start", self.name)
            yield

    async def complete(self, request: Request, seed: int) -> Completion:
        return await LINK.get().call("complete", request, seed)


class Pool:
    """Workers are lent only once they have started, so a busy cluster's share of them does all the work."""

    def __init__(self, start: Callable[[str], Awaitable[Link]], size: int, groups_each: int) -> None:
        self.places = size * groups_each
        self._start, self._size, self._groups_each = start, size, groups_each
        self._free: asyncio.Queue[Link | Exception] = asyncio.Queue()
        self._keepers: list[asyncio.Task[None]] = []

    def open(self, started: str) -> None:
        self._keepers = [asyncio.create_task(self._keep_one(started)) for _ in range(self._size)]

    def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[None]:
        """Set LINK to a live worker."""
        while isinstance(link := await self._free.get(), Link) and link.lost.is_set():
            pass
        if isinstance(link, Exception):
            raise link
        LINK.set(link)
        try:
            yield
        finally:
            self._free.put_nowait(link)

    async def _keep_one(self, started: str) -> None:
        failures = 0
        while True:
            try:
                link = await self._start(started)
            except WorkerLost as error:
                if (failures := failures + 1) == TRIES:
                    cause = f"a Ray worker cannot start ({error}). Install arena on every node."
                    return self._free.put_nowait(InputError(cause))
            except Exception as error:
                return self._free.put_nowait(error)
            else:
                for _ in range(self._groups_each):
                    self._free.put_nowait(link)
                await link.lost.wait()
                notify("A Ray worker was lost. Its cases run again from the journal.")


class ClusterContest(Contest):
    def __init__(self, pool: Pool, plan: Plan, venue: Venue, on_trial: Callable[[Trial], None]) -> None:
        super().__init__(plan, venue, on_trial)
        self._pool = pool
        self._retrying = asyncio.Lock()
        seats = find_all(Function, [plan.scenario.configs, plan.scenario.scorers])
        self._at_once = {FUNCTION_PREFIX + seat.path: seat.concurrency for seat in seats}
        pool.open(venue.started)

    async def size_votes(self, watch: Callable[[Trial], None] = lambda trial: None) -> None:
        """The pilot runs here, and borrows a worker for its `local:` models."""
        try:
            await self._on_a_worker(partial(super().size_votes, watch))
        except TrialError as error:
            self.unsized = {name: error for name in self._plan.scenario.matches if name not in self.matches}

    async def hold(
        self, cases: Sequence[Case], names: Sequence[str], watch: Callable[[Trial], None] = lambda trial: None
    ) -> None:
        async def run(group: list[Case]) -> None:
            cells = product(names, group, range(self._plan.scenario.repeats))
            left = {(name, case.id, repeat): (name, case, repeat) for name, case, repeat in cells}

            def keep(trial: Trial) -> None:
                if left.pop((trial.config, trial.case, trial.repeat), None):  # a second try repeats the first's trials
                    self._on_trial(trial)
                    watch(trial)

            try:
                await self._on_a_worker(partial(self._follow, group, names, keep))
            except TrialError as error:
                for cell in list(left.values()):
                    keep(unfinished(*cell, error))

        groups = defaultdict(list)
        for case in cases:
            groups[case.group].append(case)
        await work_through(groups.values(), run, self._pool.places)

    async def _on_a_worker(self, job: Callable[[], Awaitable[None]]) -> None:
        for tried in range(TRIES):
            try:
                # Further tries go one by one, or a group that kills its worker would use up its neighbours' too.
                async with self._retrying if tried else nullcontext(), self._pool.lend():
                    return await job()
            except WorkerLost:
                # The next try must not wait on a purchase that the lost worker was to make.
                await asyncio.shield(self._venue.exchange.settle(None))
        raise TrialError(f"its Ray worker was lost {TRIES} times. It may need more memory")

    async def _follow(self, cases: list[Case], names: Sequence[str], keep: Callable[[Trial], None]) -> None:
        link, job = LINK.get(), uuid4().hex
        held = asyncio.create_task(link.call("hold", job, cases, names, self.matches, self.unsized))
        tasks, messages = [held], [...]
        try:
            while messages[-1] is not None:
                for message in (messages := await link.call("poll", job)):
                    if isinstance(message, Ask):
                        tasks.append(asyncio.create_task(self._serve(link, message)))
                    elif message:
                        keep(message)
            await held
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, link: Link, ask: Ask) -> None:
        venue, request = self._venue, ask.request
        buy = partial(link.call, "buy", ask.number) if ask.seed is None else partial(venue.create, request, ask.seed)
        at_once = self._at_once.get(request.model)
        outcome: Completion | Exception
        try:
            async with venue.queue(request.model, at_once) if at_once else nullcontext():
                outcome = await venue.exchange.fetch(ask.key, ask.attempt, request, buy)
        except WorkerLost:
            return
        except Exception as error:  # a library's own exception may not survive pickling
            outcome = error if isinstance(error, ArenaError) else RuntimeError(repr(error))
        await link.call("answer", ask.number, outcome)
