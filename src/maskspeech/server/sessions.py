"""What the server computes for its streams. It runs in a worker, and knows nothing of sockets."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, BinaryIO, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from maskspeech.audio import Chunks, Samples
from maskspeech.audio.pcm import PcmParser
from maskspeech.audio.reader import MOST_ARRAY_CHANNELS, Upload
from maskspeech.audio.samples import HIGHEST_RATE, LOWEST_RATE
from maskspeech.detection.evidence import EvidenceExtractor
from maskspeech.detection.link.receiver import Receiver
from maskspeech.detection.meter import NAME, Meter
from maskspeech.detection.options import Options, parse_speakers
from maskspeech.detection.stream import LiveEvidence
from maskspeech.model.file import Model, with_predecessors
from maskspeech.support.errors import AudioError, MaskSpeechError
from maskspeech.timelines.result import Result, Update

LONGEST_REFERENCE_SECONDS = 120
_LONG_SECONDS = 240  # Judging more than this again takes too long for a batch to wait.
_FEW_STREAMS = 8  # So few relearn whenever it is due, and so get the very updates of `Stream`.


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    encoding: Literal["s16", "f32", "packets"] = "s16"
    rate: Annotated[int, Field(ge=LOWEST_RATE, le=HIGHEST_RATE)] = 16_000
    channels: Annotated[int, Field(ge=1, le=MOST_ARRAY_CHANNELS)] = 1
    calibrate: Annotated[int, Field(ge=0, le=LONGEST_REFERENCE_SECONDS)] = 0
    reference_bytes: Annotated[int, Field(ge=0)] = 0  # The first bytes are an audio file of this size.
    threshold: float = 0.5
    prior: float = 0.5
    speakers: str = "auto"

    @property
    def bytes_a_second(self) -> int:
        return self.rate * self.channels * (4 if self.encoding == "f32" else 2)

    def parser(self) -> PcmParser:
        return PcmParser(NAME, "f32" if self.encoding == "f32" else "s16", self.channels)

    def options(self, model: Model, reference: BinaryIO | None) -> Options:
        upload = None if reference is None else Upload("the reference", reference, LONGEST_REFERENCE_SECONDS)
        given = dict(self) | {
            "reference": upload,
            "reference_span": (0, self.calibrate) if self.calibrate else None,
            "speakers": parse_speakers(self.speakers, may_name_a_file=False),
        }
        options = Options.of(model, **given)
        if options.reference and not options.reference.encoded_by and self.encoding == "packets":
            # The file is closed before the first packet says which model judges.
            for possible in with_predecessors(model):
                options.reference.for_model(possible, NAME)
        return options


class _PcmSession:
    def __init__(self, model: Model, options: Options, query: Query, most_seconds: float) -> None:
        self.live, self.meter = LiveEvidence(model, query.rate, most_seconds), Meter(model, options)
        self._parser = query.parser()

    def cut(self, data: bytes) -> list[Chunks]:
        return list(self.live.cut(self._parser.samples(data)))

    def updates(self, chunks: Chunks, rows: Samples | None, may_relearn: bool) -> list[Update]:
        seconds = self.live.add(chunks, rows)
        return [self.meter.update(self.live.evidence(), second, may_relearn) for second in seconds]

    def feed(self, data: bytes) -> list[Update]:
        return [update for chunks in self.cut(data) for update in self.updates(chunks, None, True)]

    def close(self, data: bytes) -> Result:
        for chunks in self.cut(data):
            self.live.add(chunks)
        return self.meter.result(self.live.close())


class _PacketSession:
    def __init__(self, model: Model, options: Options, query: Query, most_seconds: float) -> None:
        self._receiver, self._options = Receiver(model, NAME, most_seconds), options
        self._awaited_reference = set(range(query.calibrate))

    @cached_property
    def _meter(self) -> Meter:
        """The first packet settles which model judges."""
        return Meter(self._receiver.model, self._options)

    def feed(self, data: bytes) -> list[Update]:
        # A message holds whole packets, so a damaged length cannot hold back the next message's.
        seconds = self._receiver.feed(data, final=True)
        self._awaited_reference.difference_update(seconds)
        return list(map(self._update, seconds))

    def close(self, data: bytes) -> Result:
        return self._meter.result(self._receiver.evidence())

    def _update(self, second: int) -> Update:
        try:
            return self._meter.update(self._receiver.evidence(), second)
        except AudioError:  # The reference has no speech, but its packets may only be late.
            if not self._awaited_reference:
                raise
            return Update(second + 1.0, "reference", None)


@dataclass
class Outcome:
    """What a batch gives one stream."""

    updates: list[Update]
    error: Exception | None = None
    must_relearn_alone: bool = False


class Sessions:
    """The open streams of one worker, by number. Threads may call it at once, for different streams."""

    def __init__(self, model: Model, most_seconds: float) -> None:
        self._model, self._most_seconds = model, most_seconds
        self._extractor = EvidenceExtractor(model)
        self._pcm: dict[int, _PcmSession] = {}
        self._packets: dict[int, _PacketSession] = {}

    def open(self, stream: int, options: Options, query: Query) -> None:
        if query.encoding == "packets":
            self._packets[stream] = _PacketSession(self._model, options, query, self._most_seconds)
        else:
            self._pcm[stream] = _PcmSession(self._model, options, query, self._most_seconds)

    def feed(self, stream: int, data: bytes) -> list[Update]:
        return (self._pcm.get(stream) or self._packets[stream]).feed(data)

    def close(self, stream: int, data: bytes) -> Result:
        return (self._pcm.get(stream) or self._packets[stream]).close(data)

    def forget(self, stream: int) -> None:
        self._pcm.pop(stream, None)
        self._packets.pop(stream, None)

    def feed_together(
        self, batch: Sequence[tuple[int, bytes]], spare_seconds: float
    ) -> tuple[list[Outcome], float]:
        """Scores many streams' PCM at once, and returns the outcomes and the seconds spent on relearning.

        Relearning means that a meter judges all of its speech again. It can wait, so it gets `spare_seconds`.
        """
        outcomes = [Outcome([]) for _ in batch]
        parts: list[tuple[_PcmSession, Chunks, Outcome]] = []
        for (stream, data), outcome in zip(batch, outcomes, strict=True):
            try:
                parts += [(self._pcm[stream], chunks, outcome) for chunks in self._pcm[stream].cut(data)]
            except Exception as error:
                outcome.error = error
        relearning_seconds = 0.0
        all_rows = self._rows([chunks for _, chunks, _ in parts])
        for (session, chunks, outcome), rows in zip(parts, all_rows, strict=True):
            is_long, start = session.live.evidence().duration > _LONG_SECONDS, time.monotonic()
            catches_up = session.meter.is_behind and relearning_seconds < spare_seconds
            may_relearn = not is_long and (catches_up or len(self._pcm) <= _FEW_STREAMS)
            try:
                outcome.updates += session.updates(chunks, rows, may_relearn)
            except Exception as error:
                outcome.error = error
            outcome.must_relearn_alone = is_long and session.meter.is_behind
            if may_relearn and catches_up:
                relearning_seconds += time.monotonic() - start
        return outcomes, relearning_seconds

    def _rows(self, parts: Sequence[Chunks]) -> Sequence[Samples | None]:
        """If one stream's audio fails, this gives no rows, and each stream then computes its own."""
        with suppress(MaskSpeechError):
            if parts:
                samples, seconds = zip(*((each.samples, each.seconds) for each in parts), strict=True)
                rows = self._extractor.rows(Chunks(np.concatenate(samples), np.concatenate(seconds)))
                return np.split(rows, np.cumsum([len(each) for each in seconds[:-1]], dtype=int))
        return [None] * len(parts)
