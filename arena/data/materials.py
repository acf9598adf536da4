"""A case's material: the text itself, or the path of a document in the dataset's folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from arena.data.documents import SUFFIXES, is_within, read_document

# Formats that arena cannot read are listed too, so that a file's name is never taken for the document.
_ENDINGS = "|".join(map(re.escape, [*SUFFIXES, ".doc", ".odt", ".rtf", ".pages", ".png", ".jpg", ".jpeg", ".tiff"]))
_PATH = re.compile(rf"(?!\w+://)[^\n]{{1,250}}({_ENDINGS})\s*", re.IGNORECASE)


def looks_like_path(value: object) -> bool:
    return isinstance(value, str) and _PATH.fullmatch(value) is not None


class Materials:
    """Reads the values of one dataset's material column, each document once."""

    def __init__(self, folder: Path, column: Sequence[object]) -> None:
        self._folder = folder
        self._mostly_paths = 2 * sum(map(looks_like_path, column)) >= sum(map(bool, column))
        self._texts: dict[str, str] = {}

    def read(self, value: str) -> str:
        if not looks_like_path(value):
            return value
        if value not in self._texts:
            self._texts[value] = self._read_path(value)
        return self._texts[value]

    def _read_path(self, value: str) -> str:
        path = self._folder / value.replace("\\", "/")
        # os.path answers False for a name that is too long, where pathlib raises.
        if not self._mostly_paths and " " in value and not os.path.isfile(path):  # noqa: PTH113
            return value  # a sentence, such as "Please see invoice.pdf"
        if not is_within(path, self._folder):
            raise ValueError(
                f"material: {value!r} is hidden or outside {self._folder.resolve()}, so it is not sent to a model. "
                "Move it there, or name its folder in the scenario as dataset.documents."
            )
        document = read_document(path)
        if document.unread_pages:
            raise ValueError(f"{path}: page {document.unread_pages[0]} is a scan without text. Run OCR on the file.")
        return document.text
