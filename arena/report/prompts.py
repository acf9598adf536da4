"""Copy prompts from a journal in bulk. They stay in their stored form, since parsing them would be most of the work."""

from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic_core import to_json

from arena.store.journal import Journal


class Prompts(Journal):
    def __init__(self, path: Path) -> None:
        super().__init__(path, writable=False)
        self._kept: dict[str, int] = {}

    def copy(self, keys: Iterable[str], keep: Callable[[str], int]) -> bytes:
        """A JSON list of [key, prefix, schema, request, completion]. `keep` stores a shared text and numbers it."""
        rows = self._rows(
            "SELECT key, prefix, schema, request, completion FROM calls "
            "WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key, attempt",
            (to_json(list(keys)).decode(),),
        )
        attempts = (
            f'["{key}",{self._text(prefix, keep)},{self._text(schema, keep)},{request},{completion}]'
            for key, prefix, schema, request, completion in rows
        )
        return f"[{','.join(attempts)}]".encode()

    def _text(self, name: str, keep: Callable[[str], int]) -> int:
        if name not in self._kept:
            self._kept[name] = keep(
                "".join(text for (text,) in self._rows("SELECT text FROM texts WHERE hash = ?", (name,)))
            )
        return self._kept[name]
