"""Size a vote to another config's spend, from a pilot whose calls the run then shares."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

from arena.core.errors import InputError, TrialError
from arena.core.task import Case
from arena.core.trial import Trial
from arena.core.usage import FREE, Usage
from arena.moderator.protocol import Protocol
from arena.moderator.venue import Venue
from arena.protocols.vote import Vote
from arena.runner.plan import Plan
from arena.runner.trials import solve
from arena.runner.workers import work_through

PILOT_CASES = 12
MAX_SAMPLES = 200


async def size_vote(plan: Plan, venue: Venue, name: str, watch: Callable[[Trial], None]) -> int:
    """The number of samples whose spend is nearest the target's. Raises TrialError if the pilot is cut short."""
    scenario, cases = plan.scenario, plan.cases[:PILOT_CASES]
    vote, target = scenario.configs[name], scenario.matches[name]
    assert isinstance(vote, Vote)
    earlier = plan.recording and plan.recording.manifest.matches.get(name)
    recorded = earlier.samples if earlier and earlier.target == target else None
    if recorded and plan.options.replay:
        return recorded

    def sized(samples: int) -> Vote:
        return vote.model_copy(update={"samples": samples, "quorum": 1})

    def watch_target(trial: Trial) -> None:
        if trial.config == target:  # the vote's trials are not yet of their full size
            watch(trial)

    wanted, one = await _pilot(venue, {target: scenario.configs[target], name: sized(1)}, cases, watch_target)
    unit = "cost_usd" if wanted.cost_usd and one.cost_usd else "tokens"
    goal, step = getattr(wanted, unit), getattr(one, unit)
    if goal is None or step is None:
        if venue.rehearsal:  # a user's function may yet report its usage
            return vote.samples
        raise InputError(f"configs.{name}: cannot match the cost of {target}, since a usage is unknown")
    samples, gap = 1, goal - step
    while step and gap > step / 2 and samples < MAX_SAMPLES:
        # Approach from below, so that no sample is bought in vain.
        samples = min(samples + max(1, int(gap / step / 2)), MAX_SAMPLES)
        if vote.may_call_judge(cases[0].task()):  # whose cost grows with the samples that it reads
            [spend] = await _pilot(venue, {name: sized(samples)}, cases, watch_target)
            gap = goal - getattr(spend, unit)
        else:
            gap = goal - samples * step
    samples = max(samples, -(-vote.quorum // len(vote.jury)))
    # A small edit to a prompt must not resize the vote, and so change a config that was not edited.
    return recorded if recorded and abs(samples + gap / (step or 1) - recorded) < 1 else samples


async def _pilot(
    venue: Venue, configs: Mapping[str, Protocol], cases: Sequence[Case], watch: Callable[[Trial], None]
) -> list[Usage]:
    """Each config's spend. They run together, so that a case's prompt is cached for all."""
    costs = dict.fromkeys(configs, FREE)

    async def run(cell: tuple[Case, str]) -> None:
        case, name = cell
        trial = await solve(venue, name, configs[name], case, 0)
        if trial.status == "error":
            raise TrialError(f"the pilot that sizes this vote did not finish ({trial.cause})")
        costs[name] += trial.cost
        watch(trial)

    await work_through(product(cases, configs), run, len(cases) * len(configs))
    return list(costs.values())
