"""Read labelled pairs of answers, with any verdicts that a judge has already given on them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.core.answers import fold
from arena.core.calls import digest
from arena.core.errors import InputError
from arena.data.cells import as_text
from arena.data.tables import read_table

# A judge's choice with answer 0 shown first, then with answer 1 shown first. None where it chose neither.
Verdicts = tuple[int | None, int | None]

# Each field's column, then LLMBar's name for it and any other that is usual.
COLUMNS = {
    "question": ("question", "input", "instruction", "prompt"),
    "a": ("a", "output_1", "answer_a", "response_a"),
    "b": ("b", "output_2", "answer_b", "response_b"),
    "label": ("label", "gold"),
}
_VERDICTS = ("verdict", "verdict_swapped")
_SIDES = {"a": 0, "1": 0, "b": 1, "2": 1}


@dataclass(frozen=True)
class Pair:
    id: str
    group: str
    question: str
    material: str
    answers: tuple[str, str]
    better: int  # an index into `answers`
    verdicts: Verdicts | None = None


def read_pairs(path: Path) -> list[Pair]:
    """From a table, or from LLMBar's dataset.json or an evaluator's result.json."""
    rows = read_table(path, [name for names in COLUMNS.values() for name in names])
    if not rows:
        raise InputError(f"{path}: has no pairs. It needs the columns {', '.join(COLUMNS)}, and a row for each pair.")
    present = {name for _, row in rows for name in row}
    columns = {}
    for field, names in COLUMNS.items():
        if not (found := [name for name in names if name in present]):
            raise InputError(f"{path}: has no column `{field}`. Pairs need the columns {', '.join(COLUMNS)}.")
        columns[field] = found[0]
    if len(present.intersection(_VERDICTS)) == 1:
        raise InputError(f"{path}: recorded verdicts need both orders, in the columns {' and '.join(_VERDICTS)}")
    pairs: dict[str, Pair] = {}
    for number, row in rows:
        try:
            pair = _pair(row | {field: row.get(column) for field, column in columns.items()}, present)
        except ValueError as error:
            raise InputError(f"{path}: row {number}: {error}") from error
        if pairs.setdefault(pair.id, pair) is not pair:
            raise InputError(f"{path}: row {number}: repeats an earlier pair or its id. Change or delete one of them.")
    return list(pairs.values())


def _pair(row: dict[str, Any], present: set[str]) -> Pair:
    question, material, a, b = (as_text(row.get(name)) for name in ("question", "material", "a", "b"))
    if not question:
        raise ValueError("question: is empty. Fill it in, or delete the row.")
    if (better := _side(row["label"], "label")) is None:
        raise ValueError("label: must name the better answer, a or b. Delete a pair that has none.")
    name = as_text(row.get("id")) or digest(question, material, a, b)[:12]
    group = as_text(row.get("group")) or digest(material or question)[:12]
    return Pair(name, group, question, material, (a, b), better, _verdicts(row, present))


def _verdicts(row: dict[str, Any], present: set[str]) -> Verdicts | None:
    match row.get("results"):
        case [{"swap = False": {"winner": given}, "swap = True": {"winner": swapped}}]:
            return _side(given, "results"), _side(swapped, "results")
    if "verdict" in present:
        given, swapped = (_side(row.get(column), column) for column in _VERDICTS)
        return given, swapped
    return None


def _side(value: object, column: str) -> int | None:
    text = fold(as_text(value)).removesuffix(".0")
    if text not in (*_SIDES, "", "tie"):
        raise ValueError(f"{column}: {as_text(value)!r} names neither answer. Write a or b (or 1 or 2).")
    return _SIDES.get(text)
