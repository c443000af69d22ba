"""Who listens, to how loud a voice, and in what noise. Arrays run over the SII's 18 bands, in dB."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.comparison.hearing import sii
from maskspeech.comparison.hearing.aids import NAL_HZ, NORMAL_DB_HL, prescribed_gain
from maskspeech.comparison.hearing.audiogram import Audiogram, AudiogramSource, load_audiogram
from maskspeech.comparison.spectrum.bands import Floats
from maskspeech.support.errors import UsageError

DEFAULT_SNR_DB = 5.0
LEAST_SII = 0.02  # below it, a listener hears next to nothing
NO_MASK = np.zeros(len(sii.CENTRES_HZ))

_SNR_DB = (-10, 30)
_SPEECH_LEVEL_DB = (40, 90)
_RAISES_DB = np.arange(-20.0, 30.5, 0.5)


@dataclass(frozen=True)
class Listener:
    audiogram: Audiogram
    snr_db: float  # of speech without a mask, over steady noise of the same spectrum
    speech_level: float  # dB SPL at the listener, without a mask
    accepts_aids: bool
    name: str = ""  # for the report
    gain: Floats = field(default_factory=NO_MASK.copy)  # of the aids being worn, on speech and noise alike

    @cached_property
    def thresholds(self) -> Floats:
        return self.audiogram.at(sii.CENTRES_HZ)

    @property
    def owns_aids(self) -> bool:
        return self.accepts_aids and bool(self.audiogram.at(NAL_HZ).max() > NORMAL_DB_HL)

    @property
    def ears(self) -> dict[str, Self]:
        """The listener with one ear at a time. It is empty unless the audiogram gives two ears."""
        audiogram = self.audiogram
        return {
            ear: replace(self, audiogram=replace(audiogram, ears={ear: thresholds}))
            for ear, thresholds in audiogram.ears.items()
            if len(audiogram.ears) > 1
        }

    @property
    def clear_speech(self) -> Floats:
        """Spectrum levels at the ear."""
        return sii.NORMAL_SPEECH + (self.speech_level - sii.NORMAL_LEVEL_DB) + self.gain

    def aided(self, extra_gain: Floats = NO_MASK) -> Self:
        return replace(self, gain=prescribed_gain(self.audiogram, sii.CENTRES_HZ) + extra_gain)

    def sii_in_quiet(self, attenuation: Floats = NO_MASK) -> Floats:
        return sii.sii(self.clear_speech + attenuation, sii.QUIET, self.thresholds)

    def sii_in_noise(self, attenuation: Floats = NO_MASK) -> Floats:
        return sii.sii(self.clear_speech + attenuation, self.clear_speech - self.snr_db, self.thresholds)

    def hears_speech_at(self, hz: ArrayLike) -> NDArray[np.bool_]:
        """Whether the peaks of speech without a mask reach the threshold at each frequency."""
        return sii.at(hz, self.clear_speech + sii.PEAKS_DB - sii.INTERNAL_NOISE) > self.audiogram.at(hz)

    def equivalent_loss(self, attenuations: Floats) -> Floats | None:
        """For each row, how much louder the voice must be for the SII in noise that it has without a mask.

        None if no level is enough, or the listener hears nothing to begin with.
        """
        target = self.sii_in_noise()
        if target < LEAST_SII:
            return None
        distinct, rows = np.unique(attenuations, axis=0, return_inverse=True)
        losses = []
        for attenuation in distinct:
            scores = self.sii_in_noise(attenuation + _RAISES_DB[:, None])
            enough = int(np.argmax(scores >= target))  # the first, since very loud speech scores less again
            if not enough:
                return None
            around = slice(enough - 1, enough + 1)
            losses.append(np.interp(target, scores[around], _RAISES_DB[around]))
        return np.array(losses)[rows.ravel()]


def make_listener(
    audiogram: AudiogramSource | Audiogram | None = None,
    snr_db: float = DEFAULT_SNR_DB,
    speech_level: float = sii.NORMAL_LEVEL_DB,
    aids: bool = True,
    name: str = "",
) -> Listener:
    limits = {
        "the signal-to-noise ratio": (snr_db, _SNR_DB, "dB"),
        "the speech level": (speech_level, _SPEECH_LEVEL_DB, "dB SPL"),
    }
    for what, (value, (low, high), unit) in limits.items():
        if not low <= value <= high:
            raise UsageError(f"{what} must be from {low} to {high} {unit}, not {value:g}")
    return Listener(load_audiogram(audiogram), float(snr_db), float(speech_level), aids, name.strip())
