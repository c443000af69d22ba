"""The long-term spectrum of a speaker's voice, without the noise under it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import RATE, Recording, Samples
from maskspeech.detection.reference import Span
from maskspeech.restoration.spectra import Transform, Window, windows
from maskspeech.restoration.voice import MARGIN_FRAMES, WINDOW_FRAMES, noise_floor, voice_share
from maskspeech.support import progress

K = TypeVar("K", bound=Hashable)

_TRANSFORM = Transform(RATE)
BAND_HZ = _TRANSFORM.band_hz
LEVEL_BANDS = BAND_HZ < 850  # where a mask changes little
_STEP_FRAMES = 15  # about a syllable
_STEP_SECONDS = _STEP_FRAMES * _TRANSFORM.hop / RATE
_SPOKEN_SHARE = 0.5
_ENOUGH_SECONDS = 300  # of longer speech, so much is taken, from places all along it
_KEPT_FLOOR = 0.1  # so that a band under the noise reads as faint, not as missing


@dataclass(frozen=True)
class SpeechSpectrum:
    """Spectra summed over syllables. Amplitudes are summed, not powers, so no loud sound dominates."""

    seconds: float = 0.0
    voice: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(BAND_HZ)))
    floor: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(BAND_HZ)))

    def __add__(self, other: "SpeechSpectrum") -> "SpeechSpectrum":
        return SpeechSpectrum(
            self.seconds + other.seconds, self.voice + other.voice, self.floor + other.floor
        )

    @property
    def db(self) -> NDArray[np.float64]:
        """The levels are relative to the low bands, which a mask hardly changes."""
        db = 20 * np.log10(self.voice)
        return db - db[LEVEL_BANDS].mean()

    @property
    def floor_over_voice(self) -> NDArray[np.float64]:
        """This is a ratio of powers, for each band."""
        return (self.floor / self.voice) ** 2

    def at_unit_level(self) -> "SpeechSpectrum":
        """Scale it, so that recordings that are added count by their seconds and not by their gain."""
        scale = self.seconds / self.voice[LEVEL_BANDS].mean() if self.seconds else 0.0
        return SpeechSpectrum(self.seconds, scale * self.voice, scale * self.floor)


def speech_spectra(recording: Recording, spans: Mapping[K, Sequence[Span]]) -> dict[K, SpeechSpectrum]:
    """Measures one spectrum for each list of spans, from one pass over the recording."""
    hop, stated_seconds = _TRANSFORM.hop, recording.header()[1]
    times = {key: np.array(each).reshape(-1, 2).T for key, each in spans.items()}
    lengths = {key: (ends - starts).sum() for key, (starts, ends) in times.items()}
    spectra, passed = dict.fromkeys(spans, SpeechSpectrum()), dict.fromkeys(spans, 0.0)
    with progress.task(f"Measuring {recording.name}", stated_seconds) as advance:
        for window in windows(recording.blocks(), WINDOW_FRAMES * hop, MARGIN_FRAMES * hop):
            count = (window.own.stop - window.own.start) // (_STEP_FRAMES * hop)
            middles = (window.first + window.own.start) / RATE + (np.arange(count) + 0.5) * _STEP_SECONDS
            inside = {key: steps for key, each in times.items() if (steps := _within(middles, *each)).any()}
            for key, steps in inside.items():
                passed[key] += steps.sum() * _STEP_SECONDS
            if any(
                spectra[key].seconds <= _ENOUGH_SECONDS * max(0.2, passed[key] / lengths[key])
                for key in inside
            ):
                voice, floor, spoken = _syllables(window, count)
                for key, steps in inside.items():
                    chosen = steps & spoken
                    sums = (each[chosen].sum(axis=0, dtype=np.float64) for each in (voice, floor))
                    spectra[key] += SpeechSpectrum(chosen.sum() * _STEP_SECONDS, *sums)
            advance(count * _STEP_SECONDS)
    return {key: spectrum.at_unit_level() for key, spectrum in spectra.items()}


def _syllables(window: Window, count: int) -> tuple[Samples, Samples, NDArray[np.bool_]]:
    """Gives the amplitudes (count, bands) of the voice and of the floor, and which steps hold speech."""
    power = _TRANSFORM.band_power(_TRANSFORM.spectra(window.samples))
    floor, first = noise_floor(power), window.own.start // _TRANSFORM.hop
    voice, floor, power = (
        each[first : first + count * _STEP_FRAMES].reshape(count, _STEP_FRAMES, -1).mean(axis=1)
        for each in (power * voice_share(power, floor), floor, power)
    )
    spoken = voice.sum(axis=1) > _SPOKEN_SHARE * power.sum(axis=1)
    return np.sqrt(voice + _KEPT_FLOOR * floor), np.sqrt(floor), spoken


def _within(
    times: NDArray[np.floating], starts: NDArray[np.float64], ends: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Say which times lie in a span. The spans must be in order, and must not overlap."""
    return np.searchsorted(starts, times, "right") > np.searchsorted(ends, times, "right")
