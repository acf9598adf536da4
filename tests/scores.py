"""Scores tables for the tests of compare and gate."""

import csv
from pathlib import Path


def rows(config, scores, **columns):
    """A row for each score. A column is a constant, or a function of the case's number."""
    return [
        {"config": config, "case": f"c{n}", "score": score}
        | {name: value(n) if callable(value) else value for name, value in columns.items()}
        for n, score in enumerate(scores)
    ]


def table(name, *parts):
    records = [row for part in parts for row in part]
    (path := Path(name)).parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({key: None for row in records for key in row}))
        writer.writeheader()
        writer.writerows(records)
    return path


def right(count, of):
    return [1] * count + [0] * (of - count)
