"""Choose what the top of the page shows of a summary. Every figure is the summary's own."""

from collections.abc import Sequence
from typing import Any

from arena.analysis.model import Comparison, Summary
from arena.report import charts
from arena.report.runs import ShownRun

FEW_PAIRS = 6


def overview(summary: Summary, runs: Sequence[ShownRun]) -> dict[str, Any]:
    pairs, about_pairs = _leading_pairs(summary, runs)
    configs = summary.configs
    debates = {name: config.debate for name, config in configs.items() if config.debate}
    rounds = max((len(debate.steps) for debate in debates.values()), default=0)
    by_round = {
        name: [(rounds - 1 if step.round is None else step.round, step.quality) for step in debate.steps]
        for name, debate in debates.items()
    }
    steps = ["first", *map(str, range(1, rounds - 1)), "final"]
    passes = {name: list(enumerate(c.consistency.pass_all)) for name, c in configs.items() if c.consistency.pass_all}
    repeats = max(map(len, passes.values()), default=0)
    counts = [str(k + 1) for k in range(repeats)]
    return {
        "pairs": pairs,
        "about_pairs": about_pairs,
        "debates": debates,
        "repeats": repeats,
        "tags": sorted({tag for config in configs.values() for tag in config.tags}),
        "cost_chart": charts.quality_against_cost(summary),
        "pairs_chart": charts.differences(summary, pairs),
        "rounds_chart": debates and charts.curves(summary, by_round, steps, "Quality after each round"),
        "repeats_chart": repeats > 1 and charts.curves(summary, passes, counts, "Repeats that must all be right"),
    }


def _leading_pairs(summary: Summary, runs: Sequence[ShownRun]) -> tuple[list[Comparison], str]:
    """The pairs to chart, and what sets them apart from the rest."""
    first, last = runs[0].names, runs[-1].names
    if len(runs) > 1 and (shared := [name for name in first if name in last]):
        return [summary.comparison(first[name], last[name]) for name in shared], "Each config in one run and the other."
    if len(summary.comparisons) <= FEW_PAIRS:
        return summary.comparisons, ""
    means = {name: config.quality.mean for name, config in summary.configs.items() if config.quality.mean is not None}
    lead = summary.recommended or max(means, key=means.__getitem__, default=next(iter(summary.configs)))
    return [summary.comparison(lead, name) for name in summary.configs if name != lead], f"{lead} against each other."
