"""The embedded engine's settings, from the environment. They describe a machine, so no scenario holds them."""

import os

from arena.core.errors import InputError

CONTEXT_TOKENS = 8192


def context_tokens() -> int:
    return _setting("ARENA_CONTEXT", CONTEXT_TOKENS)


def threads() -> int:
    """0 where the user has not chosen."""
    return _setting("ARENA_THREADS", 0)


def slots() -> int:
    # Each slot takes the memory of a whole context, and on a CPU more of them read no faster.
    return _setting("ARENA_SLOTS", 1)


def _setting(name: str, default: int) -> int:
    if not (text := os.environ.get(name, "").strip()):
        return default
    if not text.isdecimal() or int(text) < min(default, 1):
        raise InputError(f"{name}: {text!r} is not a whole number above 0. Correct it, or unset it.")
    return int(text)
