"""Say what has changed since a recording was made."""

from collections.abc import Iterator
from typing import Any

from arena.models.client import CallSettings

_NO_PART_OF_A_CALL = {*CallSettings.model_fields, "base_url", "description", "checklist", "versions", "endpoints"}


def what_changed(recorded: dict[str, Any], current: dict[str, Any]) -> str:
    """Compare two resolved scenarios."""
    changes = list(_changes(recorded, current, ()))
    if not changes:
        return "The scenario is unchanged: that run did not finish, or another version of arena worded the prompt."
    return "Changed since the recording:\n" + "\n".join(f"  {change}" for change in changes[:12])


def _changes(old: Any, new: Any, place: tuple[str, ...]) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new:
            if key not in _NO_PART_OF_A_CALL:
                yield from _changes(old.get(key), new[key], (*place, key))
    elif old != new:
        yield f"{'.'.join(place)}: {'is new' if old is None and isinstance(new, dict) else f'{old!r} -> {new!r}'}"
