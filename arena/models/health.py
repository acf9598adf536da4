"""Tell a model that is down from one that fails now and then, or on one prompt."""

from collections.abc import Callable
from time import monotonic

from tenacity import wait_exponential, wait_random

from arena.models.route import notify

LONGEST_BACKOFF = 4  # seconds
BACKOFF = wait_exponential(multiplier=0.25, max=LONGEST_BACKOFF) + wait_random(0, 0.1)
MOST_LOST = 100
NOTICED = 6  # failures in a row, after which the user is told why nothing moves


class Health:
    """What has gone wrong since a model last replied."""

    def __init__(self, retries: int, describe: Callable[[str], str]) -> None:
        self.down: str | None = None  # why no more calls are tried
        self._retries = retries
        self._describe = describe
        self.replied()

    def replied(self) -> None:
        self._failures = self._lost = 0
        self._since = 0.0

    def failed(self, cause: str) -> None:
        """One attempt met an outage. Attempts that each hang until their deadline are few, so time counts too."""
        self._failures += 1
        if self._failures == NOTICED:
            notify(f"Retrying {self._describe(cause)}")
        self._since = self._since or monotonic()
        if self._failures > self._retries and monotonic() - self._since > LONGEST_BACKOFF * max(self._retries + 1, 10):
            self.down = cause

    def lost(self, cause: str) -> None:
        """One call was given up."""
        self._lost += 1
        if self._lost >= MOST_LOST:
            self.down = cause

    def worth_retrying(self, attempts: int) -> bool:
        """Once a call has waited out an outage in vain, others get one try, which shows if its prompt was to blame."""
        return attempts <= self._retries and not (self._lost and self._failures > self._retries)
