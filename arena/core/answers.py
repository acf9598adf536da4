"""The five kinds of answer: how each is described to a model, read and compared."""

import math
import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any, Literal

AnswerKind = Literal["choice", "number", "text", "set", "code"]
Answer = str | int | float | list[str]

_NUMBER = re.compile(
    r"(?P<sign>-?)\s*(?:[$€£¥]|USD|EUR|GBP)?\s*"
    r"(?P<digits>-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d+)?)"
    r"\s*(?:%|[$€£¥]|USD|EUR|GBP|dollars?|euros?)?\.?",
    re.IGNORECASE,
)


def answer_schema(kind: AnswerKind, choices: Sequence[str]) -> dict[str, Any]:
    """The JSON Schema of a reply's `answer` field."""
    if kind == "number":
        return {"type": "number"}
    text = {"type": "string", "enum": list(choices)} if choices else {"type": "string"}
    return {"type": "array", "items": text} if kind == "set" else text


def read_answer(value: object, kind: AnswerKind, choices: Sequence[str] = ()) -> Answer:
    """Put a model's or a dataset's value in its standard form. Raises ValueError when it is not of this kind."""
    if kind == "number":
        return read_number(value)
    if kind == "set":
        if not isinstance(value, list | tuple):
            raise ValueError("must be a list")
        return sorted({_read_text(item, choices) for item in value})
    return _read_text(value, choices)


def read_number(value: object) -> int | float:
    """Read 1200, "1200.0" or "$1,200.00". An ambiguous form such as "1,2" is refused."""
    match = _NUMBER.fullmatch(unicodedata.normalize("NFKC", str(value)).replace("−", "-").strip())
    if match is None or not math.isfinite(number := float(match["digits"].replace(",", ""))):
        raise ValueError(f"{value!r} is not a number")
    number = -number if match["sign"] else number
    return int(number) if number.is_integer() else number


def fold(text: str) -> str:
    """Drop the differences of case, width and spacing that do not change a label."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def answer_key(answer: Answer) -> Hashable:
    """Equal for two answers exactly when they count as the same answer."""
    if isinstance(answer, list):
        return tuple(sorted({fold(item) for item in answer}))
    return fold(answer) if isinstance(answer, str) else answer


def _read_text(value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise ValueError("must be text that is not empty")
    text = str(value)
    if not choices or text in choices:
        return text
    matches = [choice for choice in choices if fold(choice) == fold(text)]
    if len(matches) != 1:
        raise ValueError(f"{text!r} is not one of the choices: {', '.join(map(repr, choices))}")
    return matches[0]
