"""Power in each cell over time, and the noise floor under it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft

from maskspeech.audio import Samples
from maskspeech.comparison.spectrum.bands import CELL_HZ, CELLS, Flags, Floats, cell_means

HOP_SECONDS = 0.02
FRAME_SECONDS = 0.05
TINY = 1e-30
_FRAMES_AT_ONCE = 256
_QUIETEST_SHARE = 0.1
_DIGITAL_SILENCE = 1e-10  # of the loudest frame's power
_HEARD_CELLS = (CELL_HZ > 200) & (CELL_HZ < 7000)


@dataclass
class Spectra:
    """One side of a pair, frame by frame."""

    power: Floats  # (frames, cells); it does not depend on the rate, since a frame's seconds do not
    speech: Flags  # (frames,)
    rate: int  # It limits the bandwidth.

    @cached_property
    def quiet(self) -> NDArray[np.intp]:
        """The quietest tenth of the frames, leaving out digital silence and the frames that touch it."""
        total = self.power.sum(axis=1)
        silent = total <= _DIGITAL_SILENCE * total.max()
        sounding = np.flatnonzero(np.convolve(silent, np.ones(5))[2:-2] == 0)
        if not len(sounding):
            sounding = np.arange(len(total))
        db = for_each_frame(lambda part: decibels(part[:, _HEARD_CELLS]).mean(axis=1), self.power)
        return sounding[np.argsort(db[sounding])[: max(1, round(_QUIETEST_SHARE * len(sounding)))]]

    @cached_property
    def floor(self) -> Floats:
        """The power of the noise in each cell."""
        return np.maximum(self.power[self.quiet].mean(axis=0), TINY)


def cell_power(blocks: Iterable[Samples], rate: int, centres: Floats) -> Floats:
    """(frames, cells) around the rising times `centres`, in seconds. Holds one block of audio at a time."""
    frame = round(FRAME_SECONDS * rate)
    window = np.hanning(frame + 1)[:-1].astype(np.float32)
    power = np.zeros((len(centres), CELLS), np.float32)
    # Half a frame of silence goes first, so a frame starts at the sample that numbers its centre.
    starts = np.maximum(np.round(centres * rate).astype(int), 0)
    held, first, done = np.zeros(frame // 2, np.float32), 0, 0
    for block in chain(blocks, [np.zeros(frame, np.float32)]):
        held = np.concatenate([held, block])
        ready = int(np.searchsorted(starts, first + len(held) - frame, "right"))
        for at in range(done, ready, _FRAMES_AT_ONCE):
            some = slice(at, min(at + _FRAMES_AT_ONCE, ready))
            frames = sliding_window_view(held, frame)[starts[some] - first] * window
            power[some] = np.abs(rfft(frames, norm="forward")) ** 2 @ cell_means(frame, rate)
        spent = max(0, len(held) - frame)
        held, first, done = held[spent:], first + spent, ready
    return power


def decibels(power: Floats) -> Floats:
    return 10 * np.log10(np.maximum(power, TINY))


def for_each_frame(value_of: Callable[[Floats], Floats], power: Floats) -> Floats:
    """Applies `value_of` to a few frames at a time, so that it makes no copies of an hour's spectra."""
    return np.concatenate([value_of(part) for part in np.array_split(power, 1 + len(power) // 10_000)])


def wide_bands(power: Floats, edges_hz: Sequence[int]) -> Floats:
    """(..., cells) → (..., bands): the power between each two edges."""
    return np.add.reduceat(power, np.searchsorted(CELL_HZ, edges_hz), axis=-1)[..., :-1]
