"""The Python counterpart of `arena audit`. A live audit is a run: one config, and a case for each pair and order."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from pydantic import ValidationError

from arena.analysis.audit import Audit, measure_judge
from arena.analysis.pairs import Pair, read_pairs
from arena.core.calls import digest
from arena.core.errors import InputError, RunHalted, explain, unknown
from arena.core.library import Library
from arena.core.paths import StrPath
from arena.core.roles import Role
from arena.core.task import Case, Task
from arena.core.text import literal
from arena.core.turns import Turn
from arena.core.yamlfile import read_yaml
from arena.data.dataset import Dataset
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Protocol, Seat
from arena.runner.api import RunArguments, split_arguments, wait_for
from arena.runner.plan import Plan, make_plan
from arena.runner.run import execute
from arena.scenario.load import build_scenario, load_scenario
from arena.scenario.matrix import on_model
from arena.scenario.model import Scenario
from arena.scorers.matching import Exact

CHOICES = ("Answer A", "Answer B")
QUESTION = "Which answer does what the task asks better?"
NAME = "audit"
_NO_MODEL = "none"
_ASKED = "--judge"  # a config added to the scenario, so that the role is looked up as any other is


class Ruling(Protocol, register=False):
    """A judge gives one verdict."""

    judge: Seat

    async def run(self, moderator: Moderator, task: Task) -> Turn:
        return await moderator.ask(self.judge, task.judging())

    def max_calls(self) -> int:
        return self.judge.max_calls()


def audit_judge(
    pairs: StrPath,
    judge: StrPath | None = None,
    scenario: StrPath | None = None,
    config: str | None = None,
    **arguments: Unpack[RunArguments],
) -> Audit:
    """Measure the judge that is named; or, if none is, the one whose verdicts the file records."""
    chosen = _sliced(pairs, arguments)
    if not (judge or scenario or config or arguments.get("model")) and all(pair.verdicts for pair in chosen):
        return measure_judge(str(pairs), chosen)
    plan = plan_audit(pairs, judge, scenario, config, **arguments)
    run = wait_for(execute(plan))
    trials = {trial.case: trial for trial in run.trials()}
    if not run.complete:
        cause = next(trial.cause for trial in trials.values() if trial.status == "error")
        raise RunHalted(f"the audit is incomplete ({cause}). To resume it, run it again with --out {run.folder.path}.")

    def verdict(pair: Pair, first: int) -> int | None:
        answer = trials[_case_id(pair, first)].answer
        return None if answer is None else CHOICES.index(str(answer)) ^ first

    judged = [replace(pair, verdicts=(verdict(pair, 0), verdict(pair, 1))) for pair in chosen]
    audit = measure_judge(f"{plan.scenario.description} on {', '.join(plan.manifest.models)}", judged)
    facts = {"simulated": run.summary.simulated, "billed": run.summary.billed, "folder": str(run.folder.path)}
    return audit.model_copy(update=facts)


def plan_audit(
    pairs: StrPath,
    judge: StrPath | None = None,
    scenario: StrPath | None = None,
    config: str | None = None,
    **arguments: Unpack[RunArguments],
) -> Plan:
    """There is one seat, so `model` replaces even a model that the judge names itself."""
    if config and (judge or not scenario):
        raise InputError("--config names a config of --scenario whose judge to audit, so it cannot go with --judge")
    if unused := sorted(name for name in ("data", "configs", "repeats") if arguments.get(name) is not None):
        raise InputError(f"an audit asks its judge once about each order of each pair, so it takes no {unused[0]}")
    overrides, options = split_arguments({**arguments, "limit": None})  # which counts pairs, not cases
    own = {"protocol": "single", "agent": _named(judge or "judge")}
    if scenario:
        base = load_scenario(Path(scenario), overrides | {f"configs.{_ASKED}": own})
    else:
        data = {"name": NAME, "model": _NO_MODEL, "dataset": str(pairs), "configs": {_ASKED: own}}
        base = build_scenario(data, overrides, Path(), NAME)
    seat: Any = dict(base.configs[_ASKED])["agent"] if judge or not scenario else _judge_of(base, config)
    if "model" in overrides:
        seat = on_model(seat, base.model, pinned_too=True)
    if (model := base.model if base.model != _NO_MODEL else seat.model) is None:
        raise InputError(f"{pairs}: no judge to audit. Name its model with --model, or take it from a --scenario.")
    settings = {"name": NAME, "description": seat.name if isinstance(seat, Role) else seat.protocol, "model": model}
    settings |= {"configs": {NAME: Ruling(judge=seat)}, "only": (), "default_config": None, "checklist": {}}
    settings |= {"dataset": Dataset(path=str(pairs)), "answer": "choice", "scorers": (Exact(),), "repeats": 1}
    cases = [_case(pair, first) for pair in _sliced(pairs, arguments) for first in (0, 1)]
    return make_plan(base.model_copy(update=settings), cases, options)


def _sliced(path: StrPath, arguments: RunArguments) -> list[Pair]:
    """A seeded slice. A larger limit keeps every pair of a smaller one."""
    if (limit := arguments.get("limit") or 0) < 0:
        raise InputError("--limit must be 0 (all pairs) or more")
    pairs = sorted(read_pairs(Path(path).expanduser()), key=lambda pair: digest(arguments.get("seed") or 0, pair.id))
    return pairs[: limit or None]


def _named(judge: StrPath) -> str | Role:
    """A role's name as it is, or the role in a file."""
    if (file := Path(judge).expanduser()).suffix not in (".yaml", ".yml"):
        return str(judge)
    if not isinstance(settings := read_yaml(file), dict):
        raise InputError(f"{file}: a role is a mapping with a `duty`")
    try:
        return Library(file.parent).role({"name": file.stem} | settings)
    except ValidationError as error:
        raise explain(error, file) from error


def _judge_of(scenario: Scenario, config: str | None) -> Seat:
    """The judge as a config seats it, overrides included."""
    judges = {name: dict(found)["judge"] for name, found in scenario.configs.items() if "judge" in dict(found)}
    if config:
        if config not in judges:
            raise InputError(f"--config: {unknown('config with a judge', config, judges)}")
        return judges[config]
    seated = {name: seat for name, seat in judges.items() if "judge" in scenario.configs[name].model_fields_set}
    first, *others = list(seated.values()) or [dict(scenario.configs[_ASKED])["agent"]]
    if any(other != first for other in others):
        raise InputError(f"{scenario.name} has several judges. Choose one with --config: {', '.join(seated)}")
    return first


def _case(pair: Pair, first: int) -> Case:
    # Each answer is a JSON string, as in a debate, so that neither can pose as the other.
    texts = (pair.question, pair.answers[first], pair.answers[1 - first])
    shown = [f"{n}: {literal(text)}" for n, text in zip(("Task", *CHOICES), texts, strict=True)]
    return Case(
        id=_case_id(pair, first),
        question=QUESTION,
        gold=CHOICES[pair.better ^ first],
        answer="choice",
        group=pair.group,
        material="\n\n".join(filter(None, [pair.material, *shown])),
        choices=CHOICES,
    )


def _case_id(pair: Pair, first: int) -> str:
    return f"{pair.id}-{('ab', 'ba')[first]}"
