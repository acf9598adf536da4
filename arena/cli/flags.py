"""Flags that several commands share."""

import argparse
import sys
from typing import Any

from arena.core.errors import InputError


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    """The flags of every command that calls a model."""
    model = parser.add_argument_group("model")
    model.add_argument("--model", help="local:<hub repo>, server:<name>, mock, or a litellm name such as openai/gpt-4o")
    model.add_argument("--base-url", metavar="URL", help="the address of the model's server")
    model.add_argument("--trust-base-url", action="store_true", help="send your key to the scenario file's base URL")
    model.add_argument("--concurrency", type=int, metavar="N", help="calls in flight at once")
    model.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a key of the scenario")
    model.add_argument("--seed", type=int, metavar="N")
    spending = parser.add_argument_group("spending")
    spending.add_argument("--max-cost", type=float, metavar="USD", help="cap the dollars billed into the run folder")
    spending.add_argument("--max-tokens", type=int, metavar="N", help="cap the tokens billed into the run folder")
    spending.add_argument("--out", metavar="DIR", help="the run folder; running into it again resumes")
    spending.add_argument("--same-model", action="store_true", help="a changed base URL serves the same model")


def model_arguments(args: argparse.Namespace) -> dict[str, Any]:
    """Those flags, as arguments of the Python API."""
    from arena.core.yamlfile import parse_yaml

    overrides = {}
    for setting in args.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: write it as dotted.key=value")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    names = (
        "model",
        "base_url",
        "concurrency",
        "seed",
        "max_cost",
        "max_tokens",
        "out",
        "same_model",
        "trust_base_url",
    )
    interactive = sys.stdin is not None and sys.stdin.isatty()
    return {name: getattr(args, name) for name in names} | {
        "overrides": overrides,
        "confirm": _confirm if interactive else None,
    }


def _confirm(question: str) -> bool:
    print(f"{question} Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
