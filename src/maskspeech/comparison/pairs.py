"""Everything that is measured on one clear recording and its partners. This runs in the worker processes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from scipy.ndimage import binary_dilation

from maskspeech.comparison.pairing.alignment import Alignment
from maskspeech.comparison.pairing.kinds import Pairing, pairing_of
from maskspeech.comparison.pairing.matching import ComparisonJob, Input
from maskspeech.comparison.pairing.sides import LEAST_SPEECH_SECONDS, Side
from maskspeech.comparison.pairing.voices import Likeness, Voice, likeness_of
from maskspeech.comparison.phonetic.sounds import class_losses
from maskspeech.comparison.phonetic.textgrids import Phones
from maskspeech.comparison.phonetic.transcripts import Transcriber
from maskspeech.comparison.result import Pair, rounded
from maskspeech.comparison.spectrum.attenuation import PairCurve, long_term_curve, replay_curve
from maskspeech.comparison.spectrum.bands import DEPTH_HZ, EDGES_HZ, Flags, Floats, mean_loss
from maskspeech.comparison.spectrum.confounds import dropouts, echo_difference, new_noise
from maskspeech.comparison.spectrum.spectra import HOP_SECONDS, Spectra
from maskspeech.comparison.stoi import stoi_sums
from maskspeech.features.phones.segments import Labels, PhoneSegment
from maskspeech.support.errors import AudioError

_LEAST_COVERED = 0.8  # of the clear side's speech
_MOST_DROPPED = 0.02
_DROPOUT_MARGIN_FRAMES = 3
_EXCERPT_SECONDS = 10
_NEARLY_AS_FULL = 0.95


@dataclass(frozen=True)
class Excerpt:
    """The part of a side that a report plays."""

    source: Input
    start: float
    seconds: float
    level_db: float = 0.0  # against the clear side


@dataclass
class Measured:
    """What is known of one pair. It has no figures if a side is `silent`."""

    pair: Pair
    warnings: list[str] = field(default_factory=list)
    silent: dict[str, str] = field(default_factory=dict)  # "clear" or "masked" → that side's name
    excerpts: Sequence[Excerpt] = ()
    curve: PairCurve | None = None
    echo: float = 0.0  # as `echo_difference` gives it
    voices: Likeness | None = None  # A replay has one voice, and needs no such check.
    voice: Voice | None = None  # the clear side's
    stoi: tuple[Floats, Floats] | None = None  # as `stoi_sums` gives it
    classes: tuple[Floats, Floats] | None = None  # as `class_losses` gives them
    steps: Sequence[Labels] = ()  # as `Transcriber.steps` gives them
    has_control: bool = False  # whether one was recorded, and fits this pair
    phones: Sequence[Sequence[PhoneSegment]] = ()  # of the clear and the masked side


def measure_job(
    job: ComparisonJob, phones: bool, written: Phones, workers: int | None
) -> dict[str, Measured | AudioError]:
    """Gives each mask's outcome by its name. `workers` decode the phones that no TextGrid has `written`."""
    transcriber = Transcriber(workers, written) if phones else None
    try:
        clear = Side(job.clear)
        control = None if job.control is None else pairing_of(clear, Side(job.control))
    except AudioError as error:
        return dict.fromkeys(job.masked, error)
    outcomes: dict[str, Measured | AudioError] = {}
    for name, source in job.masked.items():
        try:
            outcomes[name] = _measure(job, pairing_of(clear, Side(source)), control, transcriber)
        except AudioError as error:
            outcomes[name] = error
    return outcomes


def _measure(
    job: ComparisonJob, masked: Pairing, control: Pairing | None, transcriber: Transcriber | None
) -> Measured:
    pair = Pair(masked.clear.name, masked.other.name, masked.kind, speaker=job.speaker)
    found = Measured(pair, [*masked.clear.warnings, *masked.other.warnings])
    pairings = [masked]
    if control:
        found.warnings += control.other.warnings
        if cause := _why_no_control(masked, control):
            found.warnings.append(f"{control.other.name} is not used as the control: {cause}")
        else:
            pairings, found.has_control = [masked, control], True
    if masked.alignment:
        _measure_replay(found, pairings, masked.alignment, transcriber)
    elif masked.kind == "too-little-speech":
        found.silent = _silent(masked.clear, masked.other)
    else:
        _measure_takes(found, pairings, transcriber)
    if curve := found.curve:
        depths = mean_loss(curve.db, DEPTH_HZ)
        pair.level_db = rounded(curve.level_db.mean())
        pair.depth_db = None if depths is None else rounded(depths.mean())
    found.excerpts = _excerpts(masked, pair.level_db or 0)
    return found


def _why_no_control(masked: Pairing, control: Pairing) -> str | None:
    if masked.kind == "too-little-speech":
        return None
    if control.kind == "too-little-speech":
        return "it holds too little speech"
    if control.kind != masked.kind:
        return f"it makes a “{control.kind}” pair with the clear side, and the masked side “{masked.kind}”"
    voices = None if control.alignment else likeness_of(control.clear.voice, control.other.voice)
    return "it seems to be another voice" if voices and voices.is_another_voice else None


def _silent(clear: Side, masked: Side) -> dict[str, str]:
    """If each side has enough speech, too little of it is shared, and the masked side is blamed."""
    sides = {"clear": clear, "masked": masked}
    silent = {role: side.name for role, side in sides.items() if side.speech_seconds < LEAST_SPEECH_SECONDS}
    return silent or {"masked": masked.name}


def _measure_replay(
    found: Measured, pairings: list[Pairing], alignment: Alignment, transcriber: Transcriber | None
) -> None:
    clear, masked, pair = pairings[0].clear, pairings[0].other, found.pair
    pair.delay_seconds = rounded(alignment.delay, 5)
    pair.drift_ppm = None if alignment.drift is None else rounded(1e6 * alignment.drift, 1)
    if (covered := alignment.covers(clear.times[clear.speech]).mean()) < _LEAST_COVERED:
        found.warnings.append(
            f"{masked.name} lines up with only {100 * covered:.0f} % of the clear side's speech, and the "
            "rest is left out"
        )
    inside = slice(*np.searchsorted(clear.times, [alignment.start, np.nextafter(alignment.end, np.inf)]))
    speech = clear.speech[inside]
    first = Spectra(clear.power[inside], speech, clear.rate)
    second = Spectra(masked.power_at(alignment.forward(clear.times[inside])), speech, masked.rate)
    dropped = dropouts(first, second) if speech.any() else speech
    heard = speech & ~dropped
    if heard.sum() * HOP_SECONDS < LEAST_SPEECH_SECONDS:
        found.silent = _silent(clear, masked)
        return
    if (share := dropped.sum() / speech.sum()) > _MOST_DROPPED:
        found.warnings.append(
            f"{masked.name} falls silent in {100 * share:.0f} % of the speech; the attenuation leaves that "
            "out, but STOI and the confusions do not"
        )
    found.curve = curve = replay_curve(replace(first, speech=heard), replace(second, speech=heard))
    # The sudden fall at a dropout would be mistaken for a room with no echo.
    if (steady := heard & ~binary_dilation(dropped, iterations=_DROPOUT_MARGIN_FRAMES)).any():
        found.echo = echo_difference(replace(first, speech=steady), replace(second, speech=steady))
    if transcriber is None:
        return
    sums, seconds = stoi_sums(clear, masked, alignment)
    found.stoi = sums, seconds
    pair.stoi = rounded(sums[0, 0] / seconds[0, 0], 4) if seconds.any() else None
    gain = 10 ** (curve.level_db.mean() / 10) if curve else second.power.sum() / first.power.sum()
    noise = None if found.has_control else new_noise(first, second) / gain
    found.steps = transcriber.steps(pairings, noise)
    found.phones = transcriber.timed(pairings[0])
    if curve:
        gone = np.pad(dropped, (inside.start, len(clear.speech)))
        kept = [not gone[round((each.start + each.end) / 2 / HOP_SECONDS)] for each in found.phones[0]]
        phones = [[*compress(own, kept)] for own in found.phones]
        found.classes = class_losses((clear, masked), phones, True, EDGES_HZ[curve.bandwidth])


def _measure_takes(found: Measured, pairings: list[Pairing], transcriber: Transcriber | None) -> None:
    clear, masked = pairings[0].clear, pairings[0].other
    found.voice, found.voices = clear.voice, likeness_of(clear.voice, masked.voice)
    found.pair.voice_likeness = rounded(found.voices.value) if found.voices else None
    found.curve, found.echo = long_term_curve(clear, masked), echo_difference(clear, masked)
    if transcriber is None:
        return
    if found.has_control and found.pair.kind == "same-text":
        found.steps = transcriber.steps(pairings)
    found.phones = transcriber.timed(pairings[0])
    if found.curve:
        found.classes = class_losses((clear, masked), found.phones, False, EDGES_HZ[found.curve.bandwidth])


def _excerpts(pairing: Pairing, level_db: float) -> list[Excerpt]:
    """Finds the ten seconds of each side with the most speech. In a replay they are the same speech."""
    clear, masked = pairing.clear, pairing.other
    if alignment := pairing.alignment:
        seconds = min(_EXCERPT_SECONDS, alignment.end - alignment.start)
        start = alignment.start + _fullest(clear.speech[alignment.covers(clear.times)])
        masked_start = max(0, alignment.delay + alignment.pace * start)
    else:
        seconds, start, masked_start = _EXCERPT_SECONDS, _fullest(clear.speech), _fullest(masked.speech)
    return [Excerpt(clear.source, start, seconds), Excerpt(masked.source, masked_start, seconds, level_db)]


def _fullest(speech: Flags) -> float:
    """The earliest start that is about as good as any, so that two takes of one text play the same words."""
    frames = round(_EXCERPT_SECONDS / HOP_SECONDS)
    if len(speech) <= frames:
        return 0.0
    counts = np.convolve(speech, np.ones(frames), "valid")
    return float(np.argmax(counts >= _NEARLY_AS_FULL * counts.max()) * HOP_SECONDS)
