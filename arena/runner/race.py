"""Run cases in stages, and stop paying for a config once it is shown to be worse."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from arena.analysis.grid import Grid
from arena.analysis.results import ConfigResults, scale_of
from arena.core.task import Case
from arena.core.trial import Trial
from arena.runner.contest import Contest
from arena.runner.plan import Plan
from arena.stats.racing import Standings, plan_looks
from arena.store.manifest import Race


async def race(plan: Plan, contest: Contest) -> Race | None:
    """None where the configs or cases are too few to race, and all were simply run."""
    scenario, groups = plan.scenario, _shuffled_groups(plan.cases, plan.scenario.seed)
    cases, running = [case for group in groups for case in group], list(scenario.selected)
    looks = plan_looks([len(group) for group in groups])
    if len(running) == 1 or len(looks) == 1:
        await contest.hold(plan.cases, running)
        return None
    grid = Grid((case.id for case in cases), {case.id: case.group for case in cases})
    standings = Standings(running, len(looks), scenario.margin)
    dropped: dict[str, int] = {}
    results = {name: ConfigResults() for name in running}
    calls: dict[str, set[str]] = defaultdict(set)

    def watch(trial: Trial) -> None:
        results[trial.config].add(trial)
        calls[trial.config].update(turn.key for turn in trial.turns if turn.key)

    for start, end in pairwise([0, *looks]):
        calls.clear()
        await contest.hold(cases[start:end], running, watch)
        scale = scale_of(outcome.score for config in results.values() for outcome in config.outcomes())
        scores = {name: grid.column(results[name], lambda o: o.score, scale) for name in standings.contenders}
        dropped |= dict.fromkeys(standings.look(scores), end)
        if standings.decided:
            break
        # A beaten config runs on for as long as the contenders make all its calls anyway.
        bought = set().union(*(calls[name] for name in standings.contenders))
        running = [name for name in running if calls[name] <= bought]
    return Race(looks=len(looks), cases=end, dropped=dropped)


def _shuffled_groups(cases: Sequence[Case], seed: int) -> list[list[Case]]:
    members = defaultdict(list)
    for case in cases:
        members[case.group].append(case)
    return [members[group] for group in Random(seed).sample(sorted(members), len(members))]
