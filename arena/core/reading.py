"""Read a user's file, within a limit on its size."""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

from arena.core.errors import InputError

MEGABYTE = 2**20
MAX_BYTES = 100 * MEGABYTE


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The file's content, unpacked if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error
    check_size(path, len(data), limit)
    return data


def check_size(path: Path, size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise InputError(f"{path}: its content is over the limit of {limit // MEGABYTE} MB. Split it into parts.")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    data = read_bytes(path, limit)
    try:
        return tidy(data.decode(_encoding(data)))
    except UnicodeError as error:
        raise InputError(f"{path}: is not text in an encoding that arena knows. Save it as UTF-8.") from error


def tidy(text: str) -> str:
    """One kind of line end and of space, and no NULs or byte-order marks."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").replace("\0", "").replace("\ufeff", "")


def _encoding(data: bytes) -> str:
    with suppress(UnicodeError):
        data.decode()
        return "utf-8"  # never left to a guess
    import chardet

    return chardet.detect(data)["encoding"] or "utf-8"
