"""The sound and the spectrogram of a page's timeline, from the same reader as the verdict."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np
from fastapi import Response
from pydantic import BaseModel, Field

from maskspeech.audio import Recording, Samples
from maskspeech.detection.link.receiver import holds_packets
from maskspeech.server.shared_file import SharedFile
from maskspeech.support.errors import AudioError, UsageError

# The page's sound.js has these two as well.
RATE = 32_000
ROWS = 128  # The spectrogram reaches from 0 to 8 kHz.

# Other sites' pages may not use these answers, and the browser may not store them.
PRIVATE = {"Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store"}
BYTES = "application/octet-stream"

_STORED = np.dtype(np.float16)  # It is as small as 16-bit PCM, and keeps a very quiet recording too.
_SHORT_SECONDS = 120  # So much is decoded in a moment.
_PATIENCE_SECONDS = 0.3  # A wide picture is then sent as far as it has been decoded.
_FRAME = 512
_MOST_FRAMES_A_COLUMN = 8
_RANGE_DB = 70
# The picture rises by 6 dB an octave above 1 kHz, so that the high tones, which a mask takes, can be seen.
_PRE_EMPHASIS = np.maximum(1, np.arange(ROWS) * RATE / _FRAME / 1000) ** 2
_FAINTEST_PEAK = 1e-3  # This floor on the power keeps digital silence black.

Seconds = Annotated[float, Field(ge=0, le=1e7)]


class Part(BaseModel):
    """A part of a recording that lasts `duration`. A picture of it has `columns`."""

    start: Seconds
    end: Seconds
    duration: Seconds
    columns: Annotated[int, Field(ge=1, le=2000)] = 1000


class Sound:
    """A recording is decoded once, as far as is needed, into a temporary file, so memory stays flat.

    A short part far beyond what has been decoded is found by seeking, so that nobody waits for the rest.
    """

    def __init__(self, open_recording: Callable[[], Recording]) -> None:
        if holds_packets(recording := open_recording()):
            raise AudioError(f"{recording.name} holds packets, which have no sound to listen to")
        self._open, self._name = open_recording, recording.name
        self._decoding = threading.Lock()
        self._loudest = _FAINTEST_PEAK  # It only grows, so a quiet part stays dark when one zooms in on it.
        self._start_afresh()

    def samples(self, part: Part) -> Samples:
        first, last = round(part.start * RATE), round(part.end * RATE)
        if not 0 < last - first <= _SHORT_SECONDS * RATE:
            raise UsageError(
                f"up to {_SHORT_SECONDS} s are played at a time, not {part.start:g} to {part.end:g} s"
            )
        found = self._short_part(first, last, part.duration)
        if not len(found) and part.start < part.duration - 1:
            raise AudioError(f"{self._name} ends before {part.start:g} s")
        return np.pad(found, (0, last - first - len(found)))

    def picture(self, part: Part) -> bytes:
        """Gives a byte for each of a column's `ROWS`, lowest first. The page asks again for any it lacks."""
        if part.end <= part.start:
            raise UsageError(f"there is no picture from {part.start:g} to {part.end:g} s")
        seconds = part.end - part.start
        frames = min(_MOST_FRAMES_A_COLUMN, math.ceil(seconds * RATE / part.columns / _FRAME))
        shares = (np.arange(part.columns * frames) + 0.5) / (part.columns * frames)
        starts = np.maximum(0, (part.start + shares * seconds) * RATE - _FRAME / 2).astype(np.int64)
        first, last = int(starts[0]), int(starts[-1]) + _FRAME
        if seconds <= _SHORT_SECONDS:
            whole = self._short_part(first, last, part.duration)
            pieces = [whole[start - first :][:_FRAME] for start in starts]
        else:
            if not self._decode(last, time.monotonic() + _PATIENCE_SECONDS):
                ready = np.count_nonzero(starts + _FRAME <= self._decoded)
                starts = starts[: ready - ready % frames]
            pieces = [self._read(start, start + _FRAME) for start in starts.tolist()]
        return self._columns(pieces, frames)

    def _columns(self, pieces: list[Samples], frames: int) -> bytes:
        padded = np.zeros((len(pieces), _FRAME), np.float32)
        for row, piece in zip(padded, pieces, strict=True):
            row[: len(piece)] = piece
        spectra = np.fft.rfft(padded * np.hanning(_FRAME).astype(np.float32))[:, :ROWS]
        power = (np.abs(spectra) ** 2).reshape(-1, frames, ROWS).mean(axis=1)
        # The low tones set the scale, so restoring the high ones changes it only if they are far louder.
        low, overall = power[:, : ROWS // 8].max(initial=0), power.max(initial=0)
        self._loudest = max(self._loudest, float(low), float(overall) / 10)
        shades = 1 + 10 * np.log10(power * _PRE_EMPHASIS / self._loudest + 1e-12) / _RANGE_DB
        return bytes((255 * shades.clip(0, 1)).astype(np.uint8))

    def _short_part(self, first: int, last: int, duration: float) -> Samples:
        if self._blocks and first > self._decoded + _SHORT_SECONDS * RATE:
            return self._open().excerpt(first / RATE, last / RATE, duration, RATE)[: last - first]
        self._decode(last)
        return self._read(first, last)

    def _start_afresh(self) -> None:
        self._file = SharedFile()
        self._blocks: Iterator[Samples] | None = self._open().blocks(RATE)

    @property
    def _decoded(self) -> int:
        return self._file.size // _STORED.itemsize

    def _decode(self, last: int, deadline: float = math.inf) -> bool:
        """Decodes up to the sample `last` or the end, and returns False if the deadline came first."""
        while self._blocks and self._decoded < last:
            if time.monotonic() > deadline:
                return False
            with self._decoding:
                try:
                    if (block := next(self._blocks or iter(()), None)) is None:
                        self._blocks = None
                    else:
                        self._file.append(block.clip(-6e4, 6e4).astype(_STORED).tobytes())
                except BaseException:
                    self._start_afresh()  # Otherwise the failure would pass for the end of the recording.
                    raise
        return True

    def _read(self, first: int, last: int) -> Samples:
        size = _STORED.itemsize
        return np.frombuffer(self._file.read(first * size, (last - first) * size), _STORED).astype(np.float32)


def sound_response(samples: Samples) -> Response:
    """The page takes little-endian floats at `RATE`."""
    return bytes_response(samples.astype("<f4").tobytes())


def bytes_response(content: bytes) -> Response:
    return Response(content, headers=PRIVATE, media_type=BYTES)
