from pydantic import Field, PositiveInt

from arena.core.task import Task
from arena.core.turns import Turn
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Protocol, Seat
from arena.protocols.teamwork.plans import Plan, Subtask, plan_for
from arena.protocols.teamwork.seats import roster
from arena.protocols.teamwork.work import Delivery, Result, deliver

PLAN = "Split the question into as few subtasks as it needs. The workers:{workers}"
STEP_IN = "The worker's result was not accepted. Do the subtask yourself."
SUMMARISE = "Put the results together, and reply to the whole question."


class Supervisor(Protocol):
    """A supervisor plans subtasks, accepts each result or sends it back, steps in if need be, and summarises."""

    supervisor: Seat = Field("supervisor", validate_default=True)
    workers: dict[str, Seat] = Field(min_length=1)
    max_subtasks: PositiveInt = Field(4, description="The limit on fan-out.")
    max_exchanges: PositiveInt = Field(3, description="A worker's attempts before the supervisor steps in.")

    async def run(self, moderator: Moderator, task: Task) -> Turn:
        planning = task.noting(PLAN.format(workers=roster(self.workers)))
        plan = await self._ask(moderator, planning.returning(plan_for(tuple(self.workers), self.max_subtasks)))
        if not isinstance(plan.reply, Plan):
            moderator.stop("invalid_plan")
            return await self._ask(moderator, task.judging())
        task, subtasks = task.seeing(plan), dict(enumerate(plan.reply.subtasks, 1))
        done: dict[int, Delivery] = {}

        async def assign(number: int) -> Delivery:
            needs = sorted(set(subtasks[number].after or ()))
            return await self._oversee(moderator, task.seeing(*(done[need].work for need in needs)), subtasks[number])

        for stage in plan.reply.stages():
            done |= zip(stage, await moderator.gather(map(assign, stage)), strict=True)
        if failed := [f"subtask {n} of {subtasks[n].worker}" for n in subtasks if done[n].outcome == "rejected"]:
            moderator.stop(f"stepped_in: {', '.join(failed)}")
        return await self._ask(moderator, task.seeing(*(done[n].work for n in subtasks)).noting(SUMMARISE).judging())

    def max_calls(self) -> int:
        own, worker = self.supervisor.max_calls(), max(seat.max_calls() for seat in self.workers.values())
        return own + self.max_subtasks * (self.max_exchanges * (worker + own) + own) + own

    async def _oversee(self, moderator: Moderator, task: Task, subtask: Subtask) -> Delivery:
        task = task.noting(subtask.brief).returning(Result)
        worker = (subtask.worker, self.workers[subtask.worker])
        delivery = await deliver(moderator, task, worker, ("supervisor", self.supervisor), self.max_exchanges - 1)
        if delivery.outcome != "rejected":
            return delivery
        own = await self._ask(moderator, task.seeing(delivery.work).noting(STEP_IN))
        return Delivery(delivery.work if own.invalid else own, "rejected")

    async def _ask(self, moderator: Moderator, task: Task) -> Turn:
        return await moderator.ask(self.supervisor, task, "supervisor")
