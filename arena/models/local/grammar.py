"""Turn a reply schema into a grammar under which a small model wastes no tokens."""

import json
from typing import Any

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
    """Past half of its limit, a text ends with its sentence, so that few are cut off in mid-word."""
    opening = r"[^\s,.:;{]"  # a model that wanted to close the list would otherwise write on from a comma
    rest_of_sentence = r"([^.。\x00-\x1f]|[0-9]\.[0-9])"
    return rf"^{opening}[^\x00-\x1f]{{0,{limit // 2}}}{rest_of_sentence}{{0,{limit // 2}}}[.。]?$"
