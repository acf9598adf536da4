"""Compare the configs in run folders or scores tables, without calling a model."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a run folder, a baseline or a scores table")
    parser.add_argument("--margin", type=float, help="the gap that counts as none (default: the scenario's, or 0.03)")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def main(args: argparse.Namespace) -> int:
    from arena.analysis.sources import compare
    from arena.analysis.terminal import print_summary

    summary = compare(*args.sources, margin=args.margin)
    if args.json:
        print(summary.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print_summary(summary)
    return 0
