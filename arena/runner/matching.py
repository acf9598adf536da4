"""Size a vote to another config's spend, from a pilot whose calls the run then shares."""

from collections.abc import Sequence

from arena.core.errors import InputError, TrialError
from arena.core.task import Case
from arena.core.usage import Usage, total
from arena.moderator.protocol import Protocol
from arena.moderator.venue import Venue
from arena.protocols.vote import Vote
from arena.runner.plan import Plan
from arena.runner.trials import solve
from arena.runner.workers import work_through

PILOT_CASES = 12
MAX_SAMPLES = 200


async def size_vote(plan: Plan, venue: Venue, name: str) -> int:
    """The number of samples whose spend is nearest the target's. Raises TrialError if the pilot is cut short."""
    scenario, cases = plan.scenario, plan.cases[:PILOT_CASES]
    vote, target = scenario.configs[name], scenario.matches[name]
    assert isinstance(vote, Vote)
    earlier = plan.recording and plan.recording.manifest.matches.get(name)
    recorded = earlier.samples if earlier and earlier.target == target else None
    if recorded and plan.options.replay:
        return recorded

    async def with_samples(samples: int) -> Usage:
        return await _pilot(venue, name, vote.model_copy(update={"samples": samples, "quorum": 1}), cases)

    wanted, one = await _pilot(venue, target, scenario.configs[target], cases), await with_samples(1)
    unit = "cost_usd" if wanted.cost_usd and one.cost_usd else "tokens"
    goal, step = getattr(wanted, unit), getattr(one, unit)
    if goal is None or step is None:
        if venue.rehearsal:  # a user's function may yet report its usage
            return vote.samples
        raise InputError(f"configs.{name}: cannot match the cost of {target}, since a usage is unknown")
    samples, gap = 1, goal - step
    # Approach from below, so that no sample is bought in vain. A judge's pick makes the cost more than linear.
    while step and gap > step / 2 and samples < MAX_SAMPLES:
        samples = min(samples + max(1, int(gap / step / 2)), MAX_SAMPLES)
        gap = goal - getattr(await with_samples(samples), unit)
    samples = max(samples, -(-vote.quorum // len(vote.jury)))
    # A small edit to a prompt must not resize the vote, and so change a config that was not edited.
    return recorded if recorded and abs(samples + gap / (step or 1) - recorded) < 1 else samples


async def _pilot(venue: Venue, name: str, config: Protocol, cases: Sequence[Case]) -> Usage:
    costs = []

    async def run(case: Case) -> None:
        trial = await solve(venue, name, config, case, 0)
        if trial.status == "error":
            raise TrialError(f"the pilot that sizes this vote did not finish ({trial.cause})")
        costs.append(trial.cost)

    await work_through(cases, run, len(cases))
    return total(costs)
