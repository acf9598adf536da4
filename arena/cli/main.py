"""Find the command, run it, and turn an expected failure into one message and an exit code."""

import argparse
import gc
import os
import sqlite3
import sys
from collections.abc import Sequence
from importlib import import_module

from arena.core.errors import ArenaError
from arena.core.memory import rare_collections
from arena.core.text import printable

COMMANDS = {
    "run": "run every config on every case, and print the comparison",
    "show": "print the debates on one case",
    "report": "write a run's HTML report",
    "compare": "compare configs from run folders or scores tables, offline",
    "baseline": "save a run as a compact baseline, to commit",
    "gate": "check a run against a baseline: pass, regression or inconclusive",
    "ask": "put one config to work on unlabelled documents",
    "audit": "measure a judge's accuracy and biases on labelled pairs",
    "init": "write a scenario for your own table",
    "list": "list the protocols, roles, stop rules, scorers and bundled scenarios",
    "schema": "print the JSON Schema of a scenario, for editor completion",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="arena",
        description="Find which agent architecture is worth its tokens, and whether a change made it worse.",
        epilog="Exit codes: 0 done or pass, 1 regression, 2 bad input or set-up, 3 incomplete or inconclusive.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        if words[:1] == [name]:
            module = import_module(f"arena.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(handler=module.main)
    args = parser.parse_args(words or ["--help"])
    try:
        return int(args.handler(args))
    except ArenaError as error:
        return _fail(error, error.exit_code)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (OSError, sqlite3.Error) as error:
        return _fail(error, 2)
    except KeyboardInterrupt:
        return _fail("interrupted", 3)


def program() -> None:
    """The entry point of a process, which unlike `main` may tune the interpreter."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with rare_collections():
        code = main()
        gc.freeze()  # or the interpreter would sweep every module's objects on its way out
    sys.exit(code)


def _fail(message: object, code: int) -> int:
    print(f"arena: {printable(message)}", file=sys.stderr)
    return code
