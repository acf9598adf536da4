"""A trial's workspace. Its files live in memory, so that no name can reach the disk or another trial."""

from pydantic import BaseModel, Field

from arena.core.errors import unknown
from arena.core.tools import Desk, Tool, ToolError

MAX_FILE_CHARS = 100_000


class ReadFile(Tool, name="read_file"):
    purpose = "read a file of the workspace"
    journaled = False  # like WriteFile, it follows from the journaled replies alone

    class Input(BaseModel):
        path: str = Field(max_length=100)

    async def run(self, given: Input, desk: Desk) -> str:
        if (name := _inside(given.path)) not in desk.files:
            raise ToolError(unknown("file", name, desk.files))
        return desk.files[name]


class WriteFile(Tool, name="write_file"):
    purpose = "write a file of the workspace"
    journaled = False  # a resumed trial must write again, to have its files back

    class Input(BaseModel):
        path: str = Field(max_length=100)
        text: str

    async def run(self, given: Input, desk: Desk) -> str:
        if len(given.text) > MAX_FILE_CHARS:
            raise ToolError(f"a file holds at most {MAX_FILE_CHARS:,} characters")
        desk.files[name := _inside(given.path)] = given.text
        return f"Wrote {name}."


def _inside(path: str) -> str:
    parts = path.strip().replace("\\", "/").removeprefix("./").split("/")
    if not path.isprintable() or {"", ".", "..", "~"} & set(parts):
        raise ToolError(f"{path!r} is not in the workspace. Give a name such as notes.txt.")
    return "/".join(parts)
