"""What every route to a model provides, and the ways in which one attempt can fail."""

import sys
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, nullcontext

from tqdm import tqdm

from arena.core.calls import Completion, Request
from arena.core.text import printable
from arena.models.prices import Price


class Outage(Exception):
    """A failure that a later attempt may not meet."""


class RateLimited(Exception):
    """The endpoint wants fewer calls."""

    def __init__(self, cause: str, retry_after: float | None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Rejected(Exception):
    """This request will not be served as it is, though others may be."""


class Route(ABC):
    """One model. A route makes single attempts: metering, retries and deadlines are the client's."""

    price: Price | None = None
    remote = True  # reached over a network, so that concurrency limits and deadlines apply
    base_url: str | None = None

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def endpoint(self) -> str:
        """Equal for models that share a rate limit."""
        return self.base_url or self.name.partition("/")[0]

    def check(self) -> None:  # noqa: B027
        """Raise InputError if no call could work. Buys nothing."""

    def identify(self, pinned: str | None) -> str:
        """The model's name in call keys. `pinned` is the identity that an earlier run recorded."""
        return self.name

    def queue(self, request: Request) -> AbstractAsyncContextManager[object]:
        """Hold a request until it is its turn."""
        return nullcontext()

    def start(self) -> None:  # noqa: B027
        """Get ready for a call. It is timed apart from the call, and never happens if none is needed."""

    @abstractmethod
    async def complete(self, request: Request, seed: int) -> Completion:
        """Make one attempt. Raises one of this module's failures, or InputError if no call can work."""

    async def close(self) -> None:  # noqa: B027
        """Release connections and memory."""


def notify(message: str) -> None:
    """Tell the user, without breaking a progress bar."""
    tqdm.write(printable(message), file=sys.stderr)
