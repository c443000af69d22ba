"""The table of measures: a row for each recording, and one for each class of sound in it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from maskspeech.audio import Recording, Samples
from maskspeech.audio.reader import check_duration
from maskspeech.comparison.pairing.matching import CLEAR, CONTROL, Matched, Take
from maskspeech.comparison.pairing.sides import LONGEST_SECONDS
from maskspeech.comparison.pairs import Measured
from maskspeech.comparison.phonetic.sounds import SOUND_CLASSES
from maskspeech.comparison.phonetic.textgrids import Phones
from maskspeech.comparison.result import rounded
from maskspeech.features.phones.segments import PhoneSegment
from maskspeech.support.errors import AudioError
from maskspeech.support.tables.csv_text import csv_text

# Each column, and what a report calls it. The first six are those that most studies give.
MEASURES = {
    "intensity_db": "Intensity, dB",
    "lh1000_db": "LH1000, dB",
    "hnr_db": "HNR, dB",
    "cpps_db": "CPPS, dB",
    "f0_hz": "F0, Hz",
    "centroid_hz": "Centroid, Hz",
    "spread_hz": "Spread, Hz",
    "skewness": "Skewness",
    "kurtosis": "Kurtosis",
    "level_0_1k_db": "Level 0–1 kHz, dB",
    "level_1_3k_db": "Level 1–3 kHz, dB",
    "level_1_8k_db": "Level 1–8 kHz, dB",
    "tilt_db_per_khz": "Tilt, dB/kHz",
    "f0_sd_hz": "F0 SD, Hz",
    "jitter_percent": "Jitter, %",
    "shimmer_percent": "Shimmer, %",
    "f1_hz": "F1, Hz",
    "f2_hz": "F2, Hz",
    "f3_hz": "F3, Hz",
    "speaking_s": "Speaking time, s",
    "pause_percent": "Pauses, %",
    "pauses_per_min": "Pauses a minute",
    "phone_ms": "Phone duration, ms",
}
_PART_SECONDS = 600  # Praat holds several copies of a sound in memory, so it gets no more than this at once.


@dataclass(frozen=True)
class MeasuredTake(Take):
    job: int | None = None  # Takes with the same number are partners.
    phones: Sequence[PhoneSegment] = ()
    # By class of sound, which is "" for the whole recording, and then by column.
    values: dict[str, dict[str, float]] = field(default_factory=lambda: {"": {}})
    rate: int | None = None
    warning: str | None = None


def takes_of_job(
    matched: Matched, number: int, outcomes: Mapping[str, Measured | AudioError], written: Phones
) -> Iterator[MeasuredTake]:
    """Each take gets the phones of its pair, so that both sides of a replay have the same boundaries."""
    job = matched.jobs[number]
    found = {
        name: each.phones for name, each in outcomes.items() if isinstance(each, Measured) and each.phones
    }
    sides = [(job.clear, CLEAR, next((each[0] for each in found.values()), ()))]
    for name, side in job.masked.items():
        sides.append((side, matched.condition(name), found[name][1] if name in found else ()))
    if job.control is not None:
        sides.append((job.control, CONTROL, ()))
    speaker = Path(Recording(job.clear).name).stem if job.speaker is None else job.speaker
    for side, condition, phones in sides:
        yield MeasuredTake(side, speaker, condition, number, phones or written.get(Recording(side).name, ()))


def takes_alone(matched: Matched) -> Iterator[MeasuredTake]:
    conditions = {mask: matched.condition(mask) for mask in matched.masks}
    for take in matched.alone:
        yield MeasuredTake(take.source, take.speaker, conditions.get(take.condition, take.condition))


def measure_take(take: MeasuredTake) -> MeasuredTake:
    """A recording that cannot be read keeps its row, with empty cells."""
    from maskspeech.comparison.study.praat import pooled, praat_measures

    recording = Recording(take.source)
    recording.most_seconds = min(recording.most_seconds, LONGEST_SECONDS)
    try:
        rate, seconds = recording.header()
        check_duration(recording.name, seconds or 0, recording.most_seconds)
        parts = [
            praat_measures(samples, rate, number * _PART_SECONDS, take.phones)
            for number, samples in enumerate(_parts(recording.blocks(rate), round(_PART_SECONDS * rate)))
        ]
    except AudioError as error:
        return replace(take, warning=f"the table of measures has an empty row: {error}")
    values = {
        name: pooled([part[name] for part in parts if name in part])
        for name in ("", *SOUND_CLASSES)
        if any(name in part for part in parts)
    }
    in_parts = (
        f"{recording.name} is over {_PART_SECONDS / 60:g} minutes long, so its measures are means of parts"
    )
    return replace(take, values=values, rate=rate, warning=in_parts if len(parts) > 1 else None)


def _parts(blocks: Iterable[Samples], length: int) -> Iterator[Samples]:
    held, count = [], 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count > length:
            joined = np.concatenate(held)
            held, count = [joined[length:]], count - length
            yield joined[:length]
    yield np.concatenate(held)


def warnings_of(takes: Sequence[MeasuredTake], matched: Matched) -> list[str]:
    warnings = [take.warning for take in takes if take.warning]
    if len(rates := sorted({take.rate for take in takes if take.rate})) > 1:
        warnings.append(
            f"the recordings have different sampling rates ({', '.join(map(str, rates))} Hz), which changes "
            "the spectral moments by itself"
        )
    if len(matched.jobs) > 1 and matched.jobs[0].speaker is None:
        warnings.append(
            "the folders do not say who speaks, so the changes of the measures count each pair as a speaker. "
            "Give each speaker a subfolder"
        )
    return warnings


def measures_csv(takes: Iterable[MeasuredTake]) -> str:
    rows: list[Sequence[object]] = [("file", "speaker", "condition", "sound_class", *MEASURES)]
    for take in takes:
        for sound_class, values in take.values.items():
            cells = (rounded(values[name], 3) if name in values else None for name in MEASURES)
            rows.append((Recording(take.source).name, take.speaker, take.condition, sound_class, *cells))
    return csv_text(rows)
