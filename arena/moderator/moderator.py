"""The moderator of one trial. It gives each call its identity, and keeps the record of turns."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from arena.core.calls import Completion, Request, call_key, digest
from arena.core.decisions import best_so_far
from arena.core.errors import InputError
from arena.core.quotes import find_quote
from arena.core.replies import Denied
from arena.core.roles import Role
from arena.core.stops import StopRule, is_budget
from arena.core.task import Task
from arena.core.turns import Turn
from arena.core.usage import FREE, total
from arena.models.prices import charged
from arena.models.structured import enforce
from arena.moderator.exchange import Buy, NotRecorded
from arena.moderator.prompts import build_request
from arena.moderator.protocol import Protocol
from arena.moderator.venue import Venue

T = TypeVar("T")


@dataclass
class _Floor:
    """The state of one running protocol, or of one branch of it."""

    lane: tuple[int, ...] = ()
    round: int = 0
    turns: list[Turn] = field(default_factory=list)
    seconds: float = 0.0
    stop_reason: str = "done"


class _OutOfBudget(Exception):
    pass


_floor: ContextVar[_Floor] = ContextVar("floor")


class Moderator:
    def __init__(self, venue: Venue, case: str, repeat: int = 0, purpose: str = "solve") -> None:
        self.venue = venue
        self.spent = FREE
        self._trial = (venue.seed, case, repeat, purpose)
        self._occurrences: Counter[tuple[str, tuple[int, ...]]] = Counter()
        self._rngs: dict[tuple[int, ...], Random] = {}
        self._calls_left = 0

    async def hold(self, seat: Role | Protocol, task: Task) -> Turn:
        """Run a whole trial."""
        self._calls_left = seat.max_calls()
        _floor.set(_Floor())
        return await self.ask(seat, task)

    async def ask(self, seat: Role | Protocol, task: Task, speaker: str | None = None) -> Turn:
        """Have a role or a protocol reply. `speaker` tells apart seats that hold the same role."""
        if isinstance(seat, Role):
            return self._enter(await self._ask_role(seat, task, speaker or seat.name))
        return self._enter(await self._ask_protocol(seat, task, speaker or seat.protocol))

    async def gather(self, branches: Iterable[Awaitable[T]], start: int = 0) -> list[T]:
        """Run branches together. Their indices, counted from `start`, are part of their calls' keys."""
        floor, work = _floor.get(), list(branches)
        floors = [_Floor((*floor.lane, start + index), floor.round) for index in range(len(work))]
        results = await asyncio.gather(*map(_on_floor, floors, work), return_exceptions=True)
        floor.turns += [turn for branch in floors for turn in branch.turns]
        floor.seconds += max((branch.seconds for branch in floors), default=0.0)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return results  # type: ignore[return-value]

    def rounds(self, limit: int) -> Iterator[int]:
        """Count rounds from 1. A loop that runs them all ends for the reason `max_rounds`."""
        floor = _floor.get()
        for floor.round in range(1, limit + 1):
            yield floor.round
        self.stop("max_rounds")

    def stops(self, rule: StopRule, turns: Sequence[Turn]) -> bool:
        """Whether the rule ends the debate. A spent budget ends the whole protocol with its best answer so far."""
        reason = rule.reason(turns)
        if reason and is_budget(reason):
            raise _OutOfBudget(reason)
        if reason:
            self.stop(reason)
        return reason is not None

    def stop(self, reason: str) -> None:
        """Record why the protocol ends: a name, then any detail after a colon."""
        _floor.get().stop_reason = reason

    def fail(self, reason: str) -> Turn:
        """The turn to return when the protocol ends without an answer."""
        self.stop(reason)
        return Turn("moderator", "failure", None, invalid=reason)

    def deny(self, speaker: str, action: str) -> Turn:
        """Record that a speaker tried something that its role does not grant."""
        return self._enter(Turn(speaker, Denied.kind, Denied(action=action), round=_floor.get().round))

    @property
    def rng(self) -> Random:
        """Seeded by the trial and the branch, but not the config, so that configs break equal ties alike."""
        lane = _trimmed(_floor.get().lane)
        return self._rngs.setdefault(lane, Random(digest(self._trial, lane)))

    async def journaled(self, request: Request, buy: Buy) -> tuple[str, Completion]:
        """Do something that is no model call, such as using a tool, once for all resumes and replays."""
        key = self._key(request)
        return key, await self.venue.exchange.fetch(key, 0, request, buy)

    def _enter(self, turn: Turn) -> Turn:
        floor = _floor.get()
        floor.turns.append(turn)
        floor.seconds += turn.seconds
        return turn

    def _key(self, request: Request) -> str:
        identity = request.identity(self.venue.identities.get(request.model, request.model))
        lane = _trimmed(_floor.get().lane)
        self._occurrences[identity, lane] += 1
        return call_key(identity, *self._trial, lane, self._occurrences[identity, lane])

    async def _ask_protocol(self, protocol: Protocol, task: Task, speaker: str) -> Turn:
        outer = _floor.get()
        token = _floor.set(floor := _Floor(outer.lane))
        try:
            final = await protocol.run(self, task)
        except _OutOfBudget as budget:
            self.stop(str(budget))
            final = best_so_far(floor.turns, task.reply.kind, self.rng) or self.fail(str(budget))
        finally:
            _floor.reset(token)
        if not isinstance(final, Turn):
            raise InputError(f"{protocol.protocol}: `run` must return a Turn, not {type(final).__name__}")
        return Turn(
            speaker,
            final.kind,
            final.reply,
            final.invalid,
            final.verified,
            saw=task.turns,
            round=outer.round,
            usage=total(turn.usage for turn in floor.turns),
            seconds=floor.seconds,
            time=max((turn.time for turn in floor.turns if turn.time), default=None),
            protocol=protocol.protocol,
            children=tuple(floor.turns),
            stop_reason=floor.stop_reason,
        )

    async def _ask_role(self, role: Role, task: Task, speaker: str) -> Turn:
        self._calls_left -= 1
        if self._calls_left < 0:
            raise InputError("the protocol made more calls than its `max_calls` allows")
        venue, kind = self.venue, task.reply.for_role(role)
        request = build_request(role, task, kind, role.model or venue.model)
        key = self._key(request)

        def create(attempt: int, sent: Request) -> Awaitable[Completion]:
            return venue.exchange.fetch(key, attempt, sent, lambda: venue.create(sent, int(key[:7], 16) + attempt))

        floor = _floor.get()
        try:
            outcome = await enforce(create, request, kind, task, venue.reasks)
        except NotRecorded:
            branch = f", branch {'.'.join(str(index + 1) for index in floor.lane)}" if floor.lane else ""
            raise NotRecorded(f"the {kind.kind} by {speaker} (round {floor.round}{branch}) was not recorded") from None
        usage = total(charged(attempt.usage, venue.prices.get(request.model)) for attempt in outcome.attempts)
        self.spent += usage
        last = outcome.attempts[-1]
        return Turn(
            speaker,
            kind.kind,
            outcome.reply,
            outcome.invalid,
            tuple(find_quote(quote, task.material) is not None for quote in getattr(outcome.reply, "quotes", ())),
            saw=task.turns,
            round=floor.round,
            usage=usage,
            seconds=sum(attempt.seconds for attempt in outcome.attempts),
            time=last.time,
            role=role.name,
            model=request.model,
            key=key,
            temperature=last.adapted.get("temperature", role.temperature),
        )


async def _on_floor(floor: _Floor, branch: Awaitable[T]) -> T:
    _floor.set(floor)  # each branch is a task with its own context
    return await branch


def _trimmed(lane: tuple[int, ...]) -> tuple[int, ...]:
    """Without trailing zeros, so that the first sample of a vote is the same call as a lone answer."""
    while lane and lane[-1] == 0:
        lane = lane[:-1]
    return lane
