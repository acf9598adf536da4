"""Time whole processes, and print Markdown tables.

A child's peak memory starts at its parent's, so a script that reports memory imports nothing heavy.
"""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from time import perf_counter
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
ARENA = (sys.executable, "-m", "arena")
# No real key and no tracing setting reaches a measured process.
_ENVIRONMENT = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TMPDIR") if name in os.environ}
_ENVIRONMENT |= {"OPENAI_API_KEY": "unused", "LANGSMITH_TRACING": "false", "AUTOGEN_DISABLE_RUNTIME_TRACING": "true"}
_RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def measure(*command: object, cwd: Path = ROOT) -> Cost:
    """Run a command, which must succeed."""
    words = [str(word) for word in command]
    with TemporaryFile("w+") as output:
        started = perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        with subprocess.Popen(words, cwd=cwd, env=_ENVIRONMENT, **streams) as process:
            _, status, usage = os.wait4(process.pid, 0)
            wall = perf_counter() - started
        if status:
            output.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{output.read()[-3000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / _RSS_PER_MB)


def typical(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as soon as it is made."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
