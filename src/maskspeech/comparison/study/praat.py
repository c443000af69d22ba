"""Acoustic measures, all taken by Praat through Parselmouth. Only this module imports that GPL library.

Each call has Praat's standard settings, except CPPS, which has those that voice clinics use.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import parselmouth
from parselmouth.praat import call

from maskspeech.audio import Samples
from maskspeech.comparison.phonetic.sounds import SOUND_CLASS_OF_PHONE, SOUND_CLASSES
from maskspeech.comparison.spectrum.bands import Floats
from maskspeech.features.phones.inventory import SILENCE
from maskspeech.features.phones.segments import PhoneSegment, labels_at

Values = dict[str, float]  # by column, and the `seconds` of sound that they are from
_Named = Iterator[tuple[str, float]]
_Track = tuple[Floats, Floats]  # the times and the values of the frames that have one
T = TypeVar("T")

_PITCH_HZ = (75, 600)
_PERIODS = (0.0001, 0.02, 1.3)  # the shortest and the longest, and the largest ratio between neighbours
_CPPS = ("no", 0.01, 0.001, 60, 330, 0.05, "Parabolic", 0.001, 0, "Straight", "Robust")
_SILENCES = (-25, 0.15, 0.05)  # dB below the peak, and the shortest pause and sound in seconds
_UNVOICED_HNR_DB = -200
_OVERLAP_SECONDS, _SHORTEST_PHONE_SECONDS = 0.01, 0.025
_VOWELS = ("front vowels", "central vowels", "back vowels", "diphthongs")
_VOICED = (*_VOWELS, "nasals", "laterals", "voiced fricatives")


def praat_measures(
    samples: Samples, rate: int, start: float, phones: Sequence[PhoneSegment]
) -> dict[str, Values]:
    """The measures of all the samples under "", and of each class of sound under its name.

    The samples begin `start` seconds into the recording whose `phones` these are.
    """
    if not np.ptp(samples):
        return {"": {"seconds": len(samples) / rate}}
    sound = parselmouth.Sound(samples.astype(np.float64), rate, start)
    tracks = _taken(_voiced_tracks(sound), _harmonicity(sound))
    rows = {"": _values(_spectrum(sound), _cpps(sound), _perturbation(sound), _timing(sound), _means(tracks))}
    for number, name in enumerate(SOUND_CLASSES):
        own = [
            each
            for each in phones
            if SOUND_CLASS_OF_PHONE[each.index] == number != SILENCE
            and min(each.end, sound.xmax) - max(each.start, start) >= _SHORTEST_PHONE_SECONDS
        ]
        if own:
            rows[name] = _of_class(sound, tracks, name, own)
    return rows


def pooled(parts: Sequence[Values]) -> Values:
    """Joins the parts of a long recording. Each counts by its energy, so that a silent one does not count."""
    if len(parts) == 1:
        return parts[0]
    seconds, values = sum(part["seconds"] for part in parts), {}
    for name in {name for part in parts for name in part}:
        own = [part for part in parts if name in part]
        if name == "speaking_s":
            values[name] = sum(part[name] for part in own)
        elif name.startswith(("intensity", "level")):
            values[name] = 10 * np.log10(sum(_energy(part, name) for part in own) / seconds)
        else:
            values[name] = np.average([part[name] for part in own], weights=[*map(_energy, own)])
    if "lh1000_db" in values:
        values["lh1000_db"] = values["level_0_1k_db"] - values["level_1_8k_db"]
    return values


def _energy(part: Values, level: str = "intensity_db") -> float:
    return part["seconds"] * 10 ** (part.get(level, -300) / 10)


def _of_class(sound: Any, tracks: Mapping[str, _Track], name: str, phones: Sequence[PhoneSegment]) -> Values:
    """Spectra are of the class's phones joined together. Pitch, HNR and formants are of its frames."""
    parts = [sound.extract_part(each.start, each.end) for each in phones]
    joined = call(parts, "Concatenate with overlap", _OVERLAP_SECONDS)
    values = _values(_spectrum(joined))
    if name in _VOICED:
        own = {key: track for key, track in tracks.items() if name in _VOWELS or key in ("f0_hz", "hnr_db")}
        values |= _values(_cpps(joined), _means(own, phones))
    return values | {"phone_ms": 1000 * float(np.mean([each.end - each.start for each in phones]))}


def _taken(*analyses: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Runs each analysis until Praat refuses, as it does for a sound that is too short or not voiced."""
    found: dict[str, T] = {}
    for analysis in analyses:
        with suppress(parselmouth.PraatError), warnings.catch_warnings(action="ignore"):
            found.update(analysis)
    return found


def _values(*measures: _Named) -> Values:
    """Leaves out what Praat calls undefined."""
    return {name: float(value) for name, value in _taken(*measures).items() if np.isfinite(value)}


def _spectrum(sound: Any) -> _Named:
    yield "seconds", sound.duration
    yield "intensity_db", call(sound, "Get intensity (dB)")
    spectrum = call(sound, "To Spectrum", "yes")
    yield "centroid_hz", call(spectrum, "Get centre of gravity", 2)
    yield "spread_hz", call(spectrum, "Get standard deviation", 2)
    yield "skewness", call(spectrum, "Get skewness", 2)
    yield "kurtosis", call(spectrum, "Get kurtosis", 2)
    ltas, top = call(sound, "To Ltas", 100), sound.sampling_frequency / 2
    low, middle, high = (
        call(ltas, "Get mean", start, end, "energy") if end <= top else np.nan
        for start, end in ((0, 1000), (1000, 3000), (1000, 8000))
    )
    yield from {"level_0_1k_db": low, "level_1_3k_db": middle, "level_1_8k_db": high}.items()
    yield "lh1000_db", low - high
    if top >= 5000:
        line = call(ltas, "Compute trend line", 100, 5000)
        at_1, at_2 = (call(line, "Get value at frequency", hz, "Linear") for hz in (1000, 2000))
        yield "tilt_db_per_khz", at_2 - at_1


def _cpps(sound: Any) -> _Named:
    if sound.duration >= 0.1:  # the length of the analysis window
        yield "cpps_db", call(call(sound, "To PowerCepstrogram", 60, 0.002, 5000, 50), "Get CPPS", *_CPPS)


def _perturbation(sound: Any) -> _Named:
    pulses = call(sound, "To PointProcess (periodic, cc)", *_PITCH_HZ)
    yield "jitter_percent", 100 * call(pulses, "Get jitter (local)", 0, 0, *_PERIODS)
    yield "shimmer_percent", 100 * call([sound, pulses], "Get shimmer (local)", 0, 0, *_PERIODS, 1.6)


def _timing(sound: Any) -> _Named:
    """The silence before the first sound and after the last is the recordist's, and does not count."""
    grid = call(call(sound, "To Intensity", 100, 0, "yes"), "To TextGrid (silences)", *_SILENCES, "", "sound")
    sounding = [
        [call(grid, f"Get {edge} time of interval", 1, number) for edge in ("start", "end")]
        for number in range(1, call(grid, "Get number of intervals", 1) + 1)
        if call(grid, "Get label of interval", 1, number)
    ]
    if sounding:
        seconds = sounding[-1][1] - sounding[0][0]
        yield "speaking_s", seconds
        yield "pause_percent", 100 * (1 - np.diff(sounding).sum() / seconds)
        yield "pauses_per_min", 60 * (len(sounding) - 1) / seconds


def _voiced_tracks(sound: Any) -> Iterator[tuple[str, _Track]]:
    pitch = call(sound, "To Pitch", 0, *_PITCH_HZ)
    hz = pitch.selected_array["frequency"]
    times = pitch.xs()[hz > 0]
    yield "f0_hz", (times, hz[hz > 0])
    formant = call(sound, "To Formant (burg)", 0, 5, 5500, 0.025, 50)
    for number in (1, 2, 3):
        yield f"f{number}_hz", (times, np.array([formant.get_value_at_time(number, time) for time in times]))


def _harmonicity(sound: Any) -> Iterator[tuple[str, _Track]]:
    harmonicity = call(sound, "To Harmonicity (cc)", 0.01, _PITCH_HZ[0], 0.1, 1)
    voiced = harmonicity.values[0] != _UNVOICED_HNR_DB
    yield "hnr_db", (harmonicity.xs()[voiced], harmonicity.values[0, voiced])


def _means(tracks: Mapping[str, _Track], phones: Sequence[PhoneSegment] = ()) -> _Named:
    """Averages over all the frames, or over those within `phones`."""
    for name, (times, values) in tracks.items():
        own = values[labels_at(phones, times) != SILENCE] if phones else values
        yield name, float(np.nanmean(own))
        if name == "f0_hz":
            yield "f0_sd_hz", own.std(ddof=1)
