from arena.core.task import Task
from arena.core.turns import Turn
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Protocol, Seat


class Single(Protocol):
    """One agent answers once."""

    agent: Seat

    async def run(self, moderator: Moderator, task: Task) -> Turn:
        return await moderator.ask(self.agent, task)

    def max_calls(self) -> int:
        return self.agent.max_calls()
