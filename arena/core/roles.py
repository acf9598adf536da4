"""A role: who an agent is, as data."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from arena.core.spec import Spec, Texts


class Role(Spec):
    """An agent's duty, boundaries, model and sampling. It is stated afresh on every call."""

    name: str = "agent"
    duty: str = Field(min_length=1, description="What the agent is for, addressed to it.")
    must_not: Texts = Field((), description="What the agent must not do.")
    criteria: Texts = Field((), description="Named criteria that its reviews score one by one.")
    model: str | None = Field(None, description="Its own model, in place of the scenario's.")
    temperature: NonNegativeFloat | None = Field(0.7, description="null leaves it to the provider.")
    top_p: float | None = Field(None, gt=0, le=1)
    max_tokens: PositiveInt = Field(1024, description="The limit on one reply.")
    max_chars: PositiveInt = Field(600, description="The limit on each quote, reason and objection.")
    max_items: PositiveInt = Field(3, description="The limit on the number of quotes and of objections.")
    omit: tuple[Literal["quotes", "reasoning"], ...] = Field((), description="Reply fields to leave out.")
    recipients: Texts = Field(("*",), description="In a network, the agents and topics that it may address.")
    reads: Texts = Field(("*",), description="On a blackboard, the entries that it may read.")
    writes: Texts = Field(("*",), description="On a blackboard, the entries that it may write.")

    def max_calls(self) -> int:
        """The most calls that one turn of this role can make, re-asks aside."""
        return 1
