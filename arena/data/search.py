"""Split documents into passages and rank them for a query, with the BM25 of SQLite's full-text search."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import pairwise

from arena.core.answers import fold
from arena.data.documents import Document

PASSAGE_CHARS = 700
_PREFERENCE = 2.0
_NUMBERED = r"[ \t]*(?:#+|(?:Section |SECTION |Article |ARTICLE )?\d+[.\d)]*|第\w{1,5}条)"
_HEADING = re.compile(rf"^{_NUMBERED}\s+([^\Wa-z\d][^.:。：\n]{{1,40}})(?:[.:：]|$)", re.MULTILINE)
# Where to end a passage, best first: before a clause; after a paragraph, a sentence, a line or a word.
_BREAKS = [
    re.compile(mark)
    for mark in (rf"\n(?={_NUMBERED}\s+[^\Wa-z\d])", r"\n\s*\n", r"[.!?;]\s+|[。！？；]", r"\n", r"[\s，、]")
]
# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, which do not set every word apart with spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
# Questions are full of these and documents are not, so BM25 would take them for rare and telling.
_ASKING = re.compile(
    r"\b(what|which|who|whom|when|where|why|how|many|much|long|does|do|did|is|are|there|can|may|must"
    r"|the|an?|of|on|to|in|or|its?|s|contract|document)\b"
)


@dataclass(frozen=True, slots=True)
class Passage:
    source: str  # the document's name
    start: int  # the offset in the document's text
    text: str
    page: int | None = None


def split(document: Document, size: int = PASSAGE_CHARS) -> Iterator[Passage]:
    """Passages of at most `size` characters that together hold the whole text."""
    text, start = document.text, 0
    while start < len(text):
        end = start + size
        if end < len(text):
            ends = ([found.end() for found in mark.finditer(text, start + size // 3, end)] for mark in _BREAKS)
            end = next(filter(None, ends), [end])[-1]
        if text[start:end].strip():
            yield Passage(document.name, start, text[start:end], document.page(start))
        start = end


class Index:
    """The passages of some documents, ready to search. For one material: Index([Document("material", text)])."""

    def __init__(self, documents: Iterable[Document], size: int = PASSAGE_CHARS) -> None:
        self.passages = [passage for document in documents for passage in split(document, size)]
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute("CREATE VIRTUAL TABLE passages USING fts5(body, heading, content='', tokenize=porter)")
        rows = (
            (number, _terms(passage.text), _terms(" ".join(_HEADING.findall(passage.text))))
            for number, passage in enumerate(self.passages)
        )
        self._database.executemany("INSERT INTO passages (rowid, body, heading) VALUES (?, ?, ?)", rows)

    def search(self, query: str, limit: int = 3, prefer: Collection[str] = ()) -> list[Passage]:
        """The best passages first. One from a source that matches a pattern in `prefer` scores double."""
        terms = list(dict.fromkeys(_terms(_ASKING.sub(" ", fold(query))).split()))[:200]
        if not terms:
            return []
        # A word may be everywhere, as "term" is in a contract, and still be rare as a heading.
        match = " OR ".join(f'body:"{term}" OR heading:"{term}"' for term in terms)
        found = self._database.execute("SELECT rowid, rank FROM passages WHERE passages MATCH ?", [match])

        def order(hit: tuple[int, float]) -> tuple[float, int]:
            number, rank = hit  # ranks are negative, and the lowest is best
            preferred = any(fnmatch(self.passages[number].source, pattern) for pattern in prefer)
            return rank * (_PREFERENCE if preferred else 1), number

        return [self.passages[number] for number, _ in sorted(found, key=order)[:limit]]


def _terms(text: str) -> str:
    """Words; and for text without spaces, each character and each pair, spelled as code points."""

    def spelled(run: re.Match[str]) -> str:
        codes = [f"u{ord(character)}" for character in run[0]]
        return " ".join(["", *codes, *map("".join, pairwise(codes)), ""])

    return " ".join(re.findall(r"[^\W_]+", _UNSPACED.sub(spelled, fold(text))))
