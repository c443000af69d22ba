"""Sample formats, mixing down and resampling."""

from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray

RATE = 16_000
BLOCK_SAMPLES = 1 << 16
_CANCELLED = 0.1
Samples = NDArray[np.float32]

# FFmpeg's default filter of 32 taps droops below 7 kHz, which looks like a mask.
_RESAMPLER_OPTIONS = {"filter_size": "96", "cutoff": "0.97"}


def to_mono(channels: NDArray[np.generic]) -> Samples:
    """(channels, n) of any number type → (n,), with integers scaled to ±1 and floats left as they are."""
    with np.errstate(over="ignore", invalid="ignore"):  # the reader reports what is not finite
        mono = channels[0].astype(np.float32)
        for channel in channels[1:]:
            mono += channel.astype(np.float32)
        if channels.dtype.kind == "f":
            return mono / np.float32(len(channels))
    full_scale = 2.0 ** (8 * channels.dtype.itemsize - 1)
    mono /= np.float32(len(channels) * full_scale)
    return mono - np.float32(1) if channels.dtype.kind == "u" else mono


def mixed_down(channels: NDArray[np.generic], warnings: list[str]) -> Samples:
    """`to_mono`, with NaN and infinity as silence. What is lost adds to `warnings`, once."""
    mono, warning = to_mono(channels), None
    if not np.isfinite(mono).all():
        mono = np.nan_to_num(mono, nan=0, posinf=0, neginf=0)
        warning = "some samples are NaN or infinite; they were read as silence"
    elif len(channels) == 2 and np.ptp(mono) < _CANCELLED * np.ptp(to_mono(channels[:1])):
        warning = "the two channels cancel when they are mixed; one is inverted, so use the other alone"
    if warning and warning not in warnings:
        warnings.append(warning)
    return mono


class Resampler:
    """Changes the rate of a mono signal that arrives in blocks."""

    def __init__(self, source_rate: int, target_rate: int) -> None:
        self._source_rate, self._target_rate = source_rate, target_rate
        self._filter = av.AudioResampler("flt", "mono", target_rate, options=_RESAMPLER_OPTIONS)
        self._taken = self._given = 0

    def push(self, block: Samples) -> Iterator[Samples]:
        if self._source_rate == self._target_rate:
            yield block
        elif len(block):
            self._taken += len(block)
            yield from self._run(block)

    def flush(self) -> Iterator[Samples]:
        # Silence pushes the tail out even of a signal that is shorter than the filter.
        if self._taken:
            yield from self._run(np.zeros(self._source_rate // 4, np.float32))

    def _run(self, block: Samples) -> Iterator[Samples]:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block)[None], format="flt", layout="mono")
        frame.sample_rate = self._source_rate
        due = max(1, round(self._taken * self._target_rate / self._source_rate))
        for resampled in self._filter.resample(frame):
            samples = np.asarray(resampled.to_ndarray()[0, : due - self._given], np.float32)
            self._given += len(samples)
            yield samples


def resample(samples: Samples, source_rate: int, target_rate: int) -> Samples:
    resampler = Resampler(source_rate, target_rate)
    return np.concatenate([*resampler.push(samples), *resampler.flush()])
