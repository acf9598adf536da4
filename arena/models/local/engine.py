"""`local:`: llama.cpp's server, started in this process on the first call that needs it."""

import os
import secrets
from contextlib import AbstractAsyncContextManager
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


class Embedded(Server):
    price = NO_CHARGE
    remote = False

    def __init__(self, name: str) -> None:
        super().__init__(name, base_url=None, key=secrets.token_urlsafe())
        self._weights = Weights(name)
        self._order = NearestFirst()
        self._engine: Any = None

    def check(self) -> None:
        """`identify` finds a wrong name."""

    def identify(self, pinned: str | None) -> str:
        return self._weights.identify(pinned)

    def queue(self, request: Request) -> AbstractAsyncContextManager[object]:
        return self._order.queue(request)

    def start(self) -> None:
        if self._engine is None:
            self._engine = _start_engine(self._weights.fetch(), str(self.key), self.name)
            self.base_url = f"{self._engine.listening_address}/v1"

    async def complete(self, request: Request, seed: int) -> Completion:
        body = {"messages": request.messages, "grammar": grammar(request.schema), "seed": seed, **request.sampling}
        return await self.post(body, request)

    async def close(self) -> None:
        await super().close()
        self._engine = None


def context_tokens() -> int:
    return int(os.environ.get("ARENA_CONTEXT", CONTEXT_TOKENS))


def _start_engine(weights: Path, key: str, name: str) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.n_ctx = context_tokens()
    # On a CPU, four slots decode only a third faster than one, for four times the cache memory.
    params.n_parallel = 1
    params.cache_ram_mib = 2048
    if threads := int(os.environ.get("ARENA_THREADS", 0)):
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    if all(device["name"] == "CPU" for device in xllamacpp.get_device_info()):
        # An 8-bit cache decodes faster there, in half the memory.
        params.cache_type_k = params.cache_type_v = xllamacpp.ggml_type.GGML_TYPE_Q8_0
    params.api_keys = [key]  # the port is open to every user of this machine
    params.ui = False
    params.warmup = False
    params.verbosity = 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise InputError(f"{name}: llama.cpp cannot load {weights}: {error}") from error
