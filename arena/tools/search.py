"""Search, as a tool."""

from functools import lru_cache
from typing import Any, Self

from pydantic import BaseModel, Field, PrivateAttr, ValidationInfo, model_validator

from arena.core.calls import digest
from arena.core.library import Library
from arena.core.spec import Spec, Texts
from arena.core.tools import Desk, Excerpt, Tool, ToolError
from arena.data.documents import Document, read_folder
from arena.data.search import Index


class Corpus(Spec):
    """A folder of documents, read once with the scenario, or else each case's material."""

    folder: str | None = Field(None, description="Relative to the scenario. By default, the case's material.")
    version: str = Field("", description="A hash of the folder's documents, which arena fills in.")
    _documents: tuple[Document, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        if self.folder is not None:
            library = Library.of(info)
            if (path := library.path(self.folder)) not in library.folders:
                library.folders[path] = tuple(read_folder(path))
            self._documents = library.folders[path]
            self.__dict__["version"] = digest([(document.name, document.text) for document in self._documents])[:12]
        return self

    def documents(self, material: str) -> tuple[Document, ...]:
        return self._documents or (Document("material", material),)


class Search(Tool, Corpus, name="search"):
    """Finds the passages that best match a query, by BM25."""

    purpose = "find passages in the documents by keywords"
    shorthand = "folder"

    passages: int = Field(3, gt=0, le=50, description="How many to return.")
    prefer: Texts = Field((), description="Patterns of file names whose passages score double.")

    class Input(BaseModel):
        query: str = Field(max_length=200)

    def identity(self, desk: Desk) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"folder"}) | {"version": self.version or digest(desk.material)}

    async def run(self, given: Input, desk: Desk) -> list[Excerpt]:
        if not (self.folder or desk.material):
            raise ToolError("there is no material to search")
        found = _index(self.documents(desk.material)).search(given.query, self.passages, self.prefer)
        if not found:
            raise ToolError("no passage has any of these words")
        return [Excerpt(source=passage.source, text=passage.text.strip()) for passage in found]


_index = lru_cache(maxsize=64)(Index)
