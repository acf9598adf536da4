"""Turn a reply schema into a grammar under which a small model wastes no tokens."""

import json
from typing import Any

SENTENCE_CHARS = 120
_CONTROL = r"\x00-\x1f\x7f"
_ONE_LINE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def grammar(schema: dict[str, Any]) -> str:
    return "%llguidance {}\nstart: %json " + json.dumps(_tighten(schema) | {"x-guidance": _ONE_LINE})


def _tighten(schema: dict[str, Any]) -> dict[str, Any]:
    if "properties" in schema:
        return schema | {"properties": {name: _tighten(field) for name, field in schema["properties"].items()}}
    if "items" in schema:
        return schema | {"items": _tighten(schema["items"])}
    if limit := schema.get("maxLength"):
        return {"type": "string", "pattern": _sentences(limit)}
    if schema.get("type") == "number":
        if schema.get("maximum") == 1:
            return {"enum": [tenths / 10 for tenths in range(11)]}
        return schema | {"minimum": -1e15, "maximum": 1e15}
    return schema


def _sentences(limit: int) -> str:
    """Near its limit, a text ends with its sentence, and at the limit with its word."""
    free = max(limit - SENTENCE_CHARS, limit // 4)
    rest = max(1, limit - free - 10)  # which leaves room for the first letter, the last word and its stop
    anything, in_sentence = f"[^{_CONTROL}]", rf"([^.。0-9{_CONTROL}]|[0-9](\.[0-9])?)"
    opening = rf"[^ ,.:;{{\[\]{_CONTROL}]"  # or a model that wanted to close the list writes on from a comma
    # Exact counts keep the pattern unambiguous, without which the engine gives up on it.
    ending = f"({in_sentence}{{0,{rest}}}|{in_sentence}{{{rest}}}[a-z]{{1,8}})[ ,;.。]?"
    return f"^{opening}({anything}{{0,{free}}}|{anything}{{{free}}}{ending})$"
