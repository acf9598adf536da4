"""The one function through which every model is called. It meters each attempt and holds the only retry layer."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from time import monotonic

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from tenacity import AsyncRetrying, retry_if_exception_type

from arena.core.calls import Completion, Request
from arena.core.errors import ArenaError, InputError, RunHalted, TrialError
from arena.core.redaction import Redactor
from arena.core.spec import Spec
from arena.models.context import too_long, unless_cut
from arena.models.health import BACKOFF, Health
from arena.models.prefix_cache import FirstCallAlone
from arena.models.prices import Price, charged, estimate_usage
from arena.models.route import Outage, RateLimited, Rejected, Route
from arena.models.spending import Spending
from arena.models.throttle import Throttle


class CallSettings(Spec):
    """How calls are made. None of these settings changes a call's key."""

    concurrency: PositiveInt = Field(16, description="Calls in flight at once.")
    timeout: PositiveFloat = Field(180, description="Seconds that one attempt may take.")
    retries: NonNegativeInt = Field(9, description="Further attempts after an outage.")
    requests_per_minute: PositiveFloat | None = Field(None, description="A limit for each endpoint.")
    tokens_per_minute: PositiveFloat | None = Field(None, description="A limit for each endpoint.")
    prices: dict[str, Price] = Field({}, description="Dollars per million tokens, by model.")
    contexts: dict[str, PositiveInt] = Field({}, description="Context sizes in tokens, by model.")


class Client:
    def __init__(self, routes: Mapping[str, Route], settings: CallSettings, spending: Spending) -> None:
        self.spending = spending
        self._routes = routes
        self._settings = settings
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._documents = FirstCallAlone()
        self._redact = Redactor(route.base_url for route in routes.values() if route.base_url)
        self._health = {name: Health(settings.retries, partial(self._explain, name)) for name in routes}
        limits = settings.concurrency, settings.requests_per_minute, settings.tokens_per_minute
        shared = {route.endpoint: Throttle(*limits) for route in routes.values()}
        self._throttles = {name: shared[route.endpoint] for name, route in routes.items()}
        self._halted = asyncio.Event()
        self._reason: ArenaError = RunHalted("the run was stopped")

    async def create(self, request: Request, seed: int) -> Completion:
        health = self._health[request.model]
        attempt = partial(self._attempt, self._routes[request.model], request, seed)
        try:
            async with self._documents.queue(request):
                try:
                    return await attempt()  # outside tenacity, whose bookkeeping few calls need
                except Outage:
                    if not health.worth_retrying(1):
                        raise
                return await AsyncRetrying(
                    retry=retry_if_exception_type(Outage),
                    stop=lambda state: not health.worth_retrying(1 + state.attempt_number),
                    wait=BACKOFF,
                    sleep=self._sleep,
                    reraise=True,
                )(attempt)
        except (Outage, Rejected) as failure:
            health.lost(str(failure))
            raise TrialError(self._explain(request.model, failure)) from None

    def halt(self, reason: ArenaError | None = None) -> None:
        """Start no further attempt. Calls that are waiting raise `reason`."""
        if not self._halted.is_set():
            self._reason = reason or self._reason
            self._halted.set()
            for throttle in self._throttles.values():
                throttle.wake()

    async def close(self) -> None:
        for route in self._routes.values():
            await route.close()

    async def _attempt(self, route: Route, request: Request, seed: int) -> Completion:
        self._check(request)
        context, own_price = self._settings.contexts.get(request.model), self._settings.prices.get(request.model)
        if overflow := too_long(request, context):
            return overflow
        price = own_price or route.price
        slot = self._slots if route.remote else nullcontext()
        async with route.queue(request), slot, self.spending.reserve(request, price):
            completion, seconds = await (self._throttled if route.remote else self._send)(route, request, seed)
            usage = charged(completion.usage, price if completion.usage.cost_usd is None else own_price)
            self.spending.add(request, usage)
        if (content := completion.content) is not None:
            content = self._redact.reply(content, request.messages) if usage.calls else self._redact.error(content)
        completion = replace(completion, content=content, usage=usage, seconds=round(seconds, 3))
        return unless_cut(completion, request, context)

    async def _throttled(self, route: Route, request: Request, seed: int) -> tuple[Completion, float]:
        """A 429 is waited out here, so that it uses up none of the retries that are meant for outages."""
        throttle, tokens = self._throttles[request.model], 0
        if self._settings.tokens_per_minute:
            tokens = (estimate_usage(request, "").input_tokens or 0) + request.sampling["max_tokens"]
        while True:
            self._check(request)
            if not throttle.admit(tokens):
                await throttle.wait()
                continue
            started, used = monotonic(), 0
            try:
                completion, seconds = await self._send(route, request, seed)
                used = completion.usage.tokens or 0
                throttle.recover()
                return completion, seconds
            except RateLimited as limit:
                if not throttle.back_off(request.model, started, limit.retry_after):
                    wait = f" for {limit.retry_after:,.0f} s more" if limit.retry_after else ""
                    self._health[request.model].down = f"it stays rate-limited{wait}. {limit}"
            finally:
                throttle.release(tokens - used)

    async def _send(self, route: Route, request: Request, seed: int) -> tuple[Completion, float]:
        self._check(request)
        health = self._health[request.model]
        try:
            route.start()
            started = monotonic()
            async with asyncio.timeout(self._settings.timeout if route.remote else None):
                completion = await route.complete(request, seed)
        except TimeoutError:
            self.spending.abandon(request, self._settings.prices.get(request.model) or route.price)
            health.failed(cause := f"no reply within {self._settings.timeout:g} s. If it is slow, raise `timeout`")
            raise Outage(cause) from None
        except Outage as outage:
            health.failed(str(outage))
            raise
        except InputError as error:
            self.halt(InputError(self._explain(request.model, error)))
            raise copy(self._reason) from None
        health.replied()
        return completion, monotonic() - started

    def _check(self, request: Request) -> None:
        if self._halted.is_set():
            raise copy(self._reason) from None
        if cause := self._health[request.model].down:
            raise TrialError(self._explain(request.model, cause)) from None

    def _explain(self, model: str, cause: object) -> str:
        return f"{model}: {self._redact.error(str(cause).removeprefix(f'{model}: '))}"

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._halted.wait()
