"""Reading a recording once, and keeping only its evidence."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Chunks, Recording, Samples, chunk_batches
from maskspeech.detection.bandwidth import BANDWIDTH_SUMS, FULL_HZ, bandwidth_hz, bandwidth_sums
from maskspeech.features import voice
from maskspeech.features.sets import feature_set
from maskspeech.model.calibration import logit, sigmoid
from maskspeech.model.file import Model
from maskspeech.model.scorer import LEAST_SPEECH_SECONDS, Evidence, Features
from maskspeech.model.states import viterbi
from maskspeech.model.task import Task
from maskspeech.model.voices import FLOORS_DB, MUSIC, VOICE_SUMS
from maskspeech.support import progress
from maskspeech.support.blas import one_blas_thread

Seconds = slice | NDArray[np.int64]
ALL = slice(None)
LONGEST_STREAM_SECONDS = 48 * 3600

_MUSIC_SWITCH_COST = 4.0  # in log odds
# The network is far surer of speech than of real music, which it never heard. Of the development speakers'
# seconds, about 2 in 1,000 score above this.
_MUSIC_FROM_LOG_ODDS = -4.0
_MUSIC_FROM = float(sigmoid(_MUSIC_FROM_LOG_ODDS))
_SUREST_SECOND = 4.0
_SHORTEST_MUSIC = 2  # seconds


@dataclass(frozen=True)
class RecordingEvidence:
    rows: Samples  # one for each second: the sums of the bandwidth, of the voice, and of the scorer
    duration: float
    rate: int  # the source's own
    has_voices: bool  # false for a model without a voice network, whose rows lack those sums
    warnings: tuple[str, ...] = ()

    @property
    def bandwidth(self) -> Evidence:
        return self.rows[:, :BANDWIDTH_SUMS]

    @property
    def voices(self) -> Evidence:
        return self.rows[:, BANDWIDTH_SUMS : BANDWIDTH_SUMS + VOICE_SUMS * self.has_voices]

    @property
    def scorer(self) -> Evidence:
        return self.rows[:, BANDWIDTH_SUMS + VOICE_SUMS * self.has_voices :]

    @property
    def gate_seconds(self) -> Evidence:
        """This is the speech that the gate finds in each second, whether or not the scorer goes by it."""
        return self.rows[:, 0]

    def speech(self, task: Task) -> NDArray[np.floating]:
        """Says how much speech each second holds. It is 0 for a second that is no evidence."""
        seconds = self.scorer[:, 0]
        if task.speech_gate:
            seconds = np.minimum(seconds, self.gate_seconds)
        seconds = np.where(seconds >= LEAST_SPEECH_SECONDS, seconds, 0)
        if not (task.speech_gate and self.has_voices):
            return seconds
        # The gate lets music through. One note can pass for a vowel, so the seconds around it have a say.
        passed = np.flatnonzero(seconds)
        chances = self.voices[passed, MUSIC] / self.gate_seconds[passed]
        if (chances >= _MUSIC_FROM).any():  # This saves the work in most windows of a stream.
            music = (logit(chances) - _MUSIC_FROM_LOG_ODDS).clip(-_SUREST_SECOND, _SUREST_SECOND)
            scores = np.column_stack([0 * music, music * seconds[passed]])
            seconds[passed[viterbi(scores, _MUSIC_SWITCH_COST, _SHORTEST_MUSIC) == 1]] = 0
        return seconds

    def total(self, seconds: Seconds = ALL) -> Evidence:
        return self.scorer[seconds].sum(axis=0, dtype=np.float64)

    def bandwidth_hz(self, task: Task, seconds: Seconds = ALL) -> int:
        if not task.bandwidth_check:
            return FULL_HZ
        return bandwidth_hz(self.bandwidth[seconds].sum(axis=0, dtype=np.float64), self.rate)

    def part(self, seconds: Seconds) -> Self:
        rows = self.rows[seconds]
        return type(self)(rows, len(rows), self.rate, self.has_voices)


def with_unknown_floor(rows: Samples, has_voices: bool) -> Samples:
    """Converts rows of ledger format 2, which lack the noise floor."""
    columns = [BANDWIDTH_SUMS + FLOORS_DB.start] * (FLOORS_DB.stop - FLOORS_DB.start)
    return np.insert(rows, columns, 0, axis=1) if has_voices else rows


def feature_names(model: Model) -> tuple[str, ...]:
    """Names what `evidence_rows` needs. The feature set of the voice network holds `bands` too."""
    others = (name for name in model.scorer.feature_names if name != "bands")
    return (voice.NAME if model.voices else "bands", *others)


def evidence_rows(model: Model, features: Features, seconds: Samples) -> Samples:
    """A short last chunk counts for as much real audio as it holds.

    A corpus of features without audio has no `bands`, and so nothing that tells the bandwidth.
    """
    voices = []
    if model.voices:
        features = {**features, "bands": features[voice.NAME][..., voice.BAND_COLUMNS]}
        voices = [model.voices.chunk_sums(features[voice.NAME])]
    blank = np.zeros((len(seconds), BANDWIDTH_SUMS), np.float32)
    sums = [
        bandwidth_sums(features["bands"]) if "bands" in features else blank,
        *voices,
        model.scorer.chunk_sums(features),
    ]
    return (np.hstack(sums) * seconds[:, None]).astype(np.float32)


class EvidenceExtractor:
    """A recording's successive chunks → a row of evidence for each."""

    def __init__(self, model: Model, path: Path | None = None) -> None:
        self._model = model
        self._sets = {name: feature_set(name).of_recording(path) for name in feature_names(model)}
        self.seconds = 0.0

    @one_blas_thread()
    def rows(self, chunks: Chunks) -> Samples:
        features = {name: compute(chunks, self.seconds) for name, compute in self._sets.items()}
        self.seconds += float(chunks.seconds.sum(dtype=np.float64))
        return evidence_rows(self._model, features, chunks.seconds)


def extract_evidence(model: Model, recording: Recording) -> RecordingEvidence:
    return extract_with_levels(model, recording)[0]


def extract_with_levels(model: Model, recording: Recording) -> tuple[RecordingEvidence, Samples]:
    """Gives the evidence, and each second's level in dB."""
    rate, stated_seconds = recording.header()
    extractor = EvidenceExtractor(model, recording.path)
    # Once a large block is freed, glibc stops handing back each batch's arrays, which is a third faster.
    np.empty(16 << 20, np.uint8)
    rows, energies = [], []
    with progress.task(recording.name, stated_seconds) as advance:
        for chunks in chunk_batches(recording.blocks()):
            rows.append(extractor.rows(chunks))
            energies.append(np.einsum("ij,ij->i", chunks.samples, chunks.samples))
            advance(len(chunks.seconds))
    evidence = RecordingEvidence(
        np.concatenate(rows), extractor.seconds, rate, bool(model.voices), tuple(recording.warnings)
    )
    return evidence, 10 * np.log10(np.concatenate(energies) + 1e-20)


class GrowingRows:
    """A stream's rows so far, which may come in any order. Those that never come stay zero, as a pause."""

    def __init__(self) -> None:
        self.rows = self._room = np.zeros((0, 0), np.float32)

    def put(self, second: int, rows: Samples) -> None:
        count = max(len(self.rows), second + len(rows))
        if count > len(self._room):
            self._room = np.zeros((count + count // 4 + 60, rows.shape[1]), np.float32)
            self._room[: len(self.rows), : self.rows.shape[1]] = self.rows
        self.rows = self._room[:count]
        self.rows[second : second + len(rows)] = rows
