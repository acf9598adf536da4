"""A user's own function, as a tool."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Self

from pydantic import BaseModel, Field, PositiveFloat, PrivateAttr, ValidationInfo, create_model, model_validator
from pydantic_core import to_json

from arena.core.library import Library
from arena.core.own_code import call_own, version_of
from arena.core.tools import Desk, Tool


class Function(Tool, name="function"):
    """A plain or async function. Its parameters are the input, and its docstring tells the agent what it is for."""

    shorthand = "path"

    path: str = Field(description="file.py:name or package.module:name")
    seconds: PositiveFloat = Field(60, description="The limit on one call.")
    version: str = Field("", description="By default a hash of its file. Results are kept until it changes.")
    _function: Callable[..., Any] = PrivateAttr()

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        self._function = Library.of(info).load(self.path)
        try:
            _input(self._function).model_json_schema()
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{self.path} must be a function with parameters that JSON can hold: {cause}") from error
        self.__dict__["version"] = self.version or version_of(self._function)
        return self

    def signature(self) -> tuple[str, str, type[BaseModel]]:
        purpose = " ".join((inspect.getdoc(self._function) or "").split())
        return self.path.rpartition(":")[2], purpose, _input(self._function)

    def identity(self, desk: Desk) -> dict[str, Any]:
        return {"path": self.path, "version": self.version}

    async def run(self, given: BaseModel, desk: Desk) -> str:
        result = await call_own(f"the tool {self.path}", partial(self._function, **dict(given)), self.seconds)
        return result if isinstance(result, str) else to_json(result, fallback=str).decode()


@cache
def _input(function: Callable[..., Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (str if it.annotation is it.empty else it.annotation, ... if it.default is it.empty else it.default)
        for name, it in inspect.signature(function, eval_str=True).parameters.items()
        if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
    }
    if "tool" in fields:
        raise ValueError("no parameter may be named `tool`")
    return create_model("Input", **fields)
