from typing import Self

from pydantic import Field, PositiveInt, model_validator

from arena.core.task import Task
from arena.core.turns import Turn
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Seat
from arena.protocols.deciding import Deciding


class Vote(Deciding):
    """An agent answers several times, independently, and a decision rule chooses."""

    agent: Seat
    samples: PositiveInt = 3
    match_cost: str | None = Field(None, description="The config whose spend sets `samples`.")

    @model_validator(mode="after")
    def _can_reach_quorum(self) -> Self:
        if self.quorum > self.samples and not self.match_cost:
            raise ValueError(f"a quorum of {self.quorum} cannot be met by {self.samples} samples")
        return self

    async def run(self, moderator: Moderator, task: Task) -> Turn:
        ballots = await moderator.gather(moderator.ask(self.agent, task) for _ in range(self.samples))
        return await self.settle(moderator, task, ballots)

    def max_calls(self) -> int:
        return self.samples * self.agent.max_calls() + self.max_deciding_calls()
