from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import Field, model_validator

from arena.core.errors import unknown
from arena.core.spec import Spec, Texts
from arena.core.task import Task
from arena.core.turns import Turn
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Protocol, Seat


class Step(Spec):
    agent: Seat
    after: Texts = Field((), description="The steps whose replies this one sees.")


class Pipeline(Protocol):
    """Steps that build on each other. Independent ones run together, and the last gives the answer."""

    steps: dict[str, Step] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_a_dag_with_one_end(self) -> Self:
        needed = {name for step in self.steps.values() for name in step.after}
        if strays := needed - self.steps.keys():
            raise ValueError(unknown("step", min(strays), self.steps))
        self._stages()
        if len(ends := [name for name in self.steps if name not in needed]) > 1:
            raise ValueError(f"one step must give the answer, but no step comes `after` any of: {', '.join(ends)}")
        return self

    async def run(self, moderator: Moderator, task: Task) -> Turn:
        done: dict[str, Turn] = {}

        async def take(name: str) -> Turn:
            step = self.steps[name]
            return await moderator.ask(step.agent, task.seeing(*(done[need] for need in step.after)), name)

        for stage in self._stages():
            done |= zip(stage, await moderator.gather(map(take, stage)), strict=True)
        return done[stage[0]]

    def max_calls(self) -> int:
        return sum(step.agent.max_calls() for step in self.steps.values())

    def _stages(self) -> list[list[str]]:
        order = TopologicalSorter({name: step.after for name, step in self.steps.items()})
        try:
            order.prepare()
        except CycleError as error:
            raise ValueError(f"the steps form a cycle: {' -> '.join(error.args[1])}") from error
        stages = []
        while ready := order.get_ready():
            stages.append([name for name in self.steps if name in ready])
            order.done(*ready)
        return stages
