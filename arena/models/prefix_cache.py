"""Order calls so that they find their prefix in the model's cache."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from os.path import commonprefix
from typing import Any

from arena.core.calls import Request

CACHEABLE_CHARS = 4000  # providers cache no prefix under about 1,024 tokens


def is_claude(model: str) -> bool:
    """It caches only what is marked, and apart for each reply schema. Other providers cache a prefix unasked."""
    return "claude" in model


def mark_prefix(messages: list[dict[str, Any]], prefix: str) -> None:
    """Ask Claude to cache the material, by making it a block of its own with a marker."""
    if len(prefix) >= CACHEABLE_CHARS:
        message = next(message for message in messages if message["content"].startswith(prefix))
        message["content"] = [
            {"type": "text", "text": prefix, "cache_control": {"type": "ephemeral"}},
            {"type": "text", "text": message["content"].removeprefix(prefix)},
        ]


class FirstCallAlone:
    """For providers: a prefix is cached only once a call on it has been answered, so the rest wait for one."""

    def __init__(self) -> None:
        self._primed: dict[tuple[str, int], asyncio.Event] = {}

    @asynccontextmanager
    async def queue(self, request: Request) -> AsyncIterator[None]:
        document = request.model, hash((request.prefix, is_claude(request.model) and str(request.schema)))
        if len(request.prefix) < CACHEABLE_CHARS:
            yield
        elif document in self._primed:
            await self._primed[document].wait()
            yield
        else:
            self._primed[document] = asyncio.Event()
            try:
                yield
            finally:
                self._primed[document].set()


class NearestFirst:
    """For an engine that caches its last prompt: one call at a time, the one most like the last."""

    # A reply's follow-up is usually the nearest prompt of all, so it is given a moment to arrive.
    PAUSE_SECONDS = 0.01

    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[None], str] = {}
        self._busy = False

    @asynccontextmanager
    async def queue(self, request: Request) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        prompt = "".join(message["content"] for message in request.messages)
        if self._busy:
            self._waiting[admitted := loop.create_future()] = prompt
            await admitted
        self._busy = True
        try:
            yield
        finally:
            loop.call_later(self.PAUSE_SECONDS, self._admit_nearest, prompt)

    def _admit_nearest(self, last: str) -> None:
        self._waiting = {waiter: prompt for waiter, prompt in self._waiting.items() if not waiter.done()}
        self._busy = bool(self._waiting)
        if self._waiting:
            max(self._waiting, key=lambda waiter: len(commonprefix([last, self._waiting[waiter]]))).set_result(None)
