"""What is said at a blackboard: the controller's call, and the agents' posts."""

from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, WithJsonSchema, create_model, model_validator
from pydantic.json_schema import SkipJsonSchema

from arena.core.replies import Quotes, Reply
from arena.core.roles import Role
from arena.protocols.teamwork.seats import offering
from arena.protocols.teamwork.shapes import Shape
from arena.protocols.teamwork.work import Work


class Agenda(Reply):
    """The controller's choice of who acts next."""

    kind = "agenda"

    next: list[str]

    @property
    def position(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.next)))


class Post(Work):
    """A new version of one entry. `by` and `version` are set when it reaches the board."""

    kind = "post"
    shapes: ClassVar[dict[str, Shape]]
    writable: ClassVar[tuple[str, ...]]

    entry: str
    version: SkipJsonSchema[int | None] = None
    by: SkipJsonSchema[str | None] = None
    value: Any
    quotes: Quotes = []

    @model_validator(mode="after")
    def _fits_its_entry(self) -> Self:
        shape = self.shapes[self.entry]
        try:
            self.value = _adapter(shape).validate_python(self.value)
        except ValidationError as error:
            if self.entry in self.writable:  # any other post is denied, whatever it holds
                raise ValueError(f"the value of {self.entry} must be {shape.hint}") from error
        return self

    @classmethod
    def for_role(cls, role: Role) -> type[Reply]:
        return _sized(cls, role.max_chars, role.max_items)


@cache
def agenda_among(agents: tuple[str, ...], may_end: bool) -> type[Agenda]:
    agent: Any = Literal[agents]
    described = "the agents who act now" + (", or none if the board answers the question" if may_end else "")
    next_ = Field(min_length=None if may_end else 1, description=described, json_schema_extra={"maxItems": len(agents)})
    return create_model("Agenda", __base__=Agenda, next=(list[agent], next_))


@cache
def post_to(entries: tuple[tuple[str, Shape], ...], writable: tuple[str, ...]) -> type[Post]:
    shapes = dict(entries)
    described = Field(description=" or ".join(f"{name} [{shapes[name].hint}]" for name in writable))
    post = create_model("Post", __base__=Post, entry=(offering(writable, tuple(shapes)), described))
    post.shapes, post.writable = shapes, writable
    return post


@cache
def _sized(post: type[Post], chars: int, items: int) -> type[Post]:
    """The value may have the type of any entry that is offered, with the role's limits on prose."""
    text = {"type": "string", "maxLength": chars}
    prose = {"text": text, "list": {"type": "array", "items": text, "maxItems": items}}
    shapes = dict.fromkeys(post.shapes[name].model_copy(update={"description": ""}) for name in post.writable)
    options = [prose[shape.type] if shape.is_prose else _adapter(shape).json_schema() for shape in shapes]
    value: Any = Annotated[Any, WithJsonSchema({"anyOf": options} if len(options) > 1 else options[0])]
    return create_model("Post", __base__=post, value=(value, ...))


@cache
def _adapter(shape: Shape) -> TypeAdapter[Any]:
    return TypeAdapter(shape.annotation)
