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
from arena.models.local.weights import Weights
from arena.models.prefix_cache import NearestFirst
from arena.models.prices import NO_CHARGE
from arena.models.server import Server

CONTEXT_TOKENS = 8192
_SLOT = ContextVar("slot", default=0)


class Embedded(Server):
    price = NO_CHARGE
    remote = False

    def __init__(self, name: str) -> None:
        super().__init__(name, base_url=None, key=secrets.token_urlsafe())
        self._weights = Weights(name)
        self._order = NearestFirst(_slots())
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


def context_tokens() -> int:
    return _setting("ARENA_CONTEXT", CONTEXT_TOKENS)


def threads() -> int:
    """0 leaves the choice to llama.cpp."""
    return _setting("ARENA_THREADS", 0)


def _slots() -> int:
    # Each slot takes the memory of a whole context, and on two cores four of them write only half as fast again.
    return _setting("ARENA_SLOTS", 1)


def _setting(name: str, default: int) -> int:
    if not (text := os.environ.get(name, "").strip()):
        return default
    if not text.isdecimal() or int(text) < min(default, 1):
        raise InputError(f"{name}: {text!r} is not a whole number above 0. Correct it, or unset it.")
    return int(text)


def _start_engine(weights: Path, key: str, name: str) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.n_parallel = _slots()
    params.n_ctx = context_tokens() * _slots()
    params.kv_unified_per_slot = context_tokens()
    params.kv_unified = True  # so that one batch holds the tokens of every slot
    params.cache_idle_slots = False  # or a slot would lose its document whenever another started a call
    params.cache_ram_mib = 2048
    if threads():
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads()
    params.api_keys = [key]  # the port is open to every user of this machine
    params.ui = False
    params.warmup = False
    params.verbosity = 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise InputError(f"{name}: llama.cpp cannot load {weights}: {error}") from error
