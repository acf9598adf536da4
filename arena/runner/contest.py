"""Hold a plan's trials: every config on every case, as often as the scenario repeats."""

from collections.abc import Callable, Sequence

from arena.core.errors import InputError, TrialError
from arena.core.task import Case
from arena.core.trial import Trial
from arena.moderator.venue import Venue
from arena.runner.matching import size_vote
from arena.runner.plan import Plan
from arena.runner.trials import score, solve, unfinished
from arena.runner.workers import work_through
from arena.store.folder import RunFolder
from arena.store.manifest import Match, Race


class Contest:
    def __init__(self, plan: Plan, venue: Venue, on_trial: Callable[[Trial], None]) -> None:
        self.configs = dict(plan.scenario.configs)
        self.matches: dict[str, Match] = {}
        self.unsized: dict[str, TrialError] = {}
        self.race: Race | None = None
        self._plan = plan
        self._venue = venue
        self._on_trial = on_trial

    async def size_votes(self, watch: Callable[[Trial], None] = lambda trial: None) -> None:
        """`watch` is shown each trial of a target that a pilot holds."""
        scenario = self._plan.scenario
        for name in scenario.selected:
            if name in scenario.matches:
                try:
                    samples = await size_vote(self._plan, self._venue, name, watch)
                except TrialError as error:
                    self.unsized[name] = error
                else:
                    self.resize(name, Match(target=scenario.matches[name], samples=samples))

    def resize(self, name: str, match: Match) -> None:
        self.configs[name] = self.configs[name].model_copy(update={"samples": match.samples})
        self.matches[name] = match

    async def hold(
        self, cases: Sequence[Case], names: Sequence[str], watch: Callable[[Trial], None] = lambda trial: None
    ) -> None:
        """Run these configs on these cases, and show each scored trial to `watch`.

        Trials start case by case, so that calls on one document are close together and find its prefix cached.
        """
        scenario = self._plan.scenario

        async def run(cell: tuple[Case, int, str]) -> None:
            case, repeat, name = cell
            if name in self.unsized:
                trial = unfinished(name, case, repeat, self.unsized[name])
            else:
                trial = await solve(self._venue, name, self.configs[name], case, repeat)
            self._on_trial(await score(self._venue, trial, case, scenario.scorers))
            watch(trial)

        cells = ((case, repeat, name) for case in cases for repeat in range(scenario.repeats) for name in names)
        # Configs that share a call all wait on it, so it takes more trials than slots to keep the slots full.
        await work_through(cells, run, min(scenario.concurrency * (len(names) + 1), 4096))

    async def rescore(self, source: RunFolder) -> None:
        """Score another run's stored answers against today's gold and scorers."""
        scenario, cases, asked = self._plan.scenario, {case.id: case for case in self._plan.cases}, source.cases
        for case in cases.values():
            if asked and (case.id not in asked or asked[case.id].task() != case.task()):
                raise InputError(f"{source.path}: did not run case {case.id} as it now reads, so it cannot be rescored")
        self.matches, self.race = source.manifest.matches, source.manifest.race

        async def run(trial: Trial) -> None:
            self._on_trial(await score(self._venue, trial, cases[trial.case], scenario.scorers))

        wanted = (trial for trial in source.trials() if trial.case in cases and trial.config in scenario.selected)
        await work_through(wanted, run, scenario.concurrency)
