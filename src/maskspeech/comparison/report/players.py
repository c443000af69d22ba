"""Clear, masked and restored speech to play, in quiet and in noise, and as the listener hears it."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from maskspeech.audio import Recording, Samples
from maskspeech.audio.writer import encode
from maskspeech.comparison.hearing.aids import in_sii_bands
from maskspeech.comparison.hearing.listener import Listener
from maskspeech.comparison.hearing.playback import as_heard, speech_shaped_noise
from maskspeech.comparison.pairs import Excerpt
from maskspeech.comparison.result import WRONG_PAIRS, Comparison
from maskspeech.comparison.run import loss_curve
from maskspeech.restoration.filtering import restore_samples

_MP3_BIT_RATES = {16_000: 48_000, 32_000: 80_000}  # by sample rate; every browser plays MP3
_PEAK = 0.7
_MASKED = "With the mask"


class Players(NamedTuple):
    files: list[str]
    groups: dict[str, dict[str, dict[str, str]]]  # data URIs, by the hearing, the speech and the noise


def players_of(result: Comparison, example: Sequence[Excerpt], listener: Listener) -> Players:
    """All players share one gain, so that what is quieter for the listener is quieter here."""
    recordings = [Recording(excerpt.source) for excerpt in example]
    rate = 32_000 if min(recording.header()[0] for recording in recordings) > 16_000 else 16_000
    clear, masked = (_read(*each, rate) for each in zip(recordings, example, strict=True))
    if result.verdict in WRONG_PAIRS or result.sii is None:
        groups = {"As recorded": {"Given as clear": [clear], "Given as masked": [masked]}}
    else:
        groups = dict(_versions(result, clear, masked, rate, listener))
    every = [sound for rows in groups.values() for sounds in rows.values() for sound in sounds]
    gain = _PEAK / (max(float(np.abs(sound).max()) for sound in every) or 1)

    def row(sounds: list[Samples]) -> dict[str, str]:
        uris = (_data_uri(sound * np.float32(gain), rate) for sound in sounds)
        return dict(zip(("in quiet", "in noise"), uris, strict=False))

    rows = {title: {name: row(sounds) for name, sounds in own.items()} for title, own in groups.items()}
    return Players([Path(recording.name).name for recording in recordings], rows)


def _versions(
    result: Comparison, clear: Samples, masked: Samples, rate: int, listener: Listener
) -> Iterator[tuple[str, dict[str, list[Samples]]]]:
    speech = {"Without the mask": clear, _MASKED: masked}
    if result.mask_effect and (curve := loss_curve(result)):
        # It is restored far below full scale, so that the limiter has no peaks to hold back.
        scale = np.float32(0.1 / max(float(np.abs(masked).max()), 1e-9))
        speech["Restored"] = restore_samples(masked * scale, curve, rate) / scale
    rms = float(clear.std())
    noise = speech_shaped_noise(max(len(clear), len(masked), rate), rate, rms * 10 ** (-listener.snr_db / 20))
    sounds = {name: [samples, samples + noise[: len(samples)]] for name, samples in speech.items()}
    yield "As recorded", sounds

    def heard(name: str, by: Listener) -> list[Samples]:
        return [as_heard(sound, rate, rms, by) for sound in sounds[name]]

    if listener.thresholds.any():
        unaided = {name: heard(name, listener) for name in sounds}
        yield "Roughly as this listener hears it, without hearing aids", unaided
    if listener.owns_aids:
        aided = {name: heard(name, listener.aided()) for name in sounds}
        if program := result.mask_program:
            extra = in_sii_bands([each.extra_gain_db for each in program.gains])
            aided["With the mask and the mask program"] = heard(_MASKED, listener.aided(extra))
        yield "Roughly as this listener hears it, with hearing aids", aided


def _read(recording: Recording, excerpt: Excerpt, rate: int) -> Samples:
    end, duration = excerpt.start + excerpt.seconds, recording.header()[1] or 0
    samples = np.pad(recording.excerpt(excerpt.start, end, duration, rate), (1, 0))  # It is never empty.
    return samples * np.float32(10 ** (-excerpt.level_db / 20))


def _data_uri(samples: Samples, rate: int) -> str:
    file = io.BytesIO()
    encode(file, samples, rate, "mp3", "libmp3lame", _MP3_BIT_RATES[rate])
    return f"data:audio/mpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
