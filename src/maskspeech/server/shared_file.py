"""Temporary files with no name on the disk, of which nothing is left even if the process is killed."""

import os
import threading
import weakref
from tempfile import TemporaryFile
from typing import BinaryIO, cast

from maskspeech.audio.view import FileView
from maskspeech.support.errors import MaskSpeechError


class SharedFile:
    """A temporary file that several threads can read at once. It is closed when the last lets go of it."""

    def __init__(self, file: BinaryIO | None = None) -> None:
        self._file = file or cast(BinaryIO, TemporaryFile(buffering=0))  # noqa: SIM115
        self._lock = threading.Lock()
        self.size = self._file.seek(0, os.SEEK_END)
        weakref.finalize(self._lock, self._file.close)  # Each reader holds the lock too.

    def append(self, content: bytes) -> None:
        with self._lock:
            self._file.seek(self.size)
            end = self.size + len(content)
            try:
                while self.size < end:  # A disk that is nearly full takes only a part.
                    self.size += self._file.write(content[self.size - end :])
            except OSError as error:
                raise MaskSpeechError(
                    f"the server's temporary folder cannot take the recording: {error.strerror}"
                ) from error

    def read(self, offset: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(count)

    def reader(self) -> BinaryIO:
        """Gives an open file with a position of its own."""
        return FileView(self._file, 0, self.size, lock=self._lock)
