"""How much each class of speech sound loses, measured in that class's own phones on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import rfft, rfftfreq

from maskspeech.audio import RATE
from maskspeech.comparison.jackknife import MOST_STRETCHES
from maskspeech.comparison.pairing.sides import Side
from maskspeech.comparison.spectrum.bands import Floats
from maskspeech.comparison.spectrum.spectra import decibels
from maskspeech.features.phones.inventory import CLASS_OF_PHONE, CLASSES, PHONES, SILENCE
from maskspeech.features.phones.segments import Labels, PhoneSegment

EXAMPLES = {
    "front vowels": "the ee in “see” and the e in “bed”",
    "central vowels": "the u in “cup” and the a in “father”",
    "back vowels": "the oo in “food” and the aw in “law”",
    "diphthongs": "the i in “time” and the ow in “now”",
    "sibilants": "the s in “sip” and the sh in “ship”",
    "voiced fricatives": "the v in “van”, and approximants such as the r in “red”",
    "unvoiced fricatives": "the f in “fit” and the th in “thin”",
    "voiced plosives": "the b in “bat” and the d in “dog”",
    "unvoiced plosives": "the t in “tip” and the k in “kit”",
    "nasals": "the m in “map” and the n in “nap”",
    "laterals": "the l in “lip”",
}

# Sibilants are added to the paper's classes, since their loss would be hidden among the softer fricatives.
SOUND_CLASSES = (*CLASSES, "sibilants")
SOUND_CLASS_OF_PHONE = np.where(np.isin(PHONES, ("s", "z", "ʃ", "ʒ")), len(CLASSES), CLASS_OF_PHONE)

_A_POLES_HZ = np.array([20.6, 20.6, 107.7, 737.9, 12194, 12194])
_BASS_HZ = (200, 800)
_SHORTEST_SECONDS = 0.025
_FLOOR_SECONDS, _FLOOR_QUANTILE = 0.05, 0.05
_OVER_FLOOR_DB = 10
_WHOLE, _BASS = 0, 1  # the two levels of a phone


@dataclass(frozen=True)
class _Levels:
    classes: Labels  # (phones,)
    db: Floats  # (phones, 2), without the noise
    floor_db: Floats  # (2,)


def class_losses(
    sides: Sequence[Side], phones: Sequence[Sequence[PhoneSegment]], replayed: bool, top_hz: float
) -> tuple[Floats, Floats]:
    """Sums of dB and numbers of phones, both (stretches, classes), whose ratio is each class's loss.

    In a replay, `phones` holds the same phones for the clear and the masked side.
    """
    lengths = [np.array([each.end - each.start for each in own]) for own in phones]
    kept = [(lengths[0] if replayed else own) >= _SHORTEST_SECONDS for own in lengths]
    clear, masked = (
        _levels(
            side,
            [each for each, long in zip(own, keep, strict=True) if long and each.index != SILENCE],
            top_hz,
        )
        for side, own, keep in zip(sides, phones, kept, strict=True)
    )
    if not (len(clear.db) and len(masked.db)):
        return np.zeros((1, len(SOUND_CLASSES))), np.zeros((1, len(SOUND_CLASSES)))
    gain = np.median(masked.db[:, _BASS]) - np.median(clear.db[:, _BASS])
    # The clear side alone decides what is above the noise, or the phones that lost least would be kept.
    heard = clear.db > np.maximum(clear.floor_db, masked.floor_db - gain) + _OVER_FLOOR_DB
    members = [np.eye(len(SOUND_CLASSES))[each.classes] for each in (clear, masked)]
    mostly_heard = members[0].T @ heard > members[0].sum(axis=0)[:, None] / 2
    members = [each * (heard[:, [_WHOLE]] if replayed else mostly_heard[:, _WHOLE]) for each in members]
    counts = np.array([each.sum(axis=0) for each in members])
    # Each class's phones weigh as much in all on one side as on the other.
    weights = [
        each * counts.min(axis=0) / np.maximum(own, 1) for each, own in zip(members, counts, strict=True)
    ]
    totals = counts.min(axis=0)
    means = [
        own.T @ side.db / np.maximum(totals, 1)[:, None]
        for own, side in zip(weights, (clear, masked), strict=True)
    ]
    losses = means[0] - means[1]
    # The change of level is the middle class's, so that a change in one class does not move all the others.
    votes = np.sqrt(totals) * mostly_heard[:, _BASS]
    level = np.quantile(losses[:, _BASS], 0.5, weights=votes, method="inverted_cdf") if votes.any() else -gain
    scatter = [
        _by_stretch(own * (side.db[:, [_WHOLE]] - mean[:, _WHOLE]))
        for own, side, mean in zip(weights, (clear, masked), means, strict=True)
    ]
    phones_in = _by_stretch(weights[0])
    return phones_in * (losses[:, _WHOLE] - level) + scatter[0] - scatter[1], phones_in


def _by_stretch(values: Floats) -> Floats:
    return np.array([part.sum(axis=0) for part in np.array_split(values, MOST_STRETCHES)])


def _levels(side: Side, phones: Sequence[PhoneSegment], top_hz: float) -> _Levels:
    power = np.array([_power(side, each.start, each.end, top_hz) for each in phones]).reshape(-1, 2)
    starts = np.arange(0, side.seconds - _FLOOR_SECONDS, _FLOOR_SECONDS)
    tiles = [_power(side, start, start + _FLOOR_SECONDS, top_hz) for start in starts]
    floor = np.quantile(tiles, _FLOOR_QUANTILE, axis=0)
    classes = SOUND_CLASS_OF_PHONE[[each.index for each in phones]]
    return _Levels(
        classes, decibels(np.maximum(power - floor, np.maximum(power, floor / 100) / 2)), decibels(floor)
    )


def _power(side: Side, start: float, end: float, top_hz: float) -> tuple[float, float]:
    """The A-weighted power and the bass power. The window ends with the phone, so no neighbour leaks in."""
    samples = side.samples[max(0, round(start * RATE)) : max(0, round(end * RATE))]
    if not len(samples):
        return 0.0, 0.0
    hz = rfftfreq(len(samples), 1 / RATE)
    power = np.abs(rfft(samples * np.hanning(len(samples)), norm="forward")) ** 2
    weighting = hz**8 * _A_POLES_HZ[-1] ** 4 / (hz[:, None] ** 2 + _A_POLES_HZ**2).prod(axis=1)
    return power @ (weighting * (hz < top_hz)), power @ ((hz >= _BASS_HZ[0]) & (hz < _BASS_HZ[1]))
