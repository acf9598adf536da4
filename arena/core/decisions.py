"""Decision rules: pure functions from ballots to a winner. No outcome depends on the ballots' order."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from fractions import Fraction
from random import Random
from typing import Literal

from arena.core.replies import Review
from arena.core.turns import Turn, valid

Counting = Literal["plurality", "majority", "supermajority", "unanimity", "confidence"]


def leaders(ballots: Sequence[Turn], rule: Counting = "plurality") -> list[Turn]:
    """One ballot for each position that wins: none when the rule is not met, several on a tie.

    Invalid ballots abstain, so shares are of the valid ones.
    """
    backers: dict[Hashable, list[Turn]] = defaultdict(list)
    for ballot in (cast := valid(ballots)):
        backers[ballot.position].append(ballot)
    weights = {position: sum(_weight(turn, rule) for turn in turns) for position, turns in backers.items()}
    most = max(weights.values(), default=0)
    needed = {"majority": len(cast) // 2 + 1, "supermajority": Fraction(2 * len(cast), 3), "unanimity": len(cast)}
    if most < needed.get(rule, 0):  # type: ignore[operator]
        return []
    return [backers[position][0] for position in sorted(backers, key=repr) if weights[position] == most]


def best_so_far(turns: Sequence[Turn], like: str, rng: Random) -> Turn | None:
    """The answer to give when a debate is cut short, from among its turns of the kind `like`.

    Where critics scored drafts, it is the best scored; a revision that nobody has scored yet counts as
    good as the draft that it replaces. Otherwise it is the commonest of the speakers' latest answers.
    """
    answers = [turn for turn in valid(turns) if turn.kind == like or turn.answer is not None]
    scores = {turn.saw[-1]: turn.reply.overall for turn in turns if isinstance(turn.reply, Review) and turn.saw}
    if any(answer in scores for answer in answers):
        ranked, score = [], 0.0
        for order, answer in enumerate(answers):
            score = scores.get(answer, score)
            ranked.append((score, order))
        return answers[max(ranked)[1]]
    tied = leaders(list({turn.speaker: turn for turn in answers}.values()))
    return rng.choice(tied) if tied else None


def _weight(ballot: Turn, rule: Counting) -> Fraction:
    # Exact fractions, since a sum of floats depends on their order.
    return Fraction(str(ballot.confidence)) if rule == "confidence" and ballot.confidence is not None else Fraction(1)
