"""Run a scenario from start to finish."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from arena.analysis.summary import Summary, summarise_run
from arena.core.paths import locate, write_text
from arena.core.trial import Trial
from arena.data.dataset import select
from arena.moderator.exchange import NotRecorded
from arena.report.page import write_report
from arena.runner.cluster.connection import check_cluster, open_cluster
from arena.runner.contest import Contest
from arena.runner.estimate import confirm_large_run
from arena.runner.options import Options
from arena.runner.plan import Plan, make_plan, resolved
from arena.runner.progress import counter, progress_bar
from arena.runner.race import race
from arena.runner.replay import what_changed
from arena.runner.session import open_session
from arena.runner.spool import Spool
from arena.scenario.model import Scenario
from arena.store.folder import RunFolder
from arena.store.state import write_state


@dataclass(frozen=True)
class Run:
    """A run that has ended. It is `complete` unless an outage or a cap left trials to resume."""

    folder: RunFolder
    summary: Summary
    complete: bool
    bought: int  # calls, this time
    reused: int  # calls taken from --reuse or --replay, this time

    def __fspath__(self) -> str:
        return str(self.folder.path)

    def trials(self) -> list[Trial]:
        return list(self.folder.trials())


def plan_run(scenario: Scenario, options: Options) -> Plan:
    cases = select(scenario.cases, scenario.limit, scenario.seed, scenario.dataset.per_group)
    return make_plan(scenario, cases, options, len(scenario.cases))


async def execute(plan: Plan) -> Run:
    """Resuming is no special case: every trial runs from the top, and finds its calls in the journal."""
    scenario, options, folder = plan.scenario, plan.options, plan.folder
    check_cluster(plan)
    plan.check_ready()
    await confirm_large_run(plan)
    # The cluster outlasts the session, which waits for the workers' calls in flight.
    async with open_cluster(plan) as (plan, make_contest), open_session(plan) as session:
        # An earlier result in this folder stays whole until there is a new one to take its place.
        if not folder.trials_file.exists():
            folder.write_scenario(resolved(scenario, plan.manifest))
        with closing(Spool(plan)) as spool:
            trials = len(plan.cases) * scenario.repeats * len(scenario.selected)
            async with progress_bar(trials, session.spending, shown=options.progress) as bar:
                count = counter(bar, scenario.selected)

                def keep(trial: Trial) -> None:
                    spool.add(trial)
                    count(trial)

                contest = make_contest(plan, session.venue, keep)
                await _hold(plan, contest, count)
            for stale in (folder.trials_file, folder.summary_file, folder.report_file):
                stale.unlink(missing_ok=True)
            folder.write_scenario(_as_run(plan, contest))
            folder.write_cases(plan.cases)
            folder.write_trials(spool.rows())
        summary = summarise_run(folder, session.billed)
        write_text(folder.summary_file, summary.model_dump_json(indent=1) + "\n")
        write_report(folder, summary)
        write_state(session.journal, plan.state.model_copy(update={"finished": not spool.errors}))
        return Run(folder, summary, not spool.errors, session.venue.exchange.bought, session.venue.exchange.reused)


async def _hold(plan: Plan, contest: Contest, on_pilot: Callable[[Trial], None]) -> None:
    try:
        if plan.options.rescore:
            await contest.rescore(RunFolder(locate(plan.options.rescore)))
        else:
            await contest.size_votes(on_pilot)
            if plan.options.race:
                contest.race = await race(plan, contest)
            else:
                await contest.hold(plan.cases, plan.scenario.selected)
    except NotRecorded as error:
        assert plan.recording
        changes = what_changed(plan.recording.folder.scenario, _as_run(plan, contest))
        raise NotRecorded(f"{plan.options.replay}: {error}.\n{changes}\nTo buy what is missing, use --reuse.") from None


def _as_run(plan: Plan, contest: Contest) -> dict[str, Any]:
    """The resolved scenario, with each cost-matched vote frozen at its size."""
    scenario = plan.scenario.model_copy(update={"configs": contest.configs})
    return resolved(scenario, plan.manifest.model_copy(update={"matches": contest.matches, "race": contest.race}))
