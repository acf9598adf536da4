"""Get each call at most once: from the journal, from a call in flight, from a recording, or by buying it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from arena.core.calls import Completion, Request
from arena.core.errors import InputError
from arena.store.journal import DiskError, Journal
from arena.store.recording import Recording

Buy = Callable[[], Awaitable[Completion]]


class NotRecorded(InputError):
    """A replay needs a call that its recording lacks."""


class Exchange:
    def __init__(
        self,
        journal: Journal,
        recordings: Sequence[Recording | Journal] = (),
        *,
        replay: bool = False,
        on_disk_error: Callable[[DiskError], None] = lambda error: None,
    ) -> None:
        """`on_disk_error` must stop further buying, and may make room for the calls that are paid for."""
        self.bought = 0
        self.reused = 0
        self._journal = journal
        self._recordings = recordings
        self._replay = replay
        self._on_disk_error = on_disk_error
        self._in_flight: dict[tuple[str, int], asyncio.Task[Completion]] = {}

    async def fetch(self, key: str, attempt: int, request: Request, buy: Buy) -> Completion:
        if completion := self._journal.get(key, attempt):
            return completion
        for recording in self._recordings:
            # No key holds the size of the context, which may have been raised since.
            if (completion := recording.get(key, attempt)) and (
                self._replay or completion.finish != "context_overflow"
            ):
                self._journal.put(key, attempt, request, completion, bought=False)
                self.reused += 1
                return completion
        if self._replay:
            raise NotRecorded
        if (key, attempt) not in self._in_flight:
            self._in_flight[key, attempt] = asyncio.create_task(self._purchase(key, attempt, request, buy))
        # A purchase outlives a cancelled trial, so that what was paid for is still committed.
        return await asyncio.shield(self._in_flight[key, attempt])

    async def settle(self, patience: float | None) -> None:
        """Wait for the calls in flight, and abandon those that take longer than `patience` seconds."""
        if purchases := list(self._in_flight.values()):
            try:
                await asyncio.wait(purchases, timeout=patience)
            finally:
                for purchase in purchases:
                    purchase.cancel()
                await asyncio.gather(*purchases, return_exceptions=True)

    async def _purchase(self, key: str, attempt: int, request: Request, buy: Buy) -> Completion:
        try:
            completion = await buy()
            try:
                self._journal.put(key, attempt, request, completion, bought=True)
            except DiskError as error:
                self._on_disk_error(error)
                self._journal.put(key, attempt, request, completion, bought=True)
                raise
            self.bought += 1
            return completion
        finally:
            del self._in_flight[key, attempt]
