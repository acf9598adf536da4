"""Find bundled files, and write files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent.parent
# A wheel carries roles/, scenarios/, evals/ and the study inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent


def locate(path: StrPath) -> Path:
    """The path as given if it exists, otherwise the bundled file of that name if there is one."""
    given = Path(path).expanduser()
    return BUNDLED / given if not given.exists() and (BUNDLED / given).exists() else given


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it is written in full."""
    scratch = path.with_name(f".{path.name}.partial")
    scratch.unlink(missing_ok=True)  # in someone else's folder it may be a link to any file
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
