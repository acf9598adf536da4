"""Write a request in OpenAI's chat format, leaving out what its model has rejected."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from arena.core.calls import Completion, Request
from arena.core.text import literal
from arena.models.route import Rejected, notify

Body = dict[str, Any]

# Each parameter's name in a rejection, and what to send in its place, in order. None leaves it out.
_FALLBACKS: dict[str, tuple[str, list[str | None]]] = {
    "temperature": (r"temperature", [None]),
    "top_p": (r"top_?p\b", [None]),
    "max_tokens": (r"max_completion_tokens\W+instead", ["max_completion_tokens"]),
    "response_format": (r"(response|output)[_ ]?format|schema|json.(object|mode)|structured", ["json_object", None]),
}
_ONE_SCHEMA = re.compile(r"invalid schema|too (complex|many)", re.I)


class Adapter:
    """Each call adapts by itself, so calls in flight cannot use up each other's fallbacks.

    A change is kept for later calls only once it has worked, since an error may merely quote a parameter's name.
    """

    def __init__(self, name: str, post: Callable[[Body, Request], Awaitable[Completion]]) -> None:
        self._name = name
        self._post = post
        self._learnt: dict[tuple[object, object], dict[str, Any]] = {}
        self._told: set[tuple[str, str | None]] = set()

    async def send(self, request: Request) -> Completion:
        sampling = request.sampling.get("temperature"), request.sampling.get("top_p")
        adapted, general = self._learnt.get(sampling, {}), True
        while True:
            body = _chat_body(request, adapted)
            try:
                completion = await self._post(body, request)
            except Rejected as rejection:
                if not (change := _fallback(str(rejection), body, adapted)):
                    raise
                adapted, general = adapted | change, general and not _ONE_SCHEMA.search(str(rejection))
            else:
                break
        if not adapted:
            return completion
        if general and completion.usage.calls:
            self._learnt[sampling] = adapted
        for name, instead in adapted.items() - self._told:
            self._told.add((name, instead))
            notify(f"{self._name} rejected {name}, so {f'{instead} is sent' if instead else 'it is left out'}.")
        return replace(completion, adapted=adapted)


def _chat_body(request: Request, adapted: dict[str, Any]) -> Body:
    schema = {"name": request.schema["title"], "schema": request.schema, "strict": True}
    body = {"messages": request.messages, "response_format": {"type": "json_schema", "json_schema": schema}}
    body |= request.sampling
    for name, instead in adapted.items():
        value = body.pop(name)
        if name == "response_format":
            *earlier, last = request.messages
            shown = f"\nThe reply's JSON Schema: {literal(request.schema)}"
            body["messages"] = [*earlier, last | {"content": last["content"] + shown}]
            body |= {name: {"type": instead}} if instead else {}
        elif instead:
            body[instead] = value
    return body


def _fallback(rejection: str, body: Body, adapted: dict[str, Any]) -> dict[str, Any]:
    """The next thing to try for the parameter that the rejection names first."""
    named = {
        found.start(): name
        for name, (pattern, _) in _FALLBACKS.items()
        if name in body and (found := re.search(pattern, rejection, re.I))
    }
    if not named:
        return {}
    name = named[min(named)]
    return {name: _FALLBACKS[name][1][name in adapted]}
