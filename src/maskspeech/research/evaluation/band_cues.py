"""Which frequencies a model relies on: the fall in its UAR when a band says nothing about the class.

A band says nothing if it comes as often from one class as from the other. So each clip is scored as it is,
and again with the band taken from a clip of the other class, and the two scores are averaged. Silencing
the band would not do: to a model of masks, a silent band is the deepest mask of all.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

import numpy as np

from maskspeech.audio import RATE, Recording, Samples, to_chunks
from maskspeech.detection.evidence import RecordingEvidence, evidence_rows, feature_names
from maskspeech.features.sets import feature_set
from maskspeech.model.file import Model
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.items import LABELS, Item
from maskspeech.research.evaluation.predict import Predictions, Unit, predict_from, references_of
from maskspeech.research.evaluation.scores import Scores, compare, score
from maskspeech.research.simulated.sources import span_blocks
from maskspeech.support import progress
from maskspeech.support.intervals import Interval

EDGES_HZ = (0, 500, 1000, 2000, 4000, 6000, 8000)
MOST_SECONDS = 600  # of audio, all of which is analysed again for each band
_SHORTEST_CUT, _LONGEST_CUT = 5, 60  # seconds
_CROSSFADE_HZ = 100


@dataclass(frozen=True)
class BandCue:
    khz: str  # such as "4 to 6"
    fall: float  # in UAR, as a share
    interval: Interval | None


@dataclass(frozen=True)
class Clip:
    item: Item
    samples: Samples
    donor: Samples  # of the other class, as long and as loud


def hears_audio(model: Model) -> bool:
    """Tell whether the model computes its features from the audio, and does not read them from files."""
    sets = map(feature_set, model.scorer.feature_names)
    return not any(each.read_beside and not each.labels for each in sets)


def sample_clips(items: Sequence[Item]) -> list[Clip]:
    """Draw labelled items evenly from both classes and all speakers, and read their beginnings."""
    items = [item for item in items if item.label]
    rng = np.random.default_rng(0)
    cut = float(np.clip(MOST_SECONDS // len(items), _SHORTEST_CUT, _LONGEST_CUT))
    lengths = np.minimum(chunk_table(items, ()).durations, cut).tolist()
    items = [replace(item, end=item.start + length) for item, length in zip(items, lengths, strict=True)]
    donors = {}
    for label in LABELS:
        own, others = ([item for item in items if (item.label == label) == same] for same in (True, False))
        seconds = 0.0
        for item in _speakers_in_turn(own, rng):
            donors[item] = _donor(item, others, rng)
            seconds += (item.end or 0) - item.start
            if seconds >= MOST_SECONDS / 2:
                break
    audio = _read([*donors, *donors.values()])
    return [Clip(item, audio[item], _matched(audio[donor], audio[item])) for item, donor in donors.items()]


def band_cues(model: Model, clips: Sequence[Clip], unit: Unit, blind: bool) -> tuple[Scores, list[BandCue]]:
    """Score the clips as they are, and with each band replaced in turn. Their references are not changed."""
    items = [clip.item for clip in clips]
    references = references_of(model, items, blind)

    def predicted(audio: Iterable[Samples]) -> Predictions:
        evidence = [_evidence(model, item, samples) for item, samples in zip(items, audio, strict=True)]
        return predict_from(model, items, evidence, references, unit)

    intact, bands = predicted(clip.samples for clip in clips), []
    for low, high in progress.track(pairwise(EDGES_HZ), "Testing frequency bands", len(EDGES_HZ) - 1):
        change = compare(intact, predicted(_swapped(clip, low, high) for clip in clips))
        lost, interval = change.difference or 0.0, change.interval
        khz = f"{low / 1000:g} to {high / 1000:g}"
        bands.append(BandCue(khz, lost / 2, interval and (interval[0] / 2, interval[1] / 2)))
    return score(intact), bands


def _swapped(clip: Clip, low_hz: float, high_hz: float) -> Samples:
    """Return the clip with its donor's sound in this band."""
    hz = np.fft.rfftfreq(len(clip.samples), 1 / RATE)
    inside = np.minimum(hz - (low_hz or -np.inf), (high_hz if high_hz < RATE / 2 else np.inf) - hz)
    share = np.clip(0.5 + inside / _CROSSFADE_HZ, 0, 1)
    change = np.fft.irfft(share * np.fft.rfft(clip.donor - clip.samples), len(clip.samples))
    return (clip.samples + change).astype(np.float32)


def _speakers_in_turn(items: Sequence[Item], rng: np.random.Generator) -> list[Item]:
    by_speaker = defaultdict(list)
    for index in rng.permutation(len(items)):
        by_speaker[items[index].speaker].append(items[index])
    return [item for turn in zip_longest(*by_speaker.values()) for item in turn if item]


def _donor(item: Item, others: Sequence[Item], rng: np.random.Generator) -> Item:
    """Choose a donor as similar to the item as possible, so that little but the class changes."""
    same_speaker = [other for other in others if other.speaker == item.speaker]
    same_pair = [other for other in same_speaker if item.pair and other.pair == item.pair]
    choice = same_pair or same_speaker or others
    return choice[int(rng.integers(len(choice)))]


def _matched(donor: Samples, samples: Samples) -> Samples:
    donor = np.resize(donor, len(samples))
    return donor * (np.linalg.norm(samples) / (np.linalg.norm(donor) or 1))


def _read(items: Sequence[Item]) -> dict[Item, Samples]:
    """A recording is decoded once, however many spans it has."""
    by_source, blocks = defaultdict(list), defaultdict(list)
    for item in dict.fromkeys(items):
        by_source[item.source].append(item)
    for source, own in by_source.items():
        for item, block in span_blocks(Recording(*source), own):
            blocks[item].append(block)
    return {item: np.concatenate(own) for item, own in blocks.items()}


def _evidence(model: Model, item: Item, samples: Samples) -> RecordingEvidence:
    """Compute the features without the cache, which would keep these altered clips for good."""
    chunks = to_chunks(samples)
    features = {
        name: feature_set(name).of_recording(item.path)(chunks, item.start) for name in feature_names(model)
    }
    rows = evidence_rows(model, features, chunks.seconds)
    return RecordingEvidence(rows, len(samples) / RATE, RATE, bool(model.voices))
