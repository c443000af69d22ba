"""One recording of a pair, with what every measure needs of it."""

import weakref
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np

from maskspeech.audio import RATE, Recording, Samples, chunk_batches
from maskspeech.audio.samples import BLOCK_SAMPLES
from maskspeech.comparison.pairing.matching import Input
from maskspeech.comparison.pairing.voices import Voice, voice_of
from maskspeech.comparison.spectrum.bands import Flags, Floats
from maskspeech.comparison.spectrum.spectra import HOP_SECONDS, Spectra, cell_power
from maskspeech.features.bands import BANDS, bands
from maskspeech.features.phones.segments import CHUNK_FRAMES, HOP
from maskspeech.support.errors import AudioError
from maskspeech.support.storage import writing

LONGEST_SECONDS = 3600
LEAST_SPEECH_SECONDS = 0.5
_HIGHEST_RATE = 48_000
_CONSONANT_FRAMES = 3  # The speech gate finds vowels, and a consonant can lie this much beyond one.
_FULL_SCALE, _CLIPPED_SHARE = 0.999, 0.001
_SAMPLE_BYTES = 4
_MOST_BYTES_IN_MEMORY = 8 << 20  # about two minutes


class Side(Spectra):
    """Its samples are at 16 kHz, and frame k of its spectra is centred on k hops."""

    def __init__(self, source: Input) -> None:
        self.source, self._recording = source, Recording(source)
        self.name = self._recording.name
        rate, stated_seconds = self._recording.header()
        _check_length(self.name, stated_seconds or 0)
        self.samples, clipped = Spool(), 0
        for block in self._recording.blocks():
            self.samples.append(block)
            _check_length(self.name, len(self.samples) / RATE)
            # Arrays of floats may have any scale, so what lies beyond full scale does not count.
            clipped += int(np.sum((np.abs(block) > _FULL_SCALE) & (np.abs(block) <= 1)))
        self.warnings = [f"{self.name}: {warning}" for warning in self._recording.warnings]
        if clipped > _CLIPPED_SHARE * len(self.samples):
            self.warnings.append(
                f"{self.name}: it is clipped, which adds high frequencies that were not spoken"
            )
        self.rate, self.seconds = min(rate, _HIGHEST_RATE), len(self.samples) / RATE
        self.speech = _speech_frames(self.samples)[: int(self.seconds / HOP_SECONDS) + 1]
        self.speech_seconds = min(float(self.speech.sum() * HOP_SECONDS), self.seconds)
        self.times = np.arange(len(self.speech), dtype=np.float64) * HOP_SECONDS
        self.power = self.power_at(self.times)

    @cached_property
    def voice(self) -> Voice:
        return voice_of(self.samples.blocks())

    def power_at(self, times: Floats) -> Floats:
        """A recording that holds sound above 8 kHz is read again, at its own rate."""
        if self.rate > RATE:
            return cell_power(self._recording.blocks(self.rate), self.rate, times)
        return cell_power(self.samples.blocks(), RATE, times)


class Spool:
    """Samples that go to a temporary file once they are many, since an hour of them takes 230 MB."""

    def __init__(self) -> None:
        self._file, self._length = SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY), 0  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, block: Samples) -> None:
        with writing(Path(gettempdir())):
            self._file.seek(self._length * _SAMPLE_BYTES)
            self._file.write(np.asarray(block, np.float32).tobytes())
        self._length += len(block)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice) -> Samples:
        start, end, _ = span.indices(self._length)
        self._file.seek(start * _SAMPLE_BYTES)
        return np.frombuffer(self._file.read(max(end - start, 0) * _SAMPLE_BYTES), np.float32)

    def blocks(self) -> Iterator[Samples]:
        return (self[at : at + BLOCK_SAMPLES] for at in range(0, self._length, BLOCK_SAMPLES))


def pieces(start: float, end: float, most_seconds: float) -> list[tuple[int, int]]:
    """Nearly equal ranges of samples between two times, each starting on one of the decoder's frames."""
    count = int(np.ceil((end - start) / most_seconds))
    if count < 1:
        return []
    starts = [round(time * CHUNK_FRAMES) * HOP for time in np.linspace(start, end, count + 1)[:-1]]
    return list(pairwise([*starts, round(end * RATE)]))


def _check_length(name: str, seconds: float) -> None:
    if seconds > LONGEST_SECONDS:
        raise AudioError(
            f"{name} is longer than the {LONGEST_SECONDS // 60} minutes that one side of a pair "
            "may be; cut both sides into parts, and compare the two folders"
        )


def _speech_frames(samples: Spool) -> Flags:
    batches = chunk_batches(samples.blocks())
    gate = np.concatenate([bands(chunks.samples)[..., BANDS] > 0.5 for chunks in batches])
    # The gate has no frame on the border between two chunks.
    frames = np.pad(gate, ((0, 0), (1, 0)), "edge").ravel()
    return np.convolve(frames, np.ones(2 * _CONSONANT_FRAMES + 1), "same") > 0
