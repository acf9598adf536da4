"""Python, as a tool."""

from pydantic import BaseModel

from arena.core.tools import Desk, Tool, ToolError
from arena.tools.sandbox import Limits, run_python, unfenced


class Python(Tool, Limits, name="python"):
    """Runs code in the sandbox, afresh each time."""

    purpose = "run Python and see what it prints"

    class Input(BaseModel):
        code: str

    async def run(self, given: Input, desk: Desk) -> str:
        result = await run_python(unfenced(given.code), limits=self)
        if not result.ok:
            raise ToolError(result.output)
        return result.output or "It printed nothing."
