"""Several channels as one, without colouring the voice.

Adding two microphones that hear one voice at different times cuts notches, which look like a mask. So in each
half second, one channel leads, and another is added only if it holds a different sound.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio.quality import Quality
from maskspeech.audio.samples import Resampler, Samples, to_float

_FRAMES, _POINTS = 2, 512  # A window is judged by only so many of its samples. Their aliasing does no harm.
_POWER_RATIO_TO_LEAD = 4.0  # With a lower ratio, two similar microphones would keep taking turns.
_NEGLIGIBLE_POWER_RATIO = 1e-3
# This is a cosine between magnitude spectrograms, which ignores delay and polarity. It is 1 for a copy, and
# about π/4 even for two microphones far apart in a reverberant room.
_SAME_SOUND = 0.68
_FADE_SECONDS = 0.01


class Mixdown:
    """Takes (channels, n) blocks of any number type, and gives the same samples whatever their sizes."""

    def __init__(self, rate: int, quality: Quality) -> None:
        self._rate, self._quality = rate, quality
        self._window = rate // 2
        self._held: list[NDArray[np.generic]] = []
        self._held_samples = 0
        self._kind: tuple[int, np.dtype[np.generic]] | None = None
        self._chosen: tuple[int, ...] = ()  # The leading channel comes first.

    def push(self, block: NDArray[np.generic]) -> Iterator[Samples]:
        if self._kind != (len(block), block.dtype):
            yield from self.flush()
            self._kind, self._chosen = (len(block), block.dtype), ()
        self._quality.note_source(block)
        if len(block) == 1:
            yield self._noted(self._sum(block, (0,)))
            return
        missing = -self._held_samples % self._window
        self._hold(block[:, :missing])
        if self._held_samples == self._window:
            yield from self.flush()
        rest = block[:, missing:]
        whole = rest.shape[1] - rest.shape[1] % self._window
        if whole:
            yield from self._mixed(rest[:, :whole], self._window)
        self._hold(rest[:, whole:])

    def flush(self) -> Iterator[Samples]:
        held, count = self._held, self._held_samples
        self._held, self._held_samples = [], 0
        if held:
            yield from self._mixed(np.concatenate(held, axis=1), count)

    def _hold(self, part: NDArray[np.generic]) -> None:
        if part.size:
            self._held.append(part.copy(order="K"))  # The caller may fill its buffer again.
            self._held_samples += part.shape[1]

    def _mixed(self, block: NDArray[np.generic], window: int) -> Iterator[Samples]:
        before, start = self._chosen, 0
        for chosen, run in groupby(self._choices(block, window)):
            part = block[:, start : start + window * len(list(run))]
            mono = self._sum(part, chosen)
            if before and set(before) != set(chosen):
                fading = self._sum(part[:, : round(_FADE_SECONDS * self._rate)], before)
                share = np.linspace(0, 1, len(fading), dtype=np.float32)
                mono[: len(fading)] = share * mono[: len(fading)] + (1 - share) * fading
            before, start = chosen, start + part.shape[1]
            yield self._noted(mono)

    def _choices(self, block: NDArray[np.generic], window: int) -> Iterator[tuple[int, ...]]:
        for products in _spectrogram_products(block, window).tolist():
            self._chosen = _choose(products, self._chosen[0] if self._chosen else 0)
            yield self._chosen

    def _sum(self, block: NDArray[np.generic], channels: tuple[int, ...]) -> Samples:
        first, *others = (self._finite(block[channel]) for channel in channels)
        return sum(others, first)

    def _finite(self, channel: NDArray[np.generic]) -> Samples:
        samples = to_float(channel)
        if channel.dtype.kind == "f" and not np.isfinite(samples).all():
            self._quality.has_nan = True
            return np.nan_to_num(samples, nan=0, posinf=0, neginf=0)
        return samples

    def _noted(self, mono: Samples) -> Samples:
        self._quality.note_level(mono, self._rate)
        return mono


class MonoResampler:
    """Turns (channels, n) blocks at one rate into mono blocks at another, as they are pushed."""

    def __init__(self, source_rate: int, rate: int, quality: Quality) -> None:
        self._mixdown, self._resampler = Mixdown(source_rate, quality), Resampler(source_rate, rate)

    def push(self, block: NDArray[np.generic]) -> Iterator[Samples]:
        for mono in self._mixdown.push(block):
            yield from self._resampler.push(mono)

    def flush(self) -> Iterator[Samples]:
        for mono in self._mixdown.flush():
            yield from self._resampler.push(mono)
        yield from self._resampler.flush()


def mono_blocks(
    pieces: Iterable[tuple[NDArray[np.generic], int]], rate: int, quality: Quality
) -> Iterator[Samples]:
    """Turns (channels, n) blocks, which each come with their own rate, into mono blocks at one rate."""
    for source_rate, run in groupby(pieces, key=itemgetter(1)):
        resampler = MonoResampler(source_rate, rate, quality)
        for block, _ in run:
            yield from resampler.push(block)
        yield from resampler.flush()


def _spectrogram_products(block: NDArray[np.generic], window: int) -> Samples:
    """Returns (windows, channels, channels) inner products of magnitude spectrograms."""
    points = np.arange(_FRAMES * _POINTS) * window // (_FRAMES * _POINTS)
    at = (np.arange(0, block.shape[1], window)[:, None] + points).ravel()
    # `take` is fast only along the order in which the samples lie in memory.
    taken = to_float(block.T.take(at, axis=0).T if block.flags.f_contiguous else block.take(at, axis=1))
    if block.dtype.kind == "f" and not np.isfinite(taken).all():
        taken = np.nan_to_num(taken, nan=0, posinf=0, neginf=0)
    with np.errstate(over="ignore", invalid="ignore"):
        frames = np.ascontiguousarray(taken).reshape(len(block), -1, _FRAMES, _POINTS)
        magnitudes = np.abs(np.fft.rfft(frames, norm="forward"))  # With a norm, it stays in single precision.
        magnitudes[..., 0] = 0  # An offset is no sound.
        rows = magnitudes.reshape(len(block), -1, _FRAMES * magnitudes.shape[-1]).swapaxes(0, 1)
        return rows @ rows.swapaxes(1, 2)


def _choose(products: list[list[float]], leader: int) -> tuple[int, ...]:
    power = [row[channel] for channel, row in enumerate(products)]
    loudest_first = sorted(range(len(power)), key=power.__getitem__, reverse=True)
    if power[loudest_first[0]] > _POWER_RATIO_TO_LEAD * power[leader]:
        leader = loudest_first[0]
    chosen = [leader]
    for channel in loudest_first:
        if power[channel] > _NEGLIGIBLE_POWER_RATIO * power[leader] and all(
            products[channel][other] < _SAME_SOUND * (power[channel] * power[other]) ** 0.5
            for other in chosen
        ):
            chosen.append(channel)
    return tuple(chosen)
