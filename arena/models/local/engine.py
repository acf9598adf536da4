"""`local:`: llama.cpp's server, started in this process on the first call that needs it."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from arena.core.calls import Completion, Request
from arena.core.errors import InputError
from arena.models.local.grammar import grammar
from arena.models.local.settings import context_tokens, slots, threads
from arena.models.local.weights import Weights
from arena.models.prefix_cache import NearestFirst
from arena.models.prices import NO_CHARGE
from arena.models.server import Server

_SLOT = ContextVar("slot", default=0)


class Embedded(Server):
    price = NO_CHARGE
    remote = False

    def __init__(self, name: str) -> None:
        super().__init__(name, base_url=None, key=secrets.token_urlsafe())
        self._weights = Weights(name)
        self._order = NearestFirst(slots())
        self._engine: Any = None

    def check(self) -> None:
        """`identify` finds a wrong name."""

    def identify(self, pinned: str | None) -> str:
        return self._weights.identify(pinned)

    @asynccontextmanager
    async def queue(self, request: Request) -> AsyncIterator[None]:
        async with self._order.queue(request) as slot:
            _SLOT.set(slot)
            yield

    def start(self) -> None:
        if self._engine is None:
            self._engine = _start_engine(self._weights.fetch(), str(self.key), self.name)
            self.base_url = f"{self._engine.listening_address}/v1"

    async def complete(self, request: Request, seed: int) -> Completion:
        body = {"messages": request.messages, "grammar": grammar(request.schema), "seed": seed, **request.sampling}
        return await self.post(body | {"id_slot": _SLOT.get()}, request)

    async def close(self) -> None:
        await super().close()
        self._engine = None


def _start_engine(weights: Path, key: str, name: str) -> Any:
    import loky
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.n_parallel = slots()
    params.n_ctx = context_tokens() * slots()
    params.kv_unified_per_slot = context_tokens()
    params.kv_unified = True  # so that one batch holds the tokens of every slot
    params.cache_idle_slots = False  # or a slot would lose its document whenever another started a call
    params.cache_ram_mib = 2048
    # llama.cpp counts the host's cores, and crawls in a container that may use fewer.
    allowed = loky.cpu_count()
    if count := threads() or (allowed if allowed < (os.cpu_count() or 1) else 0):
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = count
    params.api_keys = [key]  # the port is open to every user of this machine
    params.ui = False
    params.warmup = False
    params.verbosity = 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise InputError(f"{name}: llama.cpp cannot load {weights}: {error}") from error
