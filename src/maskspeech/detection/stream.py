"""Audio as it arrives: a provisional verdict for each second, and at the end what `detect` would say."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.audio import RATE, Chunks, Samples
from maskspeech.audio.chunks import BATCH_CHUNKS, Chunker
from maskspeech.audio.mixdown import MonoResampler
from maskspeech.audio.quality import Quality
from maskspeech.audio.reader import MOST_ARRAY_CHANNELS, check_duration
from maskspeech.audio.samples import BLOCK_SAMPLES, check_rate
from maskspeech.detection.evidence import (
    LONGEST_STREAM_SECONDS,
    EvidenceExtractor,
    GrowingRows,
    RecordingEvidence,
)
from maskspeech.detection.meter import NAME, Meter
from maskspeech.detection.options import Options
from maskspeech.model.file import Model
from maskspeech.support.errors import AudioError, UsageError
from maskspeech.timelines.result import Result, Update


class Stream:
    """Judges audio as it arrives.

    Get one from `Detector.stream`. It keeps no audio beyond the current second, and serves one thread.
    """

    def __init__(self, model: Model, rate: int, options: Options) -> None:
        self._live, self._meter = LiveEvidence(model, rate, LONGEST_STREAM_SECONDS), Meter(model, options)

    def push(self, samples: ArrayLike) -> list[Update]:
        """Take a block of any size, (n,) or (n, channels), and give an update for each second it completes.

        A block that would pass the limit of 48 hours is refused; the stream can still be closed.
        """
        seconds = [second for chunks in self._live.cut(samples) for second in self._live.add(chunks)]
        return [self._meter.update(self._live.evidence(), second) for second in seconds]

    def close(self) -> Result:
        """The verdict and the segments of all the audio, as `detect` gives them."""
        return self._meter.result(self._live.close())


class LiveEvidence:
    """Turns blocks of samples into evidence in two steps, so that a server can batch many streams' chunks."""

    def __init__(self, model: Model, rate: int, most_seconds: float) -> None:
        if np.asarray(rate).dtype.kind not in "iuf" or not float(rate).is_integer():
            raise UsageError(f"a stream's rate must be a whole number of Hz, not {rate!r}")
        check_rate(NAME, rate)
        self._rate, self._most_seconds, self._has_voices = int(rate), most_seconds, bool(model.voices)
        self._quality = Quality()
        self._resampler = MonoResampler(self._rate, RATE, self._quality)
        self._chunker = Chunker(1, BATCH_CHUNKS)
        self._extractor, self._rows = EvidenceExtractor(model), GrowingRows()
        self._samples_taken, self._seconds_scored = 0, 0.0
        self._closed = False

    def cut(self, samples: ArrayLike) -> Iterator[Chunks]:
        """Yields the whole seconds that this block completes. Each must be passed to `add`."""
        if self._closed:
            raise UsageError("the stream is closed")
        block = checked_block(samples)
        check_duration(NAME, (self._samples_taken + len(block)) / self._rate, self._most_seconds)
        self._samples_taken += len(block)
        for start in range(0, len(block), BLOCK_SAMPLES):
            for resampled in self._resampler.push(block[start : start + BLOCK_SAMPLES].T):
                yield from self._chunker.push(resampled)

    def add(self, chunks: Chunks, rows: Samples | None = None) -> range:
        """Keeps the chunks' evidence, which is computed unless `rows` has it, and returns their seconds."""
        first = len(self._rows.rows)
        self._rows.put(first, self._extractor.rows(chunks) if rows is None else rows)
        self._seconds_scored += float(chunks.seconds.sum(dtype=np.float64))
        return range(first, len(self._rows.rows))

    def evidence(self, warnings: tuple[str, ...] = ()) -> RecordingEvidence:
        return RecordingEvidence(
            self._rows.rows, self._seconds_scored, self._rate, self._has_voices, warnings
        )

    def close(self) -> RecordingEvidence:
        """Scores the last part of a second too, and returns all the evidence."""
        if not self._closed:
            self._closed = True
            for resampled in self._resampler.flush():
                for chunks in self._chunker.push(resampled):
                    self.add(chunks)
            for chunks in self._chunker.flush():
                self.add(chunks)
        if not self._samples_taken:
            raise AudioError(f"{NAME} holds no samples")
        return self.evidence(tuple(self._quality.warnings()))


def checked_block(samples: ArrayLike) -> NDArray[np.generic]:
    """Returns the block as (n, channels)."""
    given = np.asarray(samples)
    block = given[:, None] if given.ndim == 1 else given
    if block.dtype.kind not in "iuf" or block.ndim != 2 or not 0 < block.shape[1] <= MOST_ARRAY_CHANNELS:
        raise AudioError(
            f"a block must be numbers of shape (n,) or (n, channels), not {given.dtype} {given.shape}"
        )
    return block
