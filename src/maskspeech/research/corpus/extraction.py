"""The cache's entries, and how a recording is decoded to fill them. An entry ends in its own CRC-32."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, RATE, Recording, Samples, to_chunks
from maskspeech.audio.reader import READING_VERSION
from maskspeech.features.sets import FeatureSet
from maskspeech.research.corpus.items import Source
from maskspeech.support.errors import AudioError, MaskSpeechError
from maskspeech.support.storage import whole_file

_FORMAT = 1  # raised when entries, decoding or chunking change
_BLOCK_BYTES = 1 << 22
_CHECKSUM_BYTES = 4
_CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any bytes followed by their own CRC-32
SILENCE = 0  # the fingerprint of digital silence, which may occur on both sides of a split
_SAMPLE_BYTES = 4
_BATCH_SAMPLES = 64 * CHUNK_SAMPLES
_MOST_BYTES_IN_MEMORY = 64 << 20  # of decoded audio; longer recordings wait on disk
_END_TOLERANCE = RATE // 20  # allows for an end that was rounded up, or taken from another decoder


class Summary(NamedTuple):
    fingerprint: int
    samples: int
    warnings: list[str]


@dataclass(frozen=True)
class Span:
    """An item's audio, as the cache in `folder` knows it."""

    folder: Path
    content: str  # the digest of the file's bytes, with any track or channel that is chosen
    start: int  # samples at 16 kHz
    end: int | None
    description: str = field(compare=False)

    def entry(self, features: FeatureSet | None = None) -> Path:
        """Return the file of the span's `features`, or of its `Summary` if none are given."""
        what = f"{features.name} {features.version}" if features else "summary"
        key = f"{_FORMAT} {self.content} {READING_VERSION} {self.start} {self.end} {what}"
        name = hashlib.sha256(key.encode()).hexdigest()[:32]
        return self.folder.joinpath("features", name[:2], name[2:])

    def is_cached(self, features: FeatureSet | None = None) -> bool:
        try:
            with self.entry(features).open("rb") as file:
                return _checksum(file) == _CRC_RESIDUE
        except OSError:
            return False

    def blocks(self, features: FeatureSet | None = None) -> Iterator[bytes]:
        """Yield the content of an entry that `is_cached`."""
        entry = self.entry(features)
        try:
            with entry.open("rb") as file:
                size = entry.stat().st_size - _CHECKSUM_BYTES
                for start in range(0, size, _BLOCK_BYTES):
                    yield file.read(min(_BLOCK_BYTES, size - start))
        except OSError as error:
            raise MaskSpeechError(
                f"the cache in {self.folder} was changed while in use; run again"
            ) from error

    def summary(self) -> Summary:
        return Summary(**json.loads(b"".join(self.blocks())))


def extract(folder: Path, source: Source, wanted: Mapping[Span, list[FeatureSet]]) -> list[str]:
    """Write the summary and the wanted features of each span of one recording, and return the problems."""
    recording, problems = Recording(*source), []
    with SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY, dir=str(folder)) as decoded:
        try:
            for block in recording.blocks():
                decoded.write(block.tobytes())
        except AudioError as error:
            return [str(error)]
        length = decoded.tell() // _SAMPLE_BYTES
        for span, sets in wanted.items():
            end = length if span.end is None else span.end
            if span.start >= length or end > length + _END_TOLERANCE:
                problem = f"lies beyond the end of the recording, which is {length / RATE:g} s long"
                problems.append(f"{span.description} {problem}")
            elif end <= span.start:
                problems.append(f"{span.description} is shorter than one sample")
            else:
                _write(
                    span, sets, partial(_batches, decoded, span.start, min(end, length)), recording.warnings
                )
    return problems


def _batches(decoded: IO[bytes], start: int, end: int) -> Iterator[Samples]:
    decoded.seek(start * _SAMPLE_BYTES)
    for at in range(start, end, _BATCH_SAMPLES):
        content = decoded.read(min(_BATCH_SAMPLES, end - at) * _SAMPLE_BYTES)
        yield np.frombuffer(bytearray(content), np.float32)


def _write(
    span: Span, sets: list[FeatureSet], batches: Callable[[], Iterator[Samples]], warnings: list[str]
) -> None:
    for features in sets:
        with _new_entry(span.entry(features)) as file:
            for chunks in (to_chunks(samples).samples for samples in batches()):
                shape = (len(chunks), features.frames, len(features.columns))
                file.write(features.compute(chunks).astype(np.float32, copy=False).reshape(shape).tobytes())
    digest, count, silent = hashlib.sha256(), 0, True
    for samples in batches():
        digest.update(samples.data)
        count += len(samples)
        silent = silent and not samples.any()
    fingerprint = SILENCE if silent else int.from_bytes(digest.digest()[:8], "little")
    with _new_entry(span.entry()) as file:
        file.write(json.dumps(Summary(fingerprint, count, warnings)._asdict()).encode())


@contextmanager
def _new_entry(path: Path) -> Iterator[IO[bytes]]:
    with whole_file(path) as scratch, scratch.open("w+b") as file:
        yield file
        file.seek(0)
        file.write(_checksum(file).to_bytes(_CHECKSUM_BYTES, "little"))


def _checksum(file: IO[bytes]) -> int:
    checksum = 0
    while block := file.read(_BLOCK_BYTES):
        checksum = zlib.crc32(block, checksum)
    return checksum
