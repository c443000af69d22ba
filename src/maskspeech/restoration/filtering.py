"""Applying gains to stretches of a recording, and to live sound.

What the gain adds is computed apart and then added to the samples, so that all others stay as they were.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, prev_fast_len, rfft
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from maskspeech.audio import RATE, Samples
from maskspeech.audio.samples import from_float, to_float
from maskspeech.restoration.loss import inverse
from maskspeech.restoration.spectra import Transform, Window, windows
from maskspeech.restoration.voice import (
    MARGIN_FRAMES,
    WINDOW_FRAMES,
    LiveVoiceShare,
    noise_floor,
    voice_share,
)
from maskspeech.simulation.curves import Curve

CEILING = 0.98  # of full scale
_FADE_SECONDS = 0.03
_LIMITER_SECONDS = 0.01
# Live sound is delayed by two hops and by the limiter's view ahead.
_LIVE_HOP_SECONDS, _LIVE_LIMITER_SECONDS = 0.008, 0.003
_LIVE_FADE_SECONDS = 0.3


@dataclass(frozen=True)
class Lift:
    """A gain for the voice from `start` to `end`, in seconds. It fades in and out within them."""

    start: float
    end: float
    gain: Curve
    channel: int | None = None  # from 0; None for all


def restore_samples(samples: Samples, loss: Curve, rate: int = RATE) -> Samples:
    """Undo `loss` (mask minus clear) in mono speech that is masked throughout."""
    lifts = [Lift(-np.inf, np.inf, inverse(loss))]
    blocks = Filter(rate, lifts).restored([np.asarray(samples, np.float32)[None]])
    return np.concatenate([np.zeros(0, np.float32), *(block[0] for block in blocks)])


class Filter:
    def __init__(self, rate: int, lifts: Sequence[Lift], ceiling: float = CEILING) -> None:
        self._transform, self._lifts, self._ceiling = Transform(rate), lifts, ceiling
        self.limited_seconds = 0.0  # in which the gain was held back, in any one channel, so as not to clip

    def restored(self, blocks: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        """Blocks (channels, n) of any one sample type → blocks of that type."""
        hop, rate = self._transform.hop, self._transform.rate
        for window in windows(blocks, WINDOW_FRAMES * hop, MARGIN_FRAMES * hop):
            block = window.samples[:, window.own].copy()
            start, end = ((window.first + at) / rate for at in (window.own.start, window.own.stop))
            near = [lift for lift in self._lifts if lift.start < end and lift.end > start]
            limited = 0
            for channel, samples in enumerate(block):
                if lifts := [lift for lift in near if lift.channel in (None, channel)]:
                    addition, held_back = self._addition(window, channel, lifts)
                    _add(samples, addition)
                    limited = max(limited, held_back)
            self.limited_seconds += limited / rate
            yield block

    def _addition(self, window: Window, channel: int, lifts: Sequence[Lift]) -> tuple[Samples, int]:
        """Return what the gain adds to the window's own part, and in how many samples it was limited."""
        transform, rate = self._transform, self._transform.rate
        samples = _finite(window.samples[channel])
        spectra = transform.spectra(samples)
        power = transform.band_power(spectra)
        share = voice_share(power, noise_floor(power))

        extra, fades = np.zeros(spectra.shape, np.float32), np.zeros(len(samples), np.float32)
        for lift in lifts:
            start, end = lift.start * rate - window.first, lift.end * rate - window.first
            first, last = int(np.ceil(max(start, 0))), int(min(end, len(samples)))
            fades[first:last] = _fade(first, last, start, end, _FADE_SECONDS * rate)
            frames = slice(first // transform.hop, last // transform.hop + 2)
            extra[frames] = _extra_gain(share[frames], _voice_gain(transform, lift.gain))
        spectra *= extra
        addition = transform.samples(spectra, len(samples)) * fades

        allowed = _allowed_share(samples, addition, self._ceiling, round(_LIMITER_SECONDS * rate) | 1)
        if allowed is None:
            return addition[window.own], 0
        return (addition * allowed)[window.own], int(np.count_nonzero(allowed[window.own] < 0.9))


class LiveFilter:
    """Lifts the voice on one channel while it is told to, with a fade whenever that changes.

    It works a whole frame at a time, so that the sizes of the blocks have no effect on the output.
    """

    def __init__(self, rate: int, gain: Curve, lifting: bool) -> None:
        self._hop = hop = prev_fast_len(int(_LIVE_HOP_SECONDS * rate), real=True)
        self._ahead = 2 * int(_LIVE_LIMITER_SECONDS * rate / 2)
        self.delay: int = 2 * hop + self._ahead  # in samples
        self._fade, self._fade_step = float(lifting), hop / (_LIVE_FADE_SECONDS * rate)
        self._transform = Transform(rate, hop)
        self._voice_gain = _voice_gain(self._transform, gain)
        self._voice = LiveVoiceShare(len(self._transform.bands), hop / rate)
        # The input that the next frame and the limiter need, and what has been added to it so far.
        self._recent = np.zeros(2 * self._ahead + hop, np.float32)
        self._recent_addition = self._recent.copy()
        # The input that has not come out yet, and the finished additions to the start of it.
        self._waiting: NDArray[Any] | None = None
        self._finished = np.zeros(hop, np.float32)

    def push(self, samples: NDArray[Any], lifting: bool) -> NDArray[Any]:
        """Takes (n,) of any one sample type, and returns as many, `delay` samples late."""
        if self._waiting is None:
            self._waiting = from_float(np.zeros(self.delay, np.float32), samples.dtype)
        self._recent = np.concatenate([self._recent, _finite(samples)])
        additions, needed = [self._finished], 2 * (self._ahead + self._hop)
        while len(self._recent) >= needed:
            self._fade = min(max(self._fade + (self._fade_step if lifting else -self._fade_step), 0), 1)
            additions.append(self._next_addition(self._recent[:needed]))
            self._recent = self._recent[self._hop :]
        addition, self._finished = np.split(np.concatenate(additions), [len(samples)])
        block, self._waiting = np.split(np.concatenate([self._waiting, samples]), [len(samples)])
        _add(block, addition)
        return block

    def _next_addition(self, samples: Samples) -> Samples:
        """`samples` end with a new frame. Returns the hop that this frame finishes."""
        hop, window = self._hop, self._transform.window
        spectrum = rfft(samples[-2 * hop :] * window)
        share = self._voice.next(self._transform.band_power(spectrum))
        addition = np.concatenate([self._recent_addition, np.zeros(hop, np.float32)])
        if self._fade:
            extra = _extra_gain(share, self._voice_gain)
            addition[-2 * hop :] += irfft(spectrum * extra) * window * self._fade
        self._recent_addition = addition[hop:]
        allowed = _allowed_share(samples[:-hop], addition[:-hop], CEILING, self._ahead + 1)
        limited = addition if allowed is None else addition[:-hop] * allowed
        return limited[self._ahead : self._ahead + hop]


def _finite(samples: NDArray[Any]) -> Samples:
    floats = to_float(samples)
    return floats if np.isfinite(floats).all() else np.nan_to_num(floats, nan=0, posinf=0, neginf=0)


def _voice_gain(transform: Transform, gain: Curve) -> Samples:
    """Return (bands, bins): the power that the gain adds to each bin if a band is all voice."""
    return transform.bands * (gain.power_gain(transform.hz) - 1)


def _extra_gain(share: Samples, voice_gain: Samples) -> Samples:
    """The voice's share of the power is multiplied, and the noise's share is kept."""
    return np.sqrt(1 + share @ voice_gain) - 1


def _fade(first: int, last: int, start: float, end: float, length: float) -> Samples:
    """Return the weights of samples `first` to `last`, in a stretch from `start` to `end`."""
    fade = np.ones(max(last - first, 0), np.float32)
    head = np.arange(min(len(fade), int(length) + 1))
    edges = np.concatenate([head, len(fade) - 1 - head])
    inside = np.minimum(first + edges - start, end - first - edges)
    fade[edges] = np.sin(np.pi / 2 * np.minimum(inside / length, 1)) ** 2
    return fade


def _allowed_share(samples: Samples, addition: Samples, ceiling: float, smoothing: int) -> Samples | None:
    """Return the smoothed share of `addition` that fits under `ceiling`, or None if all of it fits."""
    # Floats may run past 1, as in an array that was never scaled; their own peak is then the limit.
    ceiling *= max(1, float(np.abs(samples).max()))
    over = np.flatnonzero((np.abs(samples + addition) > ceiling) & (addition != 0))
    if not len(over):
        return None
    allowed = np.ones_like(samples)
    room = ceiling - np.sign(addition[over]) * samples[over]
    allowed[over] = np.clip(room / np.abs(addition[over]), 0, 1)
    return uniform_filter1d(minimum_filter1d(allowed, smoothing), smoothing)


def _add(samples: NDArray[Any], addition: Samples) -> None:
    """Add in place. `addition` has a full scale of 1, whatever the type of `samples`."""
    if samples.dtype.kind == "f":
        np.add(samples, addition, out=samples, where=addition != 0)
    else:
        limits = np.iinfo(samples.dtype)
        steps = np.rint(addition * 2.0 ** (limits.bits - 1))
        np.copyto(samples, np.clip(samples + steps, limits.min, limits.max), "unsafe", where=steps != 0)
