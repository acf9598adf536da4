"""Find the one JSON object in a model's reply."""

import json
import re

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'\{\s*"')


def extract_json(content: str | None) -> str:
    """The reply's object, without reasoning, fences or prose. Raises ValueError rather than guess between two."""
    text = (content or "").strip()
    if not (text.startswith("{") and _spans_all(text)):
        text = text.rpartition("</think>")[2].partition("<think>")[0]
    objects, at = [], 0
    while opening := _OPENING.search(text, at):
        try:
            found, at = _DECODER.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            at = max(error.pos, opening.end())
        else:
            objects.append(found)
    if not objects:
        raise ValueError("the reply holds no JSON object")
    if any(other != objects[0] for other in objects):
        raise ValueError("the reply holds more than one JSON object")
    return json.dumps(objects[0])


def _spans_all(text: str) -> bool:
    try:
        return _DECODER.raw_decode(text)[1] == len(text)
    except json.JSONDecodeError:
        return False
