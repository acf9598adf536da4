"""Count what a run folder has bought, and hold it under the run's caps."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic_core import to_json

from arena.core.calls import Request
from arena.core.errors import RunHalted
from arena.core.text import amount, dollars
from arena.core.usage import FREE, Usage, total
from arena.models.prices import Price, charged, prompt_bytes


class Spending:
    """A call may start only when its worst case fits under the caps, beside those of all calls in flight."""

    def __init__(self, billed: Usage = FREE, max_cost: float | None = None, max_tokens: int | None = None) -> None:
        self.billed = billed
        self._max_cost = max_cost
        self._max_tokens = max_tokens
        self._held: list[Usage] = []
        self._settled = asyncio.Event()
        self._tokens_per_byte = 1 / 3  # raised when a model's own count shows more

    @asynccontextmanager
    async def reserve(self, request: Request, price: Price | None) -> AsyncIterator[None]:
        if self._max_cost is None and self._max_tokens is None:
            yield
            return
        while cap := self._cap_passed(worst := self._worst_case(request, price)):
            if not self._held:
                raise RunHalted(f"the next call could pass {cap}")
            self._settled.clear()
            await self._settled.wait()
        self._held.append(worst)
        try:
            yield
        finally:
            self._held.remove(worst)
            self._settled.set()

    def add(self, request: Request, usage: Usage) -> None:
        self.billed += usage
        self._tokens_per_byte = max(self._tokens_per_byte, (usage.input_tokens or 0) / prompt_bytes(request))

    def _worst_case(self, request: Request, price: Price | None) -> Usage:
        size = prompt_bytes(request) + len(to_json(request.schema))  # providers bill the schema as input
        return charged(Usage(1, int(size * self._tokens_per_byte), request.sampling["max_tokens"]), price)

    def _cap_passed(self, worst: Usage) -> str | None:
        bound = total([self.billed, *self._held, worst])
        if self._max_tokens is not None and (bound.tokens is None or bound.tokens > self._max_tokens):
            return f"--max-tokens {self._max_tokens} ({amount(self.billed.tokens)} billed so far)"
        if self._max_cost is not None and (bound.cost_usd is None or bound.cost_usd > self._max_cost):
            return f"--max-cost {self._max_cost:g} ({dollars(self.billed.cost_usd)} billed so far)"
        return None
