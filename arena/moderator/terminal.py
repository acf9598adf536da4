"""Talk to a person at the terminal while other trials go on."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from arena.core.errors import InputError
from arena.core.text import printable


def need_terminal(role: str) -> None:
    if os.name != "posix" or not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        raise InputError(
            f"the role {role!r} needs a person, but there is no terminal to ask at. "
            "Run it in one, replay a run with --replay, or remove the role's `person`."
        )


@contextmanager
def attention() -> Iterator[None]:
    """Hide progress bars, and drop what was typed ahead so that it cannot answer a prompt that nobody has read."""
    import termios

    from tqdm import tqdm

    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    bars = list(tqdm._instances)  # type: ignore[attr-defined]
    for bar in bars:
        bar.clear()
        bar.display = lambda *_, **__: False  # `disable` would also stop it counting
    try:
        yield
    finally:
        for bar in bars:
            del bar.display


def say(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, file=sys.stderr, flush=True)


async def read_line(prompt: str) -> str:
    """Unlike `input` in a thread, this can be cancelled, so Ctrl-C never waits for a line."""
    say(prompt, end="")
    loop, typed, keyboard = asyncio.get_running_loop(), asyncio.Event(), sys.stdin.fileno()
    loop.add_reader(keyboard, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(keyboard)
    if not (line := os.read(keyboard, 65536)):
        raise InputError("the terminal's input ended before the reply. Run the same command again to resume.")
    return line.decode(sys.stdin.encoding, "replace").rstrip("\r\n")
