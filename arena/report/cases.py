"""Pack what the page's table of cases and its transcripts need, one case at a time."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, nullcontext
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import Any

from pydantic_core import to_json

from arena.analysis.model import Summary
from arena.analysis.transcripts import Transcripts, is_right
from arena.core.answers import answer_key
from arena.core.quotes import find_quote
from arena.core.task import Case
from arena.core.text import spent
from arena.core.trial import Trial
from arena.report.export import csv_header, csv_rows, plain
from arena.report.pack import Pack
from arena.report.prompts import Prompts
from arena.report.runs import ShownRun

ANSWER_CHARS = 120  # in the table; the transcript has the whole answer
_UNSHOWN: Any = {"__all__": {"calls_hash": True, "turns": {"__all__": {"trial", "time", "recipients"}}}}


class PackedCases:
    """`data` holds JSON lines, of which line `index` lists the cases and the lines that belong to each."""

    def __init__(self, runs: Sequence[ShownRun], summary: Summary) -> None:
        self.data, self.csv = Pack(), Pack()
        self.has_transcripts = False
        self._summary = summary
        self._columns = {name: number for number, name in enumerate(summary.configs)}
        self._materials: dict[str, int] = {}
        self._rows: dict[str, dict[str, Any]] = {}
        self._results: dict[str, set[object]] = defaultdict(set)
        self.csv.add(csv_header(summary.scorers))
        cases = {name: case for run in runs for name, case in run.folder.cases().items()}
        for run in runs:
            journal = run.folder.journal_file
            with closing(Prompts(journal)) if journal.is_file() else nullcontext() as prompts:
                for name, trials in groupby(run.trials(), lambda trial: trial.case):
                    self._add(name, cases.get(name), list(trials), prompts)
        rows = [row | {"disagree": len(self._results[name]) > 1} for name, row in self._rows.items()]
        self.index = self.data.add(to_json({"configs": list(summary.configs), "scale": summary.scale, "cases": rows}))

    def _add(self, name: str, case: Case | None, trials: list[Trial], prompts: Prompts | None) -> None:
        row = self._rows.setdefault(name, {"id": name, "trials": [], "parts": []})
        if case:
            row |= {"question": case.question, "gold": plain(case.gold), "tags": case.tags}
        row["trials"] += [self._brief(trial) for trial in trials]
        row["parts"].append(self.data.add(self._in_full(case, trials, prompts)))
        self._results[name] |= _results(trials, case)
        self.csv.add(csv_rows(trials, case, self._summary.scorers))
        self.has_transcripts |= any(trial.turns for trial in trials)

    def _brief(self, trial: Trial) -> tuple[object, ...]:
        answer = None if trial.answer is None else str(plain(trial.answer))[:ANSWER_CHARS]
        change = _change(trial) if self._summary.configs[trial.config].debate else None
        return self._columns[trial.config], trial.repeat, trial.status, trial.score, answer, change

    def _in_full(self, case: Case | None, trials: list[Trial], prompts: Prompts | None) -> bytes:
        material = case.material if case else ""
        turns = [turn for trial in trials for turn in trial.turns]
        quotes = {quote.text for turn in turns for quote in turn.quotes if quote.verified}
        parts = {
            "about": to_json(
                {
                    "material": self._material(material),
                    "choices": case.choices if case else (),
                    "spans": [(quote, find_quote(quote, material)) for quote in sorted(quotes)],
                    "spent": [spent(trial.cost) for trial in trials],
                }
            ),
            "trials": to_json(trials, exclude=_UNSHOWN, exclude_none=True),
        }
        if prompts:
            keys = {turn.key for turn in turns if turn.key}
            parts["attempts"] = prompts.attempts(keys, partial(self._around, material))
        return b"{%s}" % b",".join(b'"%s":%s' % (name.encode(), part) for name, part in parts.items())

    def _material(self, material: str) -> int:
        if material not in self._materials:
            self._materials[material] = self.data.add(to_json(material))
        return self._materials[material]

    def _around(self, material: str, text: str) -> int:
        """Store a text as the pieces around the material, so that the material is stored once."""
        pieces = text.split(material) if material else [text]
        return self.data.add(to_json({"pieces": pieces, "between": self._material(material)}))


def _results(trials: list[Trial], case: Case | None) -> set[object]:
    """The distinct results of the configs. Free text and code always differ in wording, so only their scores count."""
    worded = case is None or case.answer in ("text", "code")
    scored = defaultdict(list)
    for trial in trials:
        if trial.score is not None:
            answer = None if worded or trial.answer is None else answer_key(trial.answer)
            scored[trial.config].append((trial.score, answer))
    return {(fmean(s for s, _ in found), frozenset(a for _, a in found)) for found in scored.values()}


def _change(trial: Trial) -> str | None:
    """Whether the debate fixed or broke this trial, counted as the summary counts it."""
    if len({is_right(item.score) for item in (trial, *trial.turns) if item.score is not None}) < 2:
        return None
    alone = Transcripts()
    alone.add(trial)
    debate = alone.debate()
    return debate and ("fixed" if debate.fixed else "broken" if debate.broken else None)
