from collections import Counter
from typing import Self

from pydantic import Field, PositiveInt, model_validator

from arena.core.task import Task
from arena.core.turns import Turn
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Protocol, Seat
from arena.protocols.teamwork.posts import Agenda, Post, agenda_among, post_to
from arena.protocols.teamwork.seats import granted, roster
from arena.protocols.teamwork.shapes import Shape

CHOOSE = "The agents post to a shared board, whose entries are: {entries}. The agents:{agents}"
POST = "Post to one entry of the shared board. Add what it lacks, or correct it."


class Blackboard(Protocol):
    """Agents post versions of typed entries, a controller picks who acts next, and a judge answers from the board."""

    entries: dict[str, Shape] = Field(min_length=1)
    agents: dict[str, Seat] = Field(min_length=1)
    controller: Seat = Field("controller", validate_default=True)
    judge: Seat = Field("judge", validate_default=True)
    max_rounds: PositiveInt = 3

    @model_validator(mode="after")
    def _grants_name_entries(self) -> Self:
        for seat in (*self.agents.values(), self.controller, self.judge):
            granted(self, seat, "reads", self.entries)
        for name in self.agents:
            if not self._writable(name):
                raise ValueError(f"the agent {name} may write no entry. Name one in its `writes`.")
        return self

    async def run(self, moderator: Moderator, task: Task) -> Turn:
        board: list[tuple[str, Turn]] = []  # only ever added to, and every version is shown, so no write is lost
        versions: Counter[str] = Counter()

        def view(seat: Seat) -> Task:
            readable = granted(self, seat, "reads", self.entries)
            return task.seeing(*(turn for entry, turn in board if entry in readable))

        async def act(name: str) -> Turn:
            post = post_to(tuple(self.entries.items()), self._writable(name))
            return await moderator.ask(self.agents[name], view(self.agents[name]).noting(POST).returning(post), name)

        choose = CHOOSE.format(entries=", ".join(self.entries), agents=roster(self.agents))
        for _ in moderator.rounds(self.max_rounds):
            choice = view(self.controller).noting(choose).returning(agenda_among(tuple(self.agents), bool(board)))
            agenda = (await moderator.ask(self.controller, choice, "controller")).reply
            if not (isinstance(agenda, Agenda) and agenda.next):
                moderator.stop("done" if agenda else "invalid_agenda")
                break
            for turn in await moderator.gather(act(name) for name in self.agents if name in agenda.next):
                if not isinstance(post := turn.reply, Post):
                    continue
                if post.entry in self._writable(turn.speaker):
                    versions[post.entry] += 1
                    post.by, post.version = turn.speaker, versions[post.entry]
                    board.append((post.entry, turn))
                else:
                    moderator.deny(turn.speaker, f"write to {post.entry}")
        return await moderator.ask(self.judge, view(self.judge).judging())

    def max_calls(self) -> int:
        round_ = self.controller.max_calls() + sum(seat.max_calls() for seat in self.agents.values())
        return self.max_rounds * round_ + self.judge.max_calls()

    def _writable(self, agent: str) -> tuple[str, ...]:
        return granted(self, self.agents[agent], "writes", self.entries)
