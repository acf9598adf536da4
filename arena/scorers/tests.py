"""Score code by running tests on it."""

from arena.core.task import Case
from arena.moderator.moderator import Moderator
from arena.scorers.base import Scorer, Submission
from arena.tools.sandbox import Limits, run_python, unfenced


class Tests(Scorer, Limits, name="tests"):
    """1 when the gold, which is Python source, runs to its end after the answer in the sandbox."""

    kinds = ("code",)
    shorthand = "seconds"

    def check(self, case: Case) -> None:
        try:
            compile(unfenced(str(case.gold)), "gold", "exec")
        except SyntaxError as error:
            raise ValueError(f"its gold must be tests in Python, but line {error.lineno} has: {error.msg}") from None

    async def score(self, submission: Submission, case: Case, moderator: Moderator) -> float:
        if moderator.venue.rehearsal:
            return 0.0
        result = await run_python(unfenced(str(submission.answer)), unfenced(str(case.gold)), self)
        return float(result.ok)
