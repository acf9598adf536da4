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
        # Past half of its limit, a text ends with its sentence, so that few are cut off in mid-word.
        half = limit // 2
        return {"type": "string", "pattern": rf"^.{{1,{half}}}([^.。\n]|\.[0-9]){{0,{half}}}[.。]?$"}
    if schema.get("type") == "number":
        if schema.get("maximum") == 1:
            return {"enum": [tenths / 10 for tenths in range(11)]}
        return schema | {"minimum": -1e15, "maximum": 1e15}
    return schema
