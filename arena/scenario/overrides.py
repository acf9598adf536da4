"""Change one value of a scenario's data, by its dotted key."""

from copy import deepcopy
from typing import Any

from arena.core.errors import InputError


def with_value(data: Any, key: str, value: object, place: object) -> Any:
    """A copy of `data` with one value replaced. Copying keeps a YAML alias from changing in two places."""
    try:
        return _with(data, key.split("."), deepcopy(value))
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"{place}: cannot set {key}: the scenario has no such place") from error


def _with(node: Any, keys: list[str], value: object) -> Any:
    if not keys:
        return value
    key, *rest = keys
    if isinstance(node, list):
        copy = list(node)
        copy[int(key)] = _with(copy[int(key)], rest, value)
        return copy
    child = (node or {}).get(key) if isinstance(node, dict | None) else node[key]
    if rest and isinstance(child, str):  # the short form of a dataset or a seat
        child = {"path" if key == "dataset" else "role": child}
    return (node or {}) | {key: _with(child, rest, value)}
