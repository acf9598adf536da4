"""`arena report`"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder or a baseline")
    parser.add_argument("other", nargs="?", metavar="OTHER_RUN", help="a second one, to set the first against")
    parser.add_argument("--out", metavar="FILE", help="default: report.html in RUN, or comparison.html for two runs")
    parser.add_argument("--csv", metavar="FILE", help="also write a row for each trial, as CSV")


def main(args: argparse.Namespace) -> int:
    from arena.core.text import printable
    from arena.report.page import make_report

    print(printable(make_report(args.run, args.other, out=args.out, csv=args.csv)))
    return 0
