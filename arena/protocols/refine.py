from pydantic import PositiveInt

from arena.core.roles import Role
from arena.core.stops import StopRule
from arena.core.task import Task
from arena.core.turns import Turn, valid
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Protocol, Seat
from arena.protocols.critique import revise

REVIEW = "You have answered already, in the last turn. Now review that answer, and object only to real faults."


class Refine(Protocol):
    """One agent drafts, criticises its own draft and revises it. The last draft is the answer."""

    agent: Seat
    max_rounds: PositiveInt = 2
    stop: StopRule = StopRule(approved=True)

    async def run(self, moderator: Moderator, task: Task) -> Turn:
        critic = self.agent
        if isinstance(critic, Role):
            critic = critic.model_copy(update={"duty": f"{critic.duty.strip()} {REVIEW}"})
        drafts = (await revise(moderator, task, self.agent, critic, self.max_rounds, self.stop))[::2]
        return (valid(drafts) or drafts)[-1]

    def max_calls(self) -> int:
        return (1 + 2 * self.max_rounds) * self.agent.max_calls()
