"""The one function through which every model is called. It meters each attempt and holds the only retry layer."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from time import perf_counter

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from arena.core.calls import Completion, Request
from arena.core.errors import RunHalted, TrialError
from arena.core.spec import Spec
from arena.models.prefix_cache import FirstCallAlone
from arena.models.prices import Price, charged
from arena.models.route import Outage, Route
from arena.models.spending import Spending


class CallSettings(Spec):
    """How calls are made. None of these settings changes a call's key."""

    concurrency: PositiveInt = Field(16, description="Calls in flight at once.")
    timeout: PositiveFloat = Field(180, description="Seconds that one attempt may take.")
    retries: NonNegativeInt = Field(5, description="Further attempts after an outage.")
    prices: dict[str, Price] = Field({}, description="Dollars per million tokens, by model.")


class Client:
    def __init__(self, routes: Mapping[str, Route], settings: CallSettings, spending: Spending) -> None:
        self.spending = spending
        self._routes = routes
        self._settings = settings
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._documents = FirstCallAlone()
        self._halted = False

    async def create(self, request: Request, seed: int) -> Completion:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Outage),
            stop=stop_after_attempt(self._settings.retries + 1),
            wait=wait_random_exponential(multiplier=0.5, max=30),
            reraise=True,
        )
        try:
            async with self._documents.queue(request):
                return await retrying(self._attempt, self._routes[request.model], request, seed)
        except Outage as outage:
            raise TrialError(f"{request.model}: {outage}") from outage

    def halt(self) -> None:
        """Start no further attempt."""
        self._halted = True

    async def close(self) -> None:
        for route in self._routes.values():
            await route.close()

    async def _attempt(self, route: Route, request: Request, seed: int) -> Completion:
        own_price = self._settings.prices.get(request.model)
        price = own_price or route.price
        slot = self._slots if route.remote else nullcontext()
        async with route.queue(request), slot, self.spending.reserve(request, price):
            if self._halted:
                raise RunHalted("the run was stopped")
            route.start()
            started = perf_counter()
            try:
                async with asyncio.timeout(self._settings.timeout if route.remote else None):
                    completion = await route.complete(request, seed)
            except TimeoutError as error:
                raise Outage(f"no reply within {self._settings.timeout:g} s") from error
            usage = charged(completion.usage, price if completion.usage.cost_usd is None else own_price)
            self.spending.add(request, usage)
            return replace(completion, usage=usage, seconds=round(perf_counter() - started, 3))
