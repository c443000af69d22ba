"""What a measured curve costs a listener, without hearing aids and with them, and what gain offsets it."""

from typing import Any

import numpy as np

from maskspeech.comparison.hearing import aids
from maskspeech.comparison.hearing.listener import Listener
from maskspeech.comparison.hearing.sii import CENTRES_HZ
from maskspeech.comparison.result import (
    AidedIntelligibility,
    Ear,
    Intelligibility,
    MaskProgram,
    ProgramGain,
    rounded,
)
from maskspeech.comparison.spectrum.bands import Floats, mean_loss
from maskspeech.comparison.spectrum.curve import SII_PER_ALLOWANCE, SNR_LOSS_PER_ALLOWANCE, MeanCurve

_CAUTIONS = (
    "This is an estimate for a hearing professional to verify on the ear, not a fitting.",
    "Put the extra gain in a program of its own. It makes unmasked voices and all other sounds louder and "
    "sharper too, so check that loud sounds stay comfortable.",
    "More treble makes feedback (whistling) more likely, and the aid may not have that much gain to spare.",
    "The gain lifts the noise as much as the voice, so it wins back less in noise than in quiet.",
    "The figures assume linear aids set to NAL-RP. Aids that compress already make up part of the loss.",
)
_BASS_HZ = 500  # Up to here the curve only sets the level, and more gain would sound boomy.
_HALF_WIDTH = 2 ** (1 / 4)  # an aid's channels cannot follow a narrower dip than half an octave


def for_listener(curve: MeanCurve | None, listener: Listener, has_loss: bool) -> Ear:
    """The figures for the better ear, or for the one ear of a member of `Listener.ears`."""
    if curve is None or (attenuation := curve.sii_attenuation()) is None:
        return Ear(None, None)
    aided = program = None
    if listener.owns_aids:
        gains = aids.prescribed_gain(listener.audiogram, aids.NAL_HZ)
        gain = {str(hz): rounded(db) for hz, db in zip(aids.NAL_HZ, gains, strict=True)}
        aided = AidedIntelligibility(
            **_scores(curve, attenuation, listener.aided()), prescription=aids.PRESCRIPTION, gain_db=gain
        )
        program = _mask_program(curve, attenuation[0], listener) if has_loss else None
    sii = Intelligibility(
        hearing="audiogram" if listener.thresholds.any() else "normal",
        audiogram=listener.audiogram.name,
        thresholds_db_hl={
            f"{hz:.0f}": rounded(db, 1) for hz, db in zip(CENTRES_HZ, listener.thresholds, strict=True)
        },
        snr_db=listener.snr_db,
        speech_level_db=listener.speech_level,
        highest_band_hz=curve.highest_band_hz,
        **_scores(curve, attenuation, listener),
        aided=aided,
    )
    return Ear(sii, program)


def _mask_program(curve: MeanCurve, attenuation: Floats, listener: Listener) -> MaskProgram:
    hz = aids.AUDIOMETRIC_HZ
    losses = [_loss_around(curve, centre) for centre in hz]
    # The extra gain only brings masked speech back to its clear level, which must be audible to be of use.
    audible = listener.aided().hears_speech_at(hz)
    extra = aids.extra_gain(np.array(losses, float)) * (np.array(hz) > _BASS_HZ) * audible
    columns = listener.audiogram.at(hz), aids.prescribed_gain(listener.audiogram, hz), extra, audible
    gains = [
        ProgramGain(centre, rounded(threshold, 1), rounded(prescribed), loss, rounded(more), bool(heard))
        for centre, loss, threshold, prescribed, more, heard in zip(hz, losses, *columns, strict=True)
    ]
    usual, lifted = (
        np.array([each.sii_in_quiet(attenuation), each.sii_in_noise(attenuation)]).round(4)
        for each in (listener.aided(), listener.aided(aids.in_sii_bands(extra)))
    )
    scores = [rounded(score, 4) for score in (*lifted, *(lifted - usual))]
    return MaskProgram(gains, aids.MOST_EXTRA_GAIN_DB, list(_CAUTIONS), *scores)


def _loss_around(curve: MeanCurve, hz: int) -> float | None:
    loss = mean_loss(curve.db[:1], (hz / _HALF_WIDTH, hz * _HALF_WIDTH))
    return None if loss is None else rounded(loss[0], 1)


def _scores(curve: MeanCurve, attenuation: Floats, listener: Listener) -> dict[str, Any]:
    """The fields that the unaided and the aided figures share."""
    in_noise, noise_interval = curve.figure(listener.sii_in_noise(attenuation), SII_PER_ALLOWANCE, 4, (0, 1))
    loss, loss_interval = curve.figure(listener.equivalent_loss(attenuation), SNR_LOSS_PER_ALLOWANCE)
    return {
        "quiet_clear": rounded(float(listener.sii_in_quiet()), 4),
        "quiet_masked": rounded(float(listener.sii_in_quiet(attenuation[0])), 4),
        "noise_clear": rounded(float(listener.sii_in_noise()), 4),
        "noise_masked": in_noise,
        "noise_masked_interval": noise_interval,
        "snr_loss_db": loss,
        "snr_loss_interval_db": loss_interval,
        "inaudible_hz": CENTRES_HZ[~listener.hears_speech_at(CENTRES_HZ)].astype(int).tolist(),
    }
