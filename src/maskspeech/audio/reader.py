"""One reader for files and arrays."""

import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.audio.ahead import read_ahead
from maskspeech.audio.container import AudioFile, open_local
from maskspeech.audio.mixdown import mono_blocks
from maskspeech.audio.quality import Quality
from maskspeech.audio.samples import BLOCK_SAMPLES, RATE, Samples, check_number, check_rate
from maskspeech.audio.track import Piece
from maskspeech.audio.uniform import uniform_blocks
from maskspeech.support.errors import AudioError, TooLongError, UsageError

Source = str | os.PathLike[str] | bytes | BinaryIO | tuple[ArrayLike, int]

READING_VERSION = 3  # Raise it when a file can give other samples than before, so that caches are renewed.
MOST_ARRAY_CHANNELS = 64
_LEAST_SECONDS_TO_SEEK = 3
_NAMELESS = "the audio"

# A pipe or a download can be read only once, and one source may be opened as several recordings.
_seekable_copies: weakref.WeakKeyDictionary[BinaryIO, BinaryIO] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Upload:
    """A file that is open already, under the name that its sender gave it."""

    name: str
    file: BinaryIO
    most_seconds: float


class Recording:
    """A path, a file's bytes, an open file or `(samples, rate)`. It is read block by block, in flat memory.

    `track` and `channel` are numbered from 1. Without them, the track is the one that a player chooses,
    and its channels are mixed down.
    """

    def __init__(self, source: Source | Upload, track: int | None = None, channel: int | None = None) -> None:
        self.track, self.channel = _checked_number("track", track), _checked_number("channel", channel)
        if isinstance(source, bytes | bytearray | memoryview):
            source = Upload(_NAMELESS, io.BytesIO(source), np.inf)
        elif hasattr(source, "read"):
            source = _as_upload(cast(BinaryIO, source))
        self._array: tuple[NDArray[np.generic], int] | None = None
        self._upload = source if isinstance(source, Upload) else None
        self.most_seconds = source.most_seconds if isinstance(source, Upload) else np.inf
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        if isinstance(source, Upload):
            self.name = source.name
        elif isinstance(source, str | os.PathLike):
            self.name = os.fspath(source)
        else:
            self.name = "the array"
            self._array = _checked_array(source)
            check_number(self.name, "track", self.track, 1)
            check_number(self.name, "channel", self.channel, len(self._array[0]))
        self.warnings: list[str] = []  # They are complete once `blocks` is exhausted.
        # It sees each (channels, n) block with its rate, as decoded, and may be called from another thread.
        self.observer: Callable[[NDArray[np.generic], int], None] | None = None

    @property
    def is_file(self) -> bool:
        return self._array is None

    def header(self) -> tuple[int, float | None]:
        """The source's own rate, and its length in seconds if it states one."""
        if self._array:
            channels, rate = self._array
            return rate, channels.shape[1] / rate
        with self.audio_file() as file:
            return file.track.rate, file.stated_seconds()

    def channel_count(self) -> int:
        """Counts the track's channels, whether or not one of them was chosen."""
        if self._array:
            return len(self._array[0])
        with self.audio_file() as file:
            return file.track.channel_count

    def bit_depth(self) -> int | None:
        """The bits in a stored sample, or None for a lossy codec. 24 bits are read as the top of an int32."""
        if self._array:
            return 8 * self._array[0].dtype.itemsize
        with self.audio_file() as file:
            return file.track.bit_depth

    def source_blocks(self) -> Iterator[NDArray[np.generic]]:
        """Yields (channels, n) bit for bit, at the rate that `header` gives and in the source's own type."""
        channels = 1 if self.channel else self.channel_count()
        return uniform_blocks(self._pieces(), self.header()[0], channels)

    def blocks(self, rate: int = RATE) -> Iterator[Samples]:
        quality = Quality()
        with closing(read_ahead(self._pieces())) as pieces:
            yield from mono_blocks(pieces, rate, quality)
        self.warnings += quality.warnings()

    def read(self, rate: int = RATE) -> Samples:
        return np.concatenate(list(self.blocks(rate)))

    def excerpt(self, start: float, end: float, duration: float, rate: int = RATE) -> Samples:
        """The samples between two times. Where the format allows, what comes before is not decoded.

        `duration` is the decoded length of the whole, which shows whether the timestamps can be trusted.
        """
        if self.is_file and start > _LEAST_SECONDS_TO_SEEK:
            with self.audio_file() as file:
                if file.seek(start, duration):
                    at = file.track.clock.seconds
                    pieces = ((self._own_channel(block), own) for block, own in file.pieces())
                    return _between(
                        mono_blocks(pieces, rate, Quality()), (start - at) * rate, (end - at) * rate
                    )
        return _between(self.blocks(rate), start * rate, end * rate)

    def opened(self) -> AbstractContextManager[BinaryIO]:
        """The bytes of a file, from their start."""
        if self._upload is None:
            return open_local(self.name)
        self._upload.file.seek(0)
        return nullcontext(self._upload.file)

    @contextmanager
    def audio_file(self) -> Iterator[AudioFile]:
        with self.opened() as raw, closing(AudioFile(self.name, raw, self.track)) as file:
            check_number(self.name, "channel", self.channel, file.track.channel_count)
            yield file

    def _pieces(self) -> Generator[Piece, None, None]:
        self.warnings = []
        seconds = 0.0
        for block, rate in self._decoded():
            seconds += block.shape[1] / rate
            check_duration(self.name, seconds, self.most_seconds)
            piece = self._own_channel(block), rate
            if self.observer:
                self.observer(*piece)
            yield piece
        if not seconds:
            raise AudioError(f"{self.name} is not audio, or holds no samples")

    def _own_channel(self, block: NDArray[np.generic]) -> NDArray[np.generic]:
        # A file may go on with fewer channels than it began with.
        return block[: self.channel][-1:] if self.channel else block

    def _decoded(self) -> Iterator[Piece]:
        if self._array:
            channels, rate = self._array
            for start in range(0, channels.shape[1], BLOCK_SAMPLES):
                yield channels[:, start : start + BLOCK_SAMPLES], rate
            return
        with self.audio_file() as file:
            yield from file.pieces()
            self.warnings += file.warnings


def _as_upload(file: BinaryIO) -> Upload:
    """A file that can seek is read from its start, and any other from where it stands. Neither is closed."""
    name = own if isinstance(own := getattr(file, "name", None), str) else _NAMELESS
    if getattr(file, "closed", False) or isinstance(file, io.TextIOBase):
        raise AudioError(f'{name} must be open for reading bytes, as with open(path, "rb")')
    try:
        file.read(0)
        if not (hasattr(file, "seekable") and file.seekable()) and file not in _seekable_copies:
            copy = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115 (It is closed with the source.)
            weakref.finalize(file, copy.close)
            shutil.copyfileobj(file, copy)
            _seekable_copies[file] = copy
    except OSError as error:
        raise AudioError(f"{name} cannot be read: {error}") from error
    return Upload(name, _seekable_copies.get(file, file), np.inf)


def _between(blocks: Iterator[Samples], first: float, last: float) -> Samples:
    kept, at = [np.zeros(0, np.float32)], 0
    for block in blocks:
        if at + len(block) > first:
            kept.append(block[max(0, round(first) - at) : round(last) - at])
        at += len(block)
        if at >= round(last):
            break
    return np.concatenate(kept)


def check_duration(name: str, seconds: float, most_seconds: float) -> None:
    if seconds > most_seconds + 1e-6:
        raise TooLongError(f"{name} is longer than the limit of {most_seconds:g} s")


def read(source: Source, rate: int = RATE) -> Samples:
    """All of a recording in memory."""
    return Recording(source).read(rate)


def _checked_number(what: str, number: object) -> int | None:
    if number is None:
        return None
    if not isinstance(number, Integral) or isinstance(number, bool) or int(number) < 1:
        raise UsageError(f"a {what} is a whole number, counted from 1, not {number!r}")
    return int(number)


def _checked_array(source: object) -> tuple[NDArray[np.generic], int]:
    """The samples as (channels, n), and their rate."""
    if not (isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[1], Real)):
        raise AudioError("audio must be a path, a file's bytes, an open file or a pair (samples, rate)")
    samples, rate = np.asarray(source[0]), float(source[1])
    if not rate.is_integer():
        raise AudioError(f"the array's rate must be a whole number of Hz, not {rate}")
    if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2):
        raise AudioError(
            f"the array must hold real numbers in 1 or 2 dimensions, not {samples.dtype} {samples.shape}"
        )
    check_rate("the array", int(rate))
    if not samples.size:
        raise AudioError("the array holds no samples")
    channels = np.atleast_2d(samples)
    if channels.shape[0] > channels.shape[1]:
        channels = channels.T
    if len(channels) > MOST_ARRAY_CHANNELS:
        raise AudioError(f"the array of shape {samples.shape} has more than {MOST_ARRAY_CHANNELS} channels")
    return channels, int(rate)
