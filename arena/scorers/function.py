"""A user's own scorer."""

import inspect
from collections.abc import Callable
from typing import Any, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from arena.core.calls import digest
from arena.core.errors import TrialError
from arena.core.library import Library
from arena.core.own_code import located
from arena.core.task import Case
from arena.moderator.moderator import Moderator
from arena.scorers.base import Scorer, Submission


class Function(Scorer, name="function"):
    """Your own `score(answer, case)`, plain or async, which returns a number from 0 to 1 or a bool."""

    shorthand = "path"
    free = False  # it may be slow, or call a model of its own

    path: str = Field(description="file.py:name or package.module:name")
    _function: Callable[..., Any] = PrivateAttr()

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        self._function = Library.of(info).load(self.path)
        try:
            inspect.signature(self._function).bind("answer", "case")
        except TypeError as error:
            raise ValueError(f"{self.path} must be a function of (answer, case): {error}") from error
        return self

    @property
    def label(self) -> str:
        return self.name or self.path.rpartition(":")[2]

    def identity(self) -> str:
        """An edited function is another scorer, whose scores a gate must not compare with the old one's."""
        plain = inspect.isfunction(self._function)
        return digest(inspect.getsource(self._function) if plain else self.path)

    async def score(self, submission: Submission, case: Case, moderator: Moderator) -> float | None:
        if moderator.venue.rehearsal:
            return 0.0
        try:
            result = self._function(submission.answer, case)
            result = await result if inspect.isawaitable(result) else result
            score = None if result is None else float(result)
        except Exception as error:
            raise TrialError(f"the scorer {self.path} failed: {located(error)}") from error
        if score is not None and not 0 <= score <= 1:
            raise TrialError(f"the scorer {self.path} returned {result!r}, which is not from 0 to 1")
        return score
