"""`arena ask`"""

import argparse
import shutil
import sys
from pathlib import Path

from arena.cli.flags import add_model_flags, model_arguments
from arena.core.errors import InputError, RunHalted
from arena.core.paths import write_text
from arena.core.text import printable

_RESUME = "Finished calls are kept: run the same command to resume, with a higher cap if one was reached."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", help="a scenario file, or the name of a bundled one")
    parser.add_argument("files", nargs="+", metavar="FILE", help="PDF, DOCX, HTML, Markdown or text, or a folder")
    parser.add_argument("--config", metavar="NAME", help="by default the scenario's default_config")
    parser.add_argument(
        "--question", action="append", default=[], metavar="TEXT", help="your own, or a checklist item's name"
    )
    parser.add_argument("--json", action="store_true", help="print the answers as JSON")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the answers as a page")
    parser.add_argument("--context", type=int, metavar="TOKENS", help="the model's; a longer document is searched")
    parser.add_argument("--passages", type=int, metavar="N", help="how many a search shows for each question")
    add_model_flags(parser)


def main(args: argparse.Namespace) -> int:
    from arena.runner.asking.documents import ask_documents

    documents = [Path(file).resolve() for file in args.files]
    if args.html and (args.html.suffix not in (".html", ".htm") or args.html.resolve() in documents):
        raise InputError(f"--html {args.html}: name an .html file that is not one of the documents")
    choices = {"config": args.config, "questions": args.question, "context": args.context, "passages": args.passages}
    try:
        findings = ask_documents(args.scenario, args.files, **choices, **model_arguments(args))
    except KeyboardInterrupt:
        raise RunHalted(f"interrupted. {_RESUME}") from None
    if args.json:
        print(findings.model_dump_json(indent=1))
    else:
        print(findings.text(min(max(shutil.get_terminal_size((120, 0)).columns, 40), 120)))
    if args.html:
        args.html.parent.mkdir(parents=True, exist_ok=True)
        write_text(args.html, findings.html())
        print(printable(f"Wrote {args.html}"), file=sys.stderr)
    if causes := [finding.cause for finding in findings.answers if finding.status == "error"]:
        raise RunHalted(f"not every question was answered ({causes[0]}). {_RESUME}")
    return 0
