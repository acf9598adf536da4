"""Save a run as a compact baseline for `arena gate`, `--replay` and `--reuse`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a finished run's folder")
    parser.add_argument("directory", metavar="DIR", help="a new folder, or a baseline to replace")
    parser.add_argument("--transcripts", action="store_true", help="keep cases and turns, so that its report opens")


def main(args: argparse.Namespace) -> int:
    from arena.analysis.baseline import save_baseline
    from arena.analysis.terminal import say

    margin = save_baseline(args.run, args.directory, transcripts=args.transcripts)
    say(f"Saved the baseline in {args.directory}.")
    say(
        f"It supports a margin of about {margin:g} or more (arena gate --margin {margin:g}). With a smaller one, "
        "a changed run that is just as good will often be inconclusive. An identical run passes at any margin."
    )
    return 0
