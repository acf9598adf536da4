"""`arena list`"""

import argparse
import json
import shutil
import textwrap

from arena.core.text import printable

KINDS = ("protocols", "roles", "stops", "scorers", "tools", "scenarios")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", choices=KINDS, help="list only these")
    parser.add_argument("--json", action="store_true")


def main(args: argparse.Namespace) -> int:
    from arena.scenario.schema import catalogue

    lists = {kind: entries for kind, entries in catalogue().items() if args.kind in (None, kind)}
    print(json.dumps(lists, indent=1) if args.json else printable("\n\n".join(map(_section, lists.items()))))
    return 0


def _section(section: tuple[str, dict[str, str]]) -> str:
    kind, entries = section
    indent, columns = max(map(len, entries)) + 4, shutil.get_terminal_size((120, 0)).columns
    lines = ["Stop rules" if kind == "stops" else kind.capitalize()]
    for name, text in entries.items():
        lines += textwrap.wrap(f"  {name}".ljust(indent) + text, columns, subsequent_indent=" " * indent)
    return "\n".join(lines)
