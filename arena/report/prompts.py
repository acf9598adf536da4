"""Copy prompts from a journal in bulk. They stay in their stored form, since parsing them would be most of the work."""

import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic_core import to_json


class Prompts:
    def __init__(self, journal: Path) -> None:
        self._db = sqlite3.connect(f"{journal.absolute().as_uri()}?mode=ro", uri=True)
        self._db.execute("PRAGMA trusted_schema = OFF")
        self._kept: dict[str, int] = {}

    def attempts(self, keys: Iterable[str], keep: Callable[[str], int]) -> bytes:
        """A JSON list of [key, prefix, schema, request, completion]. `keep` stores a shared text and numbers it."""
        rows = self._db.execute(
            "SELECT key, prefix, schema, request, completion FROM calls "
            "WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key, attempt",
            (to_json(list(keys)).decode(),),
        )
        attempts = (
            f'["{key}",{self._text(prefix, keep)},{self._text(schema, keep)},{request},{completion}]'
            for key, prefix, schema, request, completion in rows
        )
        return f"[{','.join(attempts)}]".encode()

    def close(self) -> None:
        self._db.close()

    def _text(self, name: str, keep: Callable[[str], int]) -> int:
        if name not in self._kept:
            self._kept[name] = keep(self._db.execute("SELECT text FROM texts WHERE hash = ?", (name,)).fetchone()[0])
        return self._kept[name]
