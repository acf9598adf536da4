"""An OpenAI-compatible model server on loopback. It has a process of its own, so its CPU is charged to nobody."""

import asyncio
import json
import multiprocessing
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

CHARS_PER_TOKEN = 4
Model = Callable[[str, dict[str, Any] | None], str]  # from a prompt and any reply schema to the reply


@dataclass(frozen=True)
class Server:
    url: str
    counter: Any

    def take_calls(self) -> int:
        """The calls answered since this was last asked."""
        calls, self.counter.value = self.counter.value, 0
        return calls


@contextmanager
def serve(model: Model, delay: float = 0) -> Iterator[Server]:
    context = multiprocessing.get_context("spawn")
    counter, ready = context.RawValue("q"), context.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = context.Process(target=_serve, args=(listener, model, delay, counter, ready), daemon=True)
        process.start()
        try:
            assert ready.wait(60), "the server did not start"
            yield Server(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", counter)
        finally:
            process.kill()
            process.join()


def _serve(listener: socket.socket, model: Model, delay: float, counter: Any, ready: Any) -> None:
    from aiohttp import web

    async def answer(request: web.Request) -> web.Response:
        body = json.loads(await request.read())
        prompt = "".join(str(message["content"]) for message in body["messages"])
        content = model(prompt, (body.get("response_format") or {}).get("json_schema", {}).get("schema"))
        if delay:
            await asyncio.sleep(delay)
        counter.value += 1
        read, written = len(prompt) // CHARS_PER_TOKEN, len(content) // CHARS_PER_TOKEN
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        header = {"id": f"call-{counter.value}", "object": "chat.completion", "created": 1, "model": body["model"]}
        return web.json_response(header | {"choices": [choice], "usage": usage})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, backlog=1024, access_log=None, print=lambda _: ready.set())
