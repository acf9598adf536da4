"""Estimate a run's calls, tokens and dollars by rehearsing some of its cases on the mock model."""

from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from arena.core.calls import Completion, Request
from arena.core.errors import InputError
from arena.core.roles import Role
from arena.core.spec import find_all
from arena.core.text import spent
from arena.core.trial import Trial
from arena.core.usage import FREE, UNKNOWN, Usage, total
from arena.models.mock import Mock
from arena.models.prices import charged
from arena.models.routes import is_hosted
from arena.moderator.exchange import Exchange
from arena.moderator.function import Function
from arena.moderator.protocol import Protocol
from arena.runner.contest import Contest
from arena.runner.plan import Plan
from arena.runner.session import make_venue
from arena.store.journal import Journal
from arena.store.recording import Recording

REHEARSED_CASES = 24
LARGE_DOLLARS = 5
LARGE_TOKENS = 5_000_000


@dataclass(frozen=True)
class ConfigEstimate:
    max_calls: int  # in one trial, re-asks aside
    expected: Usage  # if it ran alone
    worst: Usage


@dataclass(frozen=True)
class Estimate:
    trials: int
    configs: dict[str, ConfigEstimate]
    expected: Usage  # still to buy: shared and recorded calls are taken off, and scoring is added
    hosted: Usage  # the part of `expected` that a provider bills
    worst: Usage


async def estimate(plan: Plan) -> Estimate:
    """Calls no model, and writes nothing."""
    scenario = plan.scenario
    cases = plan.cases[:: -(-len(plan.cases) // REHEARSED_CASES)]
    scale = len(plan.cases) / len(cases)
    bought: list[tuple[str, Usage]] = []
    trials: dict[str, list[Trial]] = defaultdict(list)

    async def create(request: Request, seed: int) -> Completion:
        completion = await Mock(request.model).complete(request, seed)
        bought.append((request.model, usage := charged(completion.usage, plan.price(request.model))))
        return replace(completion, usage=usage)

    with ExitStack() as stack:
        recordings: list[Recording | Journal] = [plan.recording] if plan.recording else []
        if plan.folder.journal_file.is_file():
            recordings.append(stack.enter_context(closing(Journal(plan.folder.journal_file, writable=False))))
        venue = make_venue(plan, Exchange(stack.enter_context(closing(Journal())), recordings), create)
        rehearsal = replace(plan, cases=cases)
        contest = Contest(rehearsal, replace(venue, rehearsal=True), lambda trial: trials[trial.config].append(trial))
        await contest.size_votes()
        await contest.hold(cases, scenario.selected)

    configs = {
        name: ConfigEstimate(
            contest.configs[name].max_calls(),
            _scaled(total(trial.cost for trial in trials[name]), scale),
            _scaled(_worst(plan, contest.configs[name], trials[name]), scale),
        )
        for name in scenario.selected
    }
    scoring = total(trial.scoring_cost for name in trials for trial in trials[name])
    outside = UNKNOWN if any(find_all(Function, [contest.configs[name] for name in configs])) else FREE
    return Estimate(
        trials=len(plan.cases) * scenario.repeats * len(configs),
        configs=configs,
        expected=_scaled(total(usage for _, usage in bought) + outside, scale),
        hosted=_scaled(total(usage for model, usage in bought if is_hosted(model)), scale),
        worst=total(config.worst for config in configs.values()) + _scaled(scoring, scale * (scenario.reasks + 1)),
    )


async def confirm_large_run(plan: Plan) -> None:
    """A large run on a hosted model needs a cap, or a person's yes."""
    options = plan.options
    if options.max_cost is not None or options.max_tokens is not None or not any(map(is_hosted, plan.routes)):
        return
    usage = (await estimate(plan)).hosted
    if (usage.cost_usd or 0) > LARGE_DOLLARS or (usage.tokens or 0) > LARGE_TOKENS:
        size = f"This run is estimated at {spent(usage)}."
        if not (options.confirm and options.confirm(size)):
            raise InputError(f"{size} Nothing was bought. To run it, set a cap with --max-cost or --max-tokens.")


def _worst(plan: Plan, config: Protocol, trials: list[Trial]) -> Usage:
    """No debate stops early, and every reply runs to its token limit, is re-asked, and is shown in full to others."""
    if any(find_all(Function, config)):
        return UNKNOWN
    attempts, calls = plan.scenario.reasks + 1, config.max_calls()
    limit = max((role.max_tokens for role in find_all(Role, config)), default=0)
    shown = max((len(turn.saw) for trial in trials for turn in trial.turns), default=0)
    prompts = sum(max((turn.cost.input_tokens or 0 for turn in trial.turns), default=0) for trial in trials)
    usage = Usage(
        calls=calls * attempts * len(trials),
        input_tokens=calls * attempts * (prompts + shown * limit * len(trials)),
        output_tokens=calls * limit * (2**attempts - 1) * len(trials),  # a cut reply is re-asked at twice the limit
        cost_usd=None,
    )
    priced = [charged(usage, plan.price(model)) for model in plan.scenario.models(config)]
    return max(priced, key=lambda option: (option.cost_usd is None, option.cost_usd or 0), default=usage)


def _scaled(usage: Usage, factor: float) -> Usage:
    calls, tokens_in, tokens_out = (
        n and round(n * factor) for n in (usage.calls, usage.input_tokens, usage.output_tokens)
    )
    return Usage(calls, tokens_in, tokens_out, None, None, usage.cost_usd and usage.cost_usd * factor, usage != FREE)
