"""`arena init`"""

import argparse
import shlex
from typing import get_args

from arena.core.answers import AnswerKind
from arena.core.errors import InputError, unknown
from arena.core.text import counted, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", help="your labelled cases: CSV, TSV, XLSX, JSONL, JSON or YAML")
    parser.add_argument("--out", metavar="FILE", help="the scenario to write; by default TABLE.scenario.yaml")
    parser.add_argument("--field", action="append", default=[], metavar="FIELD=COLUMN", help="as in gold=Verdict")
    parser.add_argument("--question", metavar="TEXT", help="the question, if the table has no column for it")
    parser.add_argument("--answer", choices=get_args(AnswerKind), help="the kind of answer; by default a guess")
    parser.add_argument("--model", help="by default a small model that runs on this machine")


def main(args: argparse.Namespace) -> int:
    from arena.data.dataset import FIELDS
    from arena.scenario.scaffold import DEFAULT_MODEL, init_scenario

    fields = dict(setting.partition("=")[::2] for setting in args.field)
    if strays := fields.keys() - FIELDS:
        raise InputError(f"--field: {unknown('field', min(strays), FIELDS)}")
    model = args.model or DEFAULT_MODEL
    made = init_scenario(args.table, args.out, fields=fields, question=args.question, answer=args.answer, model=model)
    read: dict[str, str] = {field: f"column {column}" for field, column in made.dataset.fields.items()}
    if made.dataset.question:
        read.setdefault("question", made.dataset.question)
    read |= {"answer": made.answer, "not shown": ", ".join(made.unused)}
    run = shlex.join(["arena", "run", str(made.path)])
    lines = [f"Wrote {made.path} for {counted(made.cases, 'case')}. Check how the table was read:"]
    lines += [f"  {name:11}{source}" for name, source in read.items() if source]
    print(printable("\n".join([*lines, "", f"Try the flow, free:  {run} --model mock", f"Run it:              {run}"])))
    return 0
