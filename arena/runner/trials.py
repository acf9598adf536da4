"""Solve and score one trial."""

from collections.abc import Sequence
from typing import Any

from arena.core.calls import digest
from arena.core.errors import RunHalted, TrialError
from arena.core.task import Case
from arena.core.trial import Trial, trial_id
from arena.moderator.exchange import NotRecorded
from arena.moderator.moderator import Moderator
from arena.moderator.protocol import Protocol
from arena.moderator.venue import Venue
from arena.runner.transcript import save_turns, supporting_quotes
from arena.scorers.base import Scorer, Submission


async def solve(venue: Venue, name: str, config: Protocol, case: Case, repeat: int) -> Trial:
    """The trial, not yet scored. The config is handed the case's task, never the case."""
    moderator = Moderator(venue, case.id, repeat)
    try:
        final = await moderator.hold(config, case.task())
    except (TrialError, RunHalted) as error:
        return unfinished(name, case, repeat, error).model_copy(update={"cost": moderator.spent})
    except NotRecorded as error:
        raise NotRecorded(f"config {name}, case {case.id}, repeat {repeat}: {error}") from None
    turns = save_turns(final, trial_id(name, case.id, repeat))
    calls = [turn for turn in turns if turn.model]
    answered = final.answer is not None
    return Trial(
        **_place(name, case, repeat),
        status="ok" if answered else "invalid",
        answer=final.answer,
        stop_reason=final.stop_reason,
        cause=None if answered else final.invalid or f"no_answer: the final turn is a {final.kind}",
        confidence=final.confidence,
        quotes=supporting_quotes(final) if answered else [],
        cost=final.usage,
        seconds=round(final.seconds, 3),
        calls_hash=digest([turn.key for turn in turns if turn.key]),
        deterministic=bool(calls) and all(turn.temperature == 0 for turn in calls),
        turns=turns,
    )


async def score(venue: Venue, trial: Trial, case: Case, scorers: Sequence[Scorer]) -> Trial:
    """Fill in the trial's scores, and those of the answers that its turns gave on the way."""
    if trial.answer is None:
        if trial.status == "invalid":
            trial.scores = {scorer.label: 0.0 if scorer.applies(case) else None for scorer in scorers}
            trial.score = 0.0
        return trial
    quality, moderator = scorers[0], Moderator(venue, case.id, trial.repeat, "score")
    try:
        submission = Submission(trial.answer, trial.quotes)
        scores = {
            scorer.label: await scorer.score(submission, case, moderator) if scorer.applies(case) else None
            for scorer in scorers
        }
        if scores[quality.label] is None:
            raise TrialError(f"the scorer {quality.label} gave no score")
        for turn in trial.turns:
            answer = (turn.reply or {}).get("answer")
            if answer is not None and quality.free:
                turn.score = await quality.score(Submission(answer, turn.quotes), case, moderator)
            else:
                turn.score = scores[quality.label] if answer == trial.answer else None
    except (TrialError, RunHalted) as error:
        trial.status, trial.cause, trial.score, trial.scores = "error", _cause(error), None, {}
    else:
        trial.status, trial.cause, trial.score, trial.scores = "ok", None, scores[quality.label], scores
    trial.scoring_cost = moderator.spent
    return trial


def unfinished(name: str, case: Case, repeat: int, error: Exception) -> Trial:
    return Trial(**_place(name, case, repeat), status="error", cause=_cause(error))


def _place(name: str, case: Case, repeat: int) -> dict[str, Any]:
    return {"config": name, "case": case.id, "repeat": repeat, "group": case.group}


def _cause(error: Exception) -> str:
    return f"{'halted' if isinstance(error, RunHalted) else 'failed'}: {error}"
