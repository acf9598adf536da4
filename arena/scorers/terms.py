"""Score a text by the required terms that it holds."""

from arena.core.answers import Answer
from arena.core.quotes import find_quote, words
from arena.core.task import Case
from arena.moderator.moderator import Moderator
from arena.scorers.base import Scorer, Submission


class Terms(Scorer, name="terms"):
    """The share of the gold's terms that the answer holds, as whole words and numbers. "a|b" takes either."""

    kinds = ("text",)

    def check(self, case: Case) -> None:
        for forms in _terms(case.gold):
            if not any(map(words, forms)):
                raise ValueError(f"its term {'|'.join(forms)!r} holds no word or number")

    async def score(self, submission: Submission, case: Case, moderator: Moderator) -> float:
        held = [any(find_quote(form, str(submission.answer)) for form in forms) for forms in _terms(case.gold)]
        return sum(held) / len(held)


def _terms(gold: Answer | None) -> list[list[str]]:
    return [str(term).split("|") for term in (gold if isinstance(gold, list) else [gold])]
