"""The call journal: every attempt, committed on arrival, in SQLite."""

import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from arena.core.calls import Completion, Request, digest
from arena.core.usage import Usage

_TABLES = """
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS texts (hash TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS calls (
    key TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    model TEXT NOT NULL,
    bought INTEGER NOT NULL,
    completion TEXT NOT NULL,
    prefix TEXT NOT NULL,
    schema TEXT NOT NULL,
    request TEXT NOT NULL,
    PRIMARY KEY (key, attempt)
);
"""
COMPLETION = TypeAdapter(Completion)


class Journal:
    """Attempts by key. Material and reply schemas are stored once, in `texts`."""

    def __init__(self, path: Path | None = None, *, writable: bool = True) -> None:
        """Without a path, the journal lives in memory."""
        address = f"{path.absolute().as_uri()}?mode={'rwc' if writable else 'ro'}" if path else ":memory:"
        self._db = sqlite3.connect(address, uri=True, isolation_level=None)
        self._db.execute("PRAGMA trusted_schema = OFF")
        self._store = lru_cache(maxsize=256)(self._store_text)
        if writable:
            self._db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_TABLES}")

    def get(self, key: str, attempt: int) -> Completion | None:
        row = self._db.execute("SELECT completion FROM calls WHERE key = ? AND attempt = ?", (key, attempt)).fetchone()
        return COMPLETION.validate_json(row[0]) if row else None

    def put(self, key: str, attempt: int, request: Request, completion: Completion, *, bought: bool) -> None:
        """Commit one attempt. `bought` is false for a call that was taken from another run."""
        messages = [
            {"role": m["role"], "after_prefix": m["content"].removeprefix(request.prefix)}
            if request.prefix and m["content"].startswith(request.prefix)
            else m
            for m in request.messages
        ]
        self._db.execute(
            "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                key,
                attempt,
                request.model,
                bought,
                COMPLETION.dump_json(completion).decode(),
                self._store(request.prefix),
                self._store(to_json(request.schema).decode()),
                to_json({"messages": messages, "sampling": request.sampling}).decode(),
            ),
        )

    def attempts(self, key: str) -> list[tuple[Request, Completion]]:
        """What was asked and answered under one key, in order."""
        rows = self._db.execute(
            "SELECT model, p.text, s.text, request, completion FROM calls "
            "JOIN texts p ON p.hash = prefix JOIN texts s ON s.hash = schema WHERE key = ? ORDER BY attempt",
            (key,),
        )
        return [(_request(*row[:4]), COMPLETION.validate_json(row[4])) for row in rows]

    def completions(self) -> Iterator[tuple[str, int, Completion]]:
        """Every attempt, sorted by key."""
        for key, attempt, text in self._db.execute("SELECT key, attempt, completion FROM calls ORDER BY key, attempt"):
            yield key, attempt, COMPLETION.validate_json(text)

    def purchases(self) -> Iterator[tuple[str, Usage]]:
        """The model and usage of every attempt that was bought into this journal."""
        for model, text in self._db.execute("SELECT model, completion FROM calls WHERE bought"):
            yield model, COMPLETION.validate_json(text).usage

    def recall(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
        return from_json(row[0]) if row else None

    def remember(self, name: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (name, to_json(value).decode()))

    def close(self) -> None:
        self._db.close()

    def _store_text(self, text: str) -> str:
        self._db.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", (name := digest(text), text))
        return name


def _request(model: str, prefix: str, schema: str, stored: str) -> Request:
    request = from_json(stored)
    messages = [
        {"role": m["role"], "content": prefix + m["after_prefix"]} if "after_prefix" in m else m
        for m in request["messages"]
    ]
    return Request(model, messages, from_json(schema), request["sampling"], prefix)
