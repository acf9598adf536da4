"""Choose what the top of the page shows of a summary. Every figure is the summary's own."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from arena.analysis.model import Comparison, Debate, Summary
from arena.report import charts
from arena.report.runs import ShownRun, all_cases, twins

FEW_PAIRS = 6


def overview(summary: Summary, runs: Sequence[ShownRun]) -> dict[str, Any]:
    pairs, about_pairs = _leading_pairs(summary, runs)
    configs = summary.configs
    debates = {name: config.debate for name, config in configs.items() if config.debate}
    rounds = max((len(debate.steps) for debate in debates.values()), default=0)
    by_round = {name: _by_round(debate, rounds) for name, debate in debates.items()}
    steps = ["first", *map(str, range(1, rounds - 1)), "final"]
    passes = {name: list(enumerate(c.consistency.pass_all)) for name, c in configs.items() if c.consistency.pass_all}
    repeats = max(map(len, passes.values()), default=0)
    counts = [str(k + 1) for k in range(repeats)]
    return {
        "twins": twins(runs),
        "pairs": pairs,
        "about_pairs": about_pairs,
        "debates": debates,
        "repeats": repeats,
        "tags": Counter(sorted(tag for case in all_cases(runs).values() for tag in case.tags)).most_common(),
        "cost_chart": charts.quality_against_cost(summary),
        "pairs_chart": charts.differences(summary, pairs),
        "rounds_chart": debates and charts.curves(summary, by_round, steps, "Quality after each round"),
        "repeats_chart": repeats > 1 and charts.curves(summary, passes, counts, "Repeats that must all be right"),
    }


def _by_round(debate: Debate, steps: int) -> list[charts.Point]:
    """The answers of a config with fewer rounds than another stand until its final step."""
    *rounds, final = (step.quality for step in debate.steps)
    return list(enumerate([*rounds, *rounds[-1:] * (steps - len(debate.steps)), final]))


def _leading_pairs(summary: Summary, runs: Sequence[ShownRun]) -> tuple[list[Comparison], str]:
    """The pairs to chart, and what sets them apart from the rest."""
    if shared := twins(runs):
        return [summary.comparison(*names) for names in shared], "Each config is set against itself in the other run."
    if len(summary.comparisons) <= FEW_PAIRS:
        return summary.comparisons, ""
    return summary.leading_pairs(), "The top scorer is set against the rest, and any matched vote against its target."
