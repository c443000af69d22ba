"""One reader for files and arrays."""

import os
from collections.abc import Iterator
from itertools import groupby
from numbers import Real
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.audio.container import open_audio
from maskspeech.audio.samples import BLOCK_SAMPLES, RATE, Resampler, Samples, to_mono
from maskspeech.errors import AudioError

Source = str | os.PathLike[str] | tuple[ArrayLike, int]

LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
MOST_ARRAY_CHANNELS = 64


class Recording:
    """A path or `(samples, rate)`, read block by block, so that its length costs no memory."""

    def __init__(self, source: Source) -> None:
        self._array: tuple[NDArray[np.generic], int] | None = None
        if isinstance(source, str | os.PathLike):
            self.name = os.fspath(source)
            self.path: Path | None = Path(source)
        else:
            self.path = None
            self.name = "the array"
            self._array = _checked_array(source)
        self.warnings: list[str] = []  # complete once `blocks` is exhausted

    def header(self) -> tuple[int, float | None]:
        """The source's own rate, and its length in seconds if it states one."""
        if self._array:
            channels, rate = self._array
            return rate, channels.shape[1] / rate
        with open_audio(self.name) as file:
            return file.rate, file.stated_seconds

    def blocks(self, rate: int = RATE) -> Iterator[Samples]:
        self.warnings = []
        empty = True
        for source_rate, blocks in groupby(self._source_blocks(), key=itemgetter(1)):
            if not LOWEST_RATE <= source_rate <= HIGHEST_RATE:
                raise AudioError(
                    f"{self.name} has a rate of {source_rate} Hz, outside {LOWEST_RATE} to {HIGHEST_RATE} Hz"
                )
            resampler = Resampler(source_rate, rate)
            for block, _ in blocks:
                empty = False
                yield from resampler.push(self._finite(block))
            yield from resampler.flush()
        if empty:
            raise AudioError(f"{self.name} holds no samples")

    def read(self, rate: int = RATE) -> Samples:
        return np.concatenate(list(self.blocks(rate)))

    def _source_blocks(self) -> Iterator[tuple[Samples, int]]:
        if self._array:
            channels, rate = self._array
            for start in range(0, channels.shape[1], BLOCK_SAMPLES):
                yield to_mono(channels[:, start : start + BLOCK_SAMPLES]), rate
            return
        with open_audio(self.name) as file:
            yield from file.blocks()
            if file.damaged:
                self.warnings.append("the file is truncated or damaged; only what decodes was used")

    def _finite(self, block: Samples) -> Samples:
        if np.isfinite(block).all():
            return block
        warning = "some samples are NaN or infinite; they were read as silence"
        if warning not in self.warnings:
            self.warnings.append(warning)
        return np.nan_to_num(block, nan=0, posinf=0, neginf=0)


def read(source: Source, rate: int = RATE) -> Samples:
    """All of a recording in memory."""
    return Recording(source).read(rate)


def _checked_array(source: object) -> tuple[NDArray[np.generic], int]:
    """The samples as (channels, n), and their rate."""
    if not (isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[1], Real)):
        raise AudioError("audio must be a path or a pair (samples, rate)")
    samples, rate = np.asarray(source[0]), float(source[1])
    if not rate.is_integer():
        raise AudioError(f"the array's rate must be a whole number of Hz, not {rate}")
    if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2):
        raise AudioError(
            f"the array must hold real numbers in 1 or 2 dimensions, not {samples.dtype} {samples.shape}"
        )
    if not samples.size:
        raise AudioError("the array holds no samples")
    channels = np.atleast_2d(samples)
    if channels.shape[0] > channels.shape[1]:
        channels = channels.T
    if len(channels) > MOST_ARRAY_CHANNELS:
        raise AudioError(f"the array of shape {samples.shape} has more than {MOST_ARRAY_CHANNELS} channels")
    return channels, int(rate)
