"""Have instructor hold a reply to its type, and re-ask a bounded number of times.

instructor's own loop would wrap our errors, overwrite usage and grow the prompt with each re-ask,
so this module drives its parser and its re-ask prompt one attempt at a time.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import instructor
from pydantic import ValidationError

from arena.core.calls import Completion, Request
from arena.core.replies import Reply
from arena.core.task import Task
from arena.models.parsing import extract_json, without_reasoning

MODE = instructor.Mode.JSON_SCHEMA
ECHO_CHARS = 2000  # of an invalid reply, in the re-ask


@dataclass(frozen=True, slots=True)
class Outcome:
    attempts: list[Completion]
    reply: Reply | None = None
    invalid: str | None = None  # a cause, then any detail after a colon


async def enforce(
    create: Callable[[int, Request], Awaitable[Completion]], first: Request, kind: type[Reply], task: Task, reasks: int
) -> Outcome:
    request, attempts = first, []
    for attempt in range(reasks + 1):
        attempts.append(completion := await create(attempt, request))
        if completion.finish in ("refusal", "context_overflow"):
            return Outcome(attempts, invalid=f"{completion.finish}: {(completion.content or 'no reason given')[:300]}")
        if completion.finish == "length":
            limit = request.sampling["max_tokens"]
            invalid = f"cut_off: the reply passed {limit} tokens"
            request = replace(request, sampling=request.sampling | {"max_tokens": 2 * limit})
            continue
        try:
            response = _response(extract_json(completion.content))
            return Outcome(attempts, _enforced(kind).from_response(response, {"task": task}, strict=False, mode=MODE))
        except ValueError as error:
            fault = _describe(error)
            invalid = f"malformed: {fault}"
            request = replace(request, messages=_reask(first.messages, completion.content, fault))
    return Outcome(attempts, invalid=invalid)


@cache
def _enforced(kind: type[Reply]) -> Any:
    return instructor.response_schema(kind)


def _response(content: str) -> Any:
    message = SimpleNamespace(role="assistant", content=content, refusal=None, tool_calls=None)
    return SimpleNamespace(choices=[SimpleNamespace(message=message, finish_reason="stop")])


def _describe(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    faults = (
        f"{'.'.join(map(str, e['loc'])) or 'reply'}: {e['msg'].removeprefix('Value error, ')}" for e in error.errors()
    )
    return "; ".join(faults)[:500]


def _reask(messages: list[dict[str, str]], content: str | None, fault: str) -> list[dict[str, str]]:
    from instructor.processing.response import handle_reask_kwargs

    echo = without_reasoning(content)[:ECHO_CHARS] or "(no reply)"
    return handle_reask_kwargs({"messages": list(messages)}, MODE, _response(echo), ValueError(fault))["messages"]
