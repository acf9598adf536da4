"""Prices, and estimates of tokens for calls that have not been counted."""

from dataclasses import replace

from pydantic import NonNegativeFloat

from arena.core.calls import Request
from arena.core.spec import Spec
from arena.core.usage import Usage

BYTES_PER_TOKEN = 4


class Price(Spec):
    """Dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None

    def charge(self, usage: Usage) -> Usage:
        if usage.input_tokens is None or usage.output_tokens is None:
            return usage
        cached = min(usage.cached_tokens or 0, usage.input_tokens)
        discount = 0 if self.cached is None else cached * (self.input - self.cached)
        cost = usage.input_tokens * self.input - discount + usage.output_tokens * self.output
        return replace(usage, cost_usd=round(cost / 1e6, 12))


NO_CHARGE = Price(input=0, output=0)


def charged(usage: Usage, price: Price | None) -> Usage:
    return price.charge(usage) if price else usage


def prompt_bytes(request: Request) -> int:
    return sum(len(message["content"].encode()) for message in request.messages)


def estimate_usage(request: Request, content: str | None) -> Usage:
    sizes = prompt_bytes(request), len((content or "").encode())
    tokens_in, tokens_out = (-(-size // BYTES_PER_TOKEN) for size in sizes)
    return Usage(1, tokens_in, tokens_out, None, None, None, estimated=True)
