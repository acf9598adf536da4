"""How a protocol that collects several replies settles on one."""

from functools import cache
from typing import Any, Literal

from pydantic import Field, PositiveInt, create_model, field_validator

from arena.core.decisions import Counting, leaders
from arena.core.replies import Reply
from arena.core.task import Task
from arena.core.turns import Turn, valid
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Protocol, Seat


class Pick(Reply):
    """A judge's choice among replies."""

    kind = "pick"

    reasons: str = Field("", description="brief")
    best: str

    @field_validator("best", mode="before")
    @classmethod
    def _number_as_text(cls, value: object) -> str:
        return str(value)  # some providers allow only texts in an enum

    @property
    def position(self) -> str:
        return self.best


class Deciding(Protocol, register=False):
    decide: Counting | Literal["judge"] | None = Field(
        None, description="By default a plurality, but a judge for text and code, where answers seldom match."
    )
    quorum: PositiveInt = Field(1, description="The fewest valid replies that may decide.")
    tie: Literal["random", "judge", "abstain"] = Field("random", description="How equal leaders are parted.")
    otherwise: Literal["abstain", "judge"] = Field("abstain", description="What follows when the rule is not met.")
    judge: Seat = Field("judge", validate_default=True)

    def rule(self, task: Task) -> Counting | Literal["judge"]:
        free_form = task.answer in ("text", "code") and not task.choices and "answer" in task.reply.model_fields
        return self.decide or ("judge" if free_form else "plurality")

    async def settle(self, moderator: Moderator, task: Task, ballots: list[Turn]) -> Turn:
        cast, rule = valid(ballots), self.rule(task)
        if not cast:
            return ballots[0]
        if len(cast) < self.quorum:
            return moderator.fail(f"no_quorum: {len(cast)} valid of the {self.quorum} needed")
        winners = [] if rule == "judge" else leaders(cast, rule)
        if len(winners) == 1:
            return winners[0]
        if winners and self.tie == "random":
            return moderator.rng.choice(winners)
        if rule == "judge" or (self.tie if winners else self.otherwise) == "judge":
            return await self._pick(moderator, task, winners or cast)
        return moderator.fail("tie" if winners else f"no_{rule}")

    def max_deciding_calls(self) -> int:
        judged = self.decide in (None, "judge") or "judge" in (self.tie, self.otherwise)
        return self.judge.max_calls() if judged else 0

    async def _pick(self, moderator: Moderator, task: Task, ballots: list[Turn]) -> Turn:
        # One of each position, in a seeded order that owes nothing to the order of the seats.
        distinct = {ballot.position: ballot for ballot in reversed(ballots)}
        options = [distinct[position] for position in sorted(distinct, key=repr)]
        if len(options) == 1:
            return options[0]
        moderator.rng.shuffle(options)
        numbered = {str(number): option for number, option in enumerate(options, len(task.turns) + 1)}
        pick = await moderator.ask(self.judge, task.seeing(*options).returning(_pick_among(tuple(numbered))))
        return numbered[pick.reply.best] if isinstance(pick.reply, Pick) else pick


@cache
def _pick_among(numbers: tuple[str, ...]) -> type[Pick]:
    best: Any = (Literal[numbers], Field(description="the number of the best turn"))
    return create_model("Pick", __base__=Pick, best=best)
