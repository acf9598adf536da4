"""Compressed chunks of lines, which the page inflates only when it needs one of them."""

import zlib
from base64 import b64encode
from collections.abc import Iterator

from markupsafe import Markup

CHUNK_BYTES = 2**18


class Pack:
    def __init__(self) -> None:
        self._chunks: list[tuple[int, bytes]] = []  # each with the number of its first line
        self._lines: list[bytes] = []
        self._count = self._size = 0

    def add(self, line: bytes) -> int:
        """Returns the number by which the page asks for the line."""
        self._lines.append(line)
        self._count += 1
        self._size += len(line)
        if self._size >= CHUNK_BYTES:
            self._seal()
        return self._count - 1

    def chunks(self) -> Iterator[tuple[int, Markup]]:
        self._seal()
        return ((first, Markup(b64encode(chunk).decode())) for first, chunk in self._chunks)

    def inflated(self) -> Iterator[bytes]:
        self._seal()
        return (zlib.decompress(chunk) for _, chunk in self._chunks)

    def _seal(self) -> None:
        if self._lines:
            self._chunks.append((self._count - len(self._lines), zlib.compress(b"\n".join([*self._lines, b""]), 1)))
            self._lines, self._size = [], 0
