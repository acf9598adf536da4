"""The JSON Schema that a role fills in for a task."""

from functools import cache, lru_cache
from typing import Any

from arena.core.answers import AnswerKind, answer_schema
from arena.core.replies import Reply
from arena.core.roles import Role
from arena.core.task import Task


def reply_schema(reply: type[Reply], role: Role, task: Task) -> dict[str, Any]:
    """Shared between calls, so never changed by its users."""
    quotable = (task.material and task.shows_material) or task.retrieved()
    omit = role.omit if quotable else (*role.omit, "quotes")
    return _fitted(reply, task.answer, task.choices, omit, role.max_chars, role.max_items)


@lru_cache(maxsize=1024)
def _fitted(
    reply: type[Reply], kind: AnswerKind, choices: tuple[str, ...], omit: tuple[str, ...], chars: int, items: int
) -> dict[str, Any]:
    fields = {}
    for name, field in _declared(reply)["properties"].items():
        if name in ("answer", "correct_answer"):
            fields[name] = answer_schema(kind, choices)
        elif name in reply.remarks and name not in omit:
            limits = {"maxItems": items, "items": field["items"] | {"maxLength": chars}} if "items" in field else {}
            fields[name] = field | (limits or {"maxLength": chars})
        elif name not in reply.remarks:
            fields[name] = field
    return {"title": reply.__name__} | _closed(fields)


@cache
def _declared(reply: type[Reply]) -> dict[str, Any]:
    schema = reply.model_json_schema()
    return _strict(schema, schema.get("$defs", {}))


def _strict(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Providers' strict modes want every field required, no other allowed, and no defaults or references."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    strict = {key: value for key, value in schema.items() if key not in ("$ref", "$defs", "title", "default")}
    if "const" in strict:
        strict["enum"] = [strict.pop("const")]
    if "items" in strict:
        strict["items"] = _strict(strict["items"], definitions)
    if "anyOf" in strict:
        strict["anyOf"] = [_strict(option, definitions) for option in strict["anyOf"]]
    if "properties" in strict:
        strict |= _closed({name: _strict(field, definitions) for name, field in strict["properties"].items()})
    return strict


def _closed(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
