"""`arena show`"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, help="a run folder")
    parser.add_argument("case", help="a case's id")
    parser.add_argument("--config", help="only this config")
    parser.add_argument("--repeat", type=int, metavar="N", help="only this repeat, counted from 0")
    parser.add_argument("--material", action="store_true", help="print the case's material too")
    parser.add_argument("--prompts", action="store_true", help="print the exact prompt of each turn")


def main(args: argparse.Namespace) -> int:
    from arena.core.paths import locate
    from arena.report.debate import print_debates
    from arena.store.folder import RunFolder

    folder = RunFolder(locate(args.run))
    print_debates(folder, args.case, args.config, args.repeat, material=args.material, prompts=args.prompts)
    return 0
