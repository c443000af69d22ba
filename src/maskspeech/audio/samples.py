"""Sample formats, their limits, and resampling."""

from collections.abc import Iterator
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from maskspeech.support.errors import AudioError

RATE = 16_000
BLOCK_SAMPLES = 1 << 16
LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
Samples = NDArray[np.float32]

# FFmpeg's default filter of 32 taps droops below 7 kHz, which looks like a mask. soxr is faster,
# but its other filter moves the scores of some stored models by more than we promise.
_RESAMPLER_OPTIONS = {"filter_size": "96", "cutoff": "0.97"}


def check_rate(name: str, rate: float) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AudioError(f"{name} has a rate of {rate} Hz, outside {LOWEST_RATE} to {HIGHEST_RATE} Hz")


def check_number(name: str, what: str, number: int | None, count: int) -> None:
    """Tracks and channels are numbered from 1."""
    if number is not None and number > count:
        has = f"only one {what}" if count == 1 else f"{what}s 1 to {count}"
        raise AudioError(f"{name} has no {what} {number}; it has {has}")


def to_float(samples: NDArray[np.generic]) -> Samples:
    """Returns a float32 copy, with integers scaled to ±1 and floats left as they are."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):  # The reader reports what is not finite.
            return samples.astype(np.float32)
    scaled = samples.astype(np.float32)
    scaled *= np.float32(2.0 ** (1 - 8 * samples.dtype.itemsize))
    return scaled - np.float32(1) if samples.dtype.kind == "u" else scaled


def from_float(samples: Samples, sample_type: np.dtype[np.generic]) -> NDArray[np.generic]:
    """Undoes `to_float`. Integers are rounded and clipped."""
    if sample_type.kind == "f":
        return samples.astype(sample_type)
    full_scale = 2.0 ** (8 * sample_type.itemsize - 1)
    steps = np.rint(samples.astype(np.float64) * full_scale)
    steps = np.clip(steps, -full_scale, np.floor(np.nextafter(full_scale, 0)))
    return (steps + full_scale * (sample_type.kind == "u")).astype(sample_type)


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
        frame = av.AudioFrame("flt", "mono", len(block))
        _samples_of(frame)[:] = block
        frame.sample_rate = self._source_rate
        due = max(1, round(self._taken * self._target_rate / self._source_rate))
        for resampled in self._filter.resample(frame):
            samples = _samples_of(resampled)[: due - self._given]
            self._given += len(samples)
            yield samples


def _samples_of(frame: av.AudioFrame) -> Samples:
    """PyAV's own conversions make copies, and block the decoding thread while they do."""
    return np.frombuffer(cast(bytes, frame.planes[0]), np.float32, frame.samples)


def resample(samples: Samples, source_rate: int, target_rate: int) -> Samples:
    resampler = Resampler(source_rate, target_rate)
    return np.concatenate([*resampler.push(samples), *resampler.flush()])
