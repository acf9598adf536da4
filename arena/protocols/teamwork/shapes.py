"""Reply fields that a user declares in YAML: a step's deliverable, or a blackboard's entries."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema, create_model, model_validator

from arena.core.answers import read_number
from arena.core.replies import Draft
from arena.core.spec import Spec, Texts
from arena.protocols.teamwork.work import Work

_TYPES = {
    "text": str,
    "code": str,  # unlike a text, never held to the role's `max_chars`
    "list": list[str],
    "number": Annotated[int | float, BeforeValidator(read_number), WithJsonSchema({"type": "number"})],
    "boolean": bool,
}


class Shape(Spec):
    """The type of one field. In YAML, a type's name or a list of choices may stand alone."""

    type: Literal["text", "code", "list", "number", "boolean"] = "text"
    choices: Texts = Field((), description="The only values that a text, or a list's items, may take.")
    description: str = Field("", description="What the field holds, shown to the model.")

    @model_validator(mode="wrap")
    @classmethod
    def _expand(cls, value: Any, validate: Any) -> Any:
        if isinstance(value, str | list):
            value = {"type" if isinstance(value, str) else "choices": value}
        shape = validate(value)
        if shape.choices and shape.type not in ("text", "list"):
            raise ValueError(f"`choices` fit a text or a list, not a {shape.type}")
        return shape

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        """Tell editors of the short forms."""
        return {"anyOf": [{"enum": list(_TYPES)}, {"type": "array", "items": {"type": "string"}}, handler(schema)]}

    @property
    def annotation(self) -> Any:
        if not self.choices:
            return _TYPES[self.type]
        choice: Any = Literal[self.choices]
        return list[choice] if self.type == "list" else choice

    @property
    def is_prose(self) -> bool:
        """Whether a role's `max_chars` and `max_items` limit it."""
        return self.type in ("text", "list") and not self.choices

    @property
    def hint(self) -> str:
        return ": ".join(filter(None, [" or ".join(self.choices) or self.type, self.description]))


class Deliverable(Work):
    """What a step hands to the steps after it."""

    model_config = ConfigDict(serialize_by_alias=True)

    kind = "deliverable"


@cache
def deliverable_of(shapes: tuple[tuple[str, Shape], ...]) -> type[Deliverable]:
    fields: dict[str, Any] = {}
    for number, (name, shape) in enumerate(shapes):
        if name in ("quotes", "reasoning"):  # as in any reply: quotes are verified, and a role may omit either
            fields[name] = (Draft.model_fields[name].annotation, Draft.model_fields[name])
        else:  # an alias lets a field have any name, such as "edge cases" or "copy"
            fields[f"field_{number}"] = (shape.annotation, Field(alias=name, description=shape.hint))
    reply = create_model("Deliverable", __base__=Deliverable, **fields)
    reply.remarks = tuple(name for name, shape in shapes if shape.is_prose or name in fields)
    return reply
