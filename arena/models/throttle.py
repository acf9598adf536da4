"""Keep to one endpoint's rate limits: those that the user states, and those that a 429 reveals."""

import asyncio
from contextlib import suppress
from time import monotonic

from arena.models.route import notify

LONGEST_PAUSE = 300  # seconds; a longer Retry-After ends the run, to be resumed later
MOST_PAUSES = 20  # with no reply between them
PATIENCE = 65  # seconds of such pauses, which outlasts a limit per minute


class Throttle:
    """All calls share each pause. A pause halves the calls in flight, and each round of replies adds one back."""

    def __init__(self, concurrency: int, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self._most = self._window = float(concurrency)
        self._per_request = 60 / requests_per_minute if requests_per_minute else 0.0
        self._per_token = 60 / tokens_per_minute if tokens_per_minute else 0.0
        self._in_flight = self._pauses = 0
        self._paused_at = self._paused_until = self._next_request = self._next_token = self._waited = 0.0
        self._changed = asyncio.Event()

    def admit(self, tokens: int) -> bool:
        """Take a place if a call of about this many tokens may start now."""
        now = monotonic()
        if self._in_flight + 1 > self._window or now < self._opens():
            return False
        self._in_flight += 1
        self._next_request, self._next_token = now + self._per_request, now + tokens * self._per_token
        return True

    def release(self, unused_tokens: int) -> None:
        self._in_flight -= 1
        self._next_token -= unused_tokens * self._per_token
        self.wake()

    async def wait(self) -> None:
        """Until it is worth asking for a place again."""
        self._changed.clear()
        full = self._in_flight + 1 > self._window
        with suppress(TimeoutError):
            async with asyncio.timeout(None if full else self._opens() - monotonic()):
                await self._changed.wait()

    def wake(self) -> None:
        self._changed.set()

    def recover(self) -> None:
        self._pauses, self._waited = 0, 0.0
        self._window = min(self._most, self._window + 1 / self._window)

    def back_off(self, model: str, started: float, retry_after: float | None) -> bool:
        """Pause, after a 429 to a call that began at `started`. False if waiting is no use."""
        now = monotonic()
        fresh = started >= self._paused_at  # the calls that were already in flight bring no news
        guess = min(0.1 * 2 ** (self._pauses - (not fresh)), 8)
        seconds = guess if retry_after is None else max(retry_after, min(guess / 10, 1))
        if seconds > LONGEST_PAUSE or self._pauses >= MOST_PAUSES or (self._pauses > 2 and self._waited > PATIENCE):
            return False
        if fresh:
            self._paused_at, self._pauses, self._waited = now, self._pauses + 1, self._waited + seconds
            self._window = max(1.0, min(self._window, self._in_flight + 1) / 2)
            if seconds >= 5:
                notify(f"{model} is rate-limited. Waiting {seconds:.0f} s.")
        self._paused_until = max(self._paused_until, now + seconds)
        return True

    def _opens(self) -> float:
        return max(self._paused_until, self._next_request, self._next_token)
