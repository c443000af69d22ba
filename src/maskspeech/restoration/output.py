"""Where restored audio goes: a file, an open file or an array."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Recording
from maskspeech.audio.copying import write_copy
from maskspeech.audio.original import copy_encoding, tags_of
from maskspeech.audio.writer import Encoding, file_kind
from maskspeech.restoration.filtering import CEILING, Filter, Lift
from maskspeech.support import progress
from maskspeech.support.errors import AudioError, UsageError
from maskspeech.support.storage import check_writable, only_writer, whole_file
from maskspeech.support.version import __version__

_LOSSY_CEILING = 0.85  # a codec's errors add to the peaks
_NOTICEABLE_SECONDS = 0.5
_KEY = re.compile(r"\(input and options (\w+)\)\s*\Z")


@dataclass(frozen=True)
class Output:
    name: str  # Its ending picks the format.
    file: BinaryIO | None = None  # It must be able to seek. Without it, the file of that name is written.
    overwrite: bool = False
    key: str = ""  # It goes into the tags, so that a rerun can tell what the file was made from.

    @property
    def path(self) -> Path:
        return Path(self.name)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        if self.file:
            yield self.file
            return
        path = self.path
        with only_writer(path), whole_file(path, self.overwrite) as scratch, scratch.open("w+b") as file:
            yield file


def check_output(output: Path, inputs: Iterable[object], overwrite: bool) -> None:
    """Refuse an output that cannot or must not be written, before any long work."""
    check_not_input([output], inputs)
    if not output.is_dir():
        file_kind(str(output))
    check_writable(output, overwrite)


def check_not_input(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Links and other spellings of an input count as that input. Arrays and bytes are passed over."""
    names = (each if isinstance(each, str | os.PathLike) else getattr(each, "name", None) for each in inputs)
    files = {_identity(each): each for each in names if isinstance(each, str | os.PathLike)}
    for output in outputs:
        if (identity := _identity(output)) and identity in files:
            raise UsageError(f"{output} would overwrite the input {files[identity]}; give another name")


def _identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    try:
        status = Path(os.path.realpath(path)).stat()  # which also sees through new/../old.wav
    except OSError:
        return None
    return status.st_dev, status.st_ino


def restored_array(recording: Recording, lifts: Sequence[Lift], warnings: list[str]) -> NDArray[Any]:
    """Return the samples as (channels, n), in the recording's own sample type."""
    return np.concatenate(list(_restored(recording, recording.source_blocks(), lifts, CEILING, warnings)), 1)


def write_restored(recording: Recording, lifts: Sequence[Lift], output: Output, warnings: list[str]) -> None:
    sample_type = next(recording.source_blocks()).dtype
    encoding = copy_encoding(output.name, recording, sample_type)
    warnings += _what_is_lost(encoding, recording.bit_depth())
    # Decoders of lossy formats, and editors that work in floats, give samples beyond full scale.
    peak = max(map(_peak, recording.source_blocks())) if sample_type.kind == "f" and encoding.clips else 0
    blocks: Iterable[NDArray[Any]] = recording.source_blocks()
    if peak > 1:
        blocks = (block * (CEILING / peak) for block in blocks)
        warnings.append(
            f"the recording peaks above full scale, so all of it was turned down by "
            f"{20 * np.log10(peak / CEILING):.1f} dB"
        )
    ceiling = _LOSSY_CEILING if encoding.lossy else CEILING
    restored = _restored(recording, blocks, lifts, ceiling, warnings)
    with output.opened() as file:
        warnings += write_copy(file, recording, restored, encoding, _history_line(lifts, output.key))


def keys_in(path: Path) -> set[str]:
    """Gives the key that `restore` wrote last into the tags of this file, if it wrote one."""
    try:
        tags = tags_of(Recording(path))
    except AudioError:
        return set()
    return {found[1] for text in tags.values() if (found := _KEY.search(text))}


def _history_line(lifts: Sequence[Lift], key: str) -> str:
    done = "found no masked speech, and left the sound as it was"
    if lifts:
        seconds = sum(lift.end - lift.start for lift in lifts)
        most_db = max(np.max(lift.gain.db) for lift in lifts)
        done = f"restored {seconds:.1f} s of masked speech, lifting the voice by up to {most_db:.1f} dB"
    return f"maskspeech {__version__} {done}" + (f" (input and options {key})" if key else "")


def _restored(
    recording: Recording,
    blocks: Iterable[NDArray[Any]],
    lifts: Sequence[Lift],
    ceiling: float,
    warnings: list[str],
) -> Iterator[NDArray[Any]]:
    rate, seconds = recording.header()
    lifting = Filter(rate, lifts, ceiling)
    with progress.task(f"Restoring {recording.name}", seconds) as advance:
        for block in lifting.restored(blocks):
            yield block
            advance(block.shape[1] / rate)
    if lifting.limited_seconds >= _NOTICEABLE_SECONDS:
        warnings.append(
            f"the gain was held back for {lifting.limited_seconds:.1f} s of loud speech, so as not to clip; "
            "turn the recording down first to restore that in full"
        )


def _peak(block: NDArray[Any]) -> float:
    return float(np.abs(block).max(initial=0, where=np.isfinite(block)))


def _what_is_lost(encoding: Encoding, bits: int | None) -> Iterator[str]:
    # A video's lossy sound has no other choice.
    if encoding.lossy and (bits or not encoding.kind.holds_video):
        yield "the output's format is lossy, and changes clear stretches too; .wav and .flac keep them"
    elif bits and bits > encoding.bits:
        yield f"the output holds {encoding.bits} of the recording's {bits} bits; .wav holds more"
    if encoding.stored_rate != encoding.rate:
        yield f"the output's format has no rate of {encoding.rate} Hz, so it has {encoding.stored_rate} Hz"
