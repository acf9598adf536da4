"""Count what a run folder has bought, and hold it under the run's caps."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from pydantic_core import to_json

from arena.core.calls import Request
from arena.core.errors import RunHalted
from arena.core.text import amount, dollars
from arena.core.usage import FREE, Usage
from arena.models.prices import Price, charged, prompt_bytes


class Spending:
    """A call may start only when its worst case fits under the caps, beside those of all calls in flight."""

    def __init__(self, billed: Usage = FREE, max_cost: float | None = None, max_tokens: int | None = None) -> None:
        self.billed = billed
        self._max_cost = max_cost
        self._max_tokens = max_tokens
        self._capped = max_cost is not None or max_tokens is not None
        self._held: list[Usage] = []  # the worst cases of the calls in flight
        self._abandoned = FREE
        self._settled = asyncio.Event()
        # Both are raised when a model's own count shows more.
        self._tokens_per_byte = 1 / 3
        self._longest_reply = 0

    def reserve(self, request: Request, price: Price | None) -> AbstractAsyncContextManager[None]:
        return self._reserve(request, price) if self._capped else nullcontext()

    def add(self, request: Request, usage: Usage) -> None:
        self.billed += usage
        if self._capped:
            self._tokens_per_byte = max(self._tokens_per_byte, (usage.input_tokens or 0) / _size(request))
            if (usage.output_tokens or 0) > request.sampling["max_tokens"]:
                self._longest_reply = max(self._longest_reply, usage.output_tokens or 0)

    def abandon(self, request: Request, price: Price | None) -> None:
        """A provider may bill a call that passed its deadline, so the caps allow for it."""
        self._abandoned += self._worst_case(request, price, self._tokens_per_byte)

    @asynccontextmanager
    async def _reserve(self, request: Request, price: Price | None) -> AsyncIterator[None]:
        # Calls run together only if they would fit at a token for every byte. Nearer the cap, they run one by one.
        while self._cap_passed(worst := self._worst_case(request, price, max(1, self._tokens_per_byte))):
            if not self._held:
                if cap := self._cap_passed(self._worst_case(request, price, self._tokens_per_byte)):
                    raise RunHalted(f"the next call could pass {cap}")
                break
            self._settled.clear()
            await self._settled.wait()
        self._held.append(worst)
        try:
            yield
        finally:
            self._held.remove(worst)
            self._settled.set()

    def _worst_case(self, request: Request, price: Price | None, tokens_per_byte: float) -> Usage:
        reply = max(request.sampling["max_tokens"], self._longest_reply)
        return charged(Usage(1, int(_size(request) * tokens_per_byte), reply), price)

    def _cap_passed(self, worst: Usage) -> str | None:
        bound = [self.billed, self._abandoned, *self._held, worst]
        if _over(self._max_tokens, (usage.tokens for usage in bound)):
            return f"--max-tokens {self._max_tokens} ({amount(self.billed.tokens)} billed so far)"
        if _over(self._max_cost, (usage.cost_usd for usage in bound)):
            return f"--max-cost {self._max_cost:g} ({dollars(self.billed.cost_usd)} billed so far)"
        return None


def _over(cap: float | None, parts: Iterable[float | None]) -> bool:
    return cap is not None and sum(math.inf if part is None else part for part in parts) > cap


def _size(request: Request) -> int:
    return prompt_bytes(request) + len(to_json(request.schema))  # providers bill the schema as input
