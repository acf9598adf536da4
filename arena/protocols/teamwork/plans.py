"""A supervisor's plan. One that cannot be carried out is not valid, and so is asked for again."""

from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, create_model, model_validator

from arena.core.replies import Reply
from arena.core.text import literal
from arena.protocols.teamwork.work import stages

BRIEF = "Your part of the work: {task} It is done when: {done_when} Reply about this part only, with facts and figures."


class Subtask(BaseModel):
    worker: str
    task: str = Field(json_schema_extra={"maxLength": 300})
    done_when: str = Field(json_schema_extra={"maxLength": 200})
    after: list[int] | None

    @property
    def brief(self) -> str:
        return BRIEF.format(task=literal(self.task), done_when=literal(self.done_when))


class Plan(Reply):
    """Subtasks, numbered from 1."""

    kind = "plan"

    subtasks: list[Subtask]

    @model_validator(mode="after")
    def _can_be_carried_out(self) -> Self:
        needed = {need for subtask in self.subtasks for need in subtask.after or ()}
        if max(needed, default=0) > len(self.subtasks):
            raise ValueError(f"`after` names subtask {max(needed)}, but the last is {len(self.subtasks)}")
        self.stages()
        return self

    def stages(self) -> list[list[int]]:
        return stages({number: subtask.after or () for number, subtask in enumerate(self.subtasks, 1)})


@cache
def plan_for(workers: tuple[str, ...], limit: int) -> type[Plan]:
    worker: Any = Literal[workers]
    number: Any = Annotated[int, Field(ge=1, le=limit)]
    needs: Any = Annotated[list[number], Field(max_length=limit)]
    subtask: Any = create_model("Subtask", __base__=Subtask, worker=(worker, ...), after=(needs | None, ...))
    described = (
        f"at most {limit}, each with worker, task, done_when (what the result must hold), "
        "and after: the numbers, from 1, of the earlier subtasks that it needs, or null"
    )
    subtasks = (list[subtask], Field(min_length=1, max_length=limit, description=described))
    return create_model("Plan", __base__=Plan, subtasks=subtasks)
