"""A speaker's clear speech, heard again behind masks and through changes that only sound like one.

Each second is scored by itself, so the evidence of these versions can later be spliced at no cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from maskspeech.audio import RATE, Recording, Samples
from maskspeech.detection.evidence import RecordingEvidence, extract_evidence
from maskspeech.model.file import Model
from maskspeech.research.corpus.items import Item
from maskspeech.research.training.speakers import by_speaker, for_each_speaker, recordings
from maskspeech.simulation import channels, lookalikes
from maskspeech.simulation.masks import random_mask
from maskspeech.simulation.wearing import wear

WHOLE_SECONDS = 60  # From this length on, a recording shows how a voice drifts.
_LONGEST_SECONDS = 600
_MOST_SPEAKERS, _MOST_TAKES_OF_A_SPEAKER = 150, 8
_MASKS = 6
_DEPTHS_DB = ((3, 10), (3, 10), (3, 6))  # Real masks take about 5 dB.
_SETTING_SECONDS, _CLIP_SECONDS = 70, 20


@dataclass(frozen=True)
class Take:
    """One recording in one setting. All its versions are of the same speaker."""

    is_natural: bool  # whether nothing was added to the clear version
    clear: RecordingEvidence
    masked: list[RecordingEvidence]
    lookalikes: list[RecordingEvidence] = field(default_factory=list)


def is_whole(item: Item) -> bool:
    if not item.has_audio or item.label == "mask":
        return False
    end = item.end if item.end is not None else Recording(item.path).header()[1]
    return (end or 0) - item.start >= WHOLE_SECONDS


def read_takes(model: Model, items: Sequence[Item], seed: int) -> list[Take]:
    speakers = sorted(by_speaker(items), key=lambda own: not any(map(is_whole, own)))[:_MOST_SPEAKERS]
    return for_each_speaker(partial(_takes_of, model), speakers, seed, "Putting masks on whole recordings")


def _takes_of(model: Model, items: list[Item], rng: np.random.Generator) -> list[Take]:
    """Short recordings are joined. A speaker's own masked speech, if there is any, replaces the simulated."""

    def heard(samples: Samples) -> RecordingEvidence:
        return extract_evidence(model, Recording((samples, RATE)))

    clear, worn = ([each for each in items if (each.label == "mask") == side] for side in (False, True))
    whole, short = ([each for each in clear if is_whole(each) == side] for side in (True, False))
    takes = []
    for own in [*([each] for each in whole[:_MOST_TAKES_OF_A_SPEAKER]), *filter(None, [short])]:
        speech = np.concatenate(recordings(own, _LONGEST_SECONDS))
        if worn:
            masked = [heard(np.concatenate(recordings(worn, _LONGEST_SECONDS)))]
        else:
            masked = [heard(_masked(speech, rng, spares_floor=draw % 2 == 0)) for draw in range(_MASKS)]
        takes.append(Take(True, heard(speech), masked))
        for plain, behind_mask, *others in _settings(speech, rng):
            takes.append(Take(False, heard(plain), [heard(behind_mask)], list(map(heard, others))))
    return takes


def _masked(speech: Samples, rng: np.random.Generator, spares_floor: bool = True) -> Samples:
    """A room's noise does not pass through a mask, but breath and echo do, so both kinds are heard."""
    mask = random_mask(rng, _DEPTHS_DB[rng.integers(len(_DEPTHS_DB))])
    return wear(speech, mask) if spares_floor else channels.filtered(speech, mask)


def _settings(speech: Samples, rng: np.random.Generator) -> list[list[Samples]]:
    """For each setting, give an excerpt without a mask and with one, and then what only sounds like one."""

    def excerpt(seconds: int) -> Samples:
        start = rng.integers(max(1, len(speech) - seconds * RATE))
        return speech[start : start + seconds * RATE]

    def noise(like: Samples, snr_db: tuple[float, float]) -> Samples:
        white = rng.normal(size=len(like)).astype(np.float32)
        coloured = channels.filtered(white, channels.random_noise_colour(rng))
        return coloured * np.float32(
            channels.rms(like) / channels.rms(coloured) / 10 ** (rng.uniform(*snr_db) / 20)
        )

    settings = []
    for microphone in (channels.random_microphone(rng) for _ in range(2)):
        own = excerpt(_CLIP_SECONDS)
        settings.append([channels.filtered(each, microphone) for each in (own, _masked(own, rng))])
    if len(speech) >= WHOLE_SECONDS * RATE / 2:
        own, (near, far) = excerpt(_SETTING_SECONDS), channels.random_positions(rng)
        rooms, hum = ((own, near), (_masked(own, rng), near), (own, far)), noise(own, (25, 60))
        clear, masked, moved = (channels.reverberated(each, room) + hum for each, room in rooms)
        settings.append([clear, masked, moved, moved * np.float32(channels.rms(clear) / channels.rms(moved))])
        own = excerpt(_SETTING_SECONDS)
        hum, softer = noise(own, (10, 30)), wear(own, lookalikes.softer_voice(rng))
        suppressed = lookalikes.noise_suppressed(own + hum, rng)
        settings.append([own + hum, _masked(own, rng) + hum, suppressed, softer + hum])
    return settings
