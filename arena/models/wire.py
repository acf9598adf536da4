"""OpenAI's chat format, which every route speaks: the request, the response and the errors."""

import re
from typing import Any

from arena.core.calls import Completion, Request
from arena.core.errors import InputError
from arena.core.usage import FREE, Usage
from arena.models.prices import estimate_usage
from arena.models.route import Outage

_OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt is too long|exceeds the maximum number of tokens", re.I)


def chat_body(model: str, request: Request) -> dict[str, Any]:
    schema = {"name": request.schema["title"], "schema": request.schema, "strict": True}
    return {
        "model": model,
        "messages": request.messages,
        "response_format": {"type": "json_schema", "json_schema": schema},
        **request.sampling,
    }


def read_response(response: dict[str, Any], request: Request) -> Completion:
    choice = (response.get("choices") or [{}])[0]
    message = choice.get("message") or {}
    content, finish = message.get("content"), choice.get("finish_reason")
    usage = _read_usage(response.get("usage") or {}) or estimate_usage(request, content)
    if message.get("refusal") or finish == "content_filter":
        return Completion(message.get("refusal") or content, "refusal", usage)
    return Completion(content, "length" if finish == "length" else "stop", usage)


def read_failure(model: str, status: int, text: str) -> Completion:
    """Raise the error that an HTTP failure stands for. A prompt that is too long is a result, not an error."""
    cause = f"HTTP {status}: {' '.join(text.split())[:300]}"
    if status in (400, 413) and _OVERFLOW.search(text):
        return Completion(cause, "context_overflow", FREE)
    if status in (408, 409, 429) or status >= 500:
        raise Outage(cause)
    raise InputError(f"{model}: the request was refused: {cause}")


def _read_usage(usage: dict[str, Any]) -> Usage | None:
    if not usage.get("prompt_tokens"):  # litellm turns missing usage into zeros
        return None
    return Usage(
        calls=1,
        input_tokens=usage["prompt_tokens"],
        output_tokens=usage.get("completion_tokens"),
        cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
        reasoning_tokens=(usage.get("completion_tokens_details") or {}).get("reasoning_tokens"),
        cost_usd=None,
    )
