"""Reading one open file at several places at once."""

import io
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO


class FileView(io.RawIOBase, BinaryIO):
    """The bytes of a file from `start` to `end`, with a position of its own.

    `patches` replace a few bytes, at positions counted from `start`. Views that are read by several threads
    must share a `lock`. No seek fails, wherever a damaged header points.
    """

    def __init__(
        self,
        file: BinaryIO,
        start: int,
        end: int,
        patches: Mapping[int, bytes] | None = None,
        lock: AbstractContextManager[object] | None = None,
    ) -> None:
        self._file, self._start, self._size = file, start, end - start
        self._patches, self._lock = patches or {}, lock or nullcontext()
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def read(self, size: int = -1) -> bytes:
        left = self._size - self._at
        if left <= 0:
            return b""
        with self._lock:
            self._file.seek(self._start + self._at)
            content = bytearray(self._file.read(left if size < 0 else min(size, left)))
        for start, patch in self._patches.items():
            for at, byte in enumerate(patch, start - self._at):
                if 0 <= at < len(content):
                    content[at] = byte
        self._at += len(content)
        return bytes(content)
