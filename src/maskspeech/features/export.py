"""The features of recordings, as one table with a row for each frame."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from maskspeech import progress
from maskspeech.audio import RATE, Recording, chunk_batches, find_audio
from maskspeech.errors import AudioError, MaskSpeechError
from maskspeech.features.label_tables import label_writer_for
from maskspeech.features.sets import FeatureSet
from maskspeech.features.tables import Frames, Writer, writer_for
from maskspeech.storage import whole_file

logger = logging.getLogger(__name__)


def export_features(paths: Iterable[str], features: FeatureSet, output: Path) -> list[str]:
    """Write the features of files and folders in the format that the suffix of `output` names.

    An input that fails is logged and passed over; the result names those. If all fail, nothing is written.
    """
    write = table_writer(features, output)
    failed: list[str] = []

    def table() -> Iterator[Frames]:
        empty = True
        names = _recordings(paths, failed)
        for name in progress.track(names, f"Computing {features.name}", len(names)):
            seconds = 0
            try:
                recording = Recording(name)
                for frames in frames_of(recording, features):
                    empty, seconds = False, frames.chunk[-1] + 1
                    yield frames
                for warning in recording.warnings:
                    logger.warning("%s: %s", name, warning)
            except AudioError as error:
                logger.error("%s%s", error, f"; only its first {seconds} s were written" if seconds else "")
                failed.append(name)
        if empty:
            raise MaskSpeechError(f"no recording could be read, so {output} was not written")

    with whole_file(output) as scratch:
        write(scratch, features, table())
    return failed


def table_writer(features: FeatureSet, output: Path) -> Writer:
    return label_writer_for(output) if features.labels else writer_for(output)


def _recordings(paths: Iterable[str], failed: list[str]) -> list[str]:
    names: list[str] = []
    for name in paths:
        # Unlike Path.is_dir, this leaves a name that cannot be looked up to the reader's own message.
        found = [str(path) for path in find_audio(Path(name))] if os.path.isdir(name) else [name]  # noqa: PTH112
        if not found:
            logger.error("%s holds no recordings", name)
            failed.append(name)
        names += found
    return list(dict.fromkeys(names))


def frames_of(recording: Recording, features: FeatureSet) -> Iterator[Frames]:
    """Frames that start in the mirrored fill of a short last chunk are left out."""
    name = recording.name.encode(errors="backslashreplace").decode()
    starts = np.round(np.arange(features.frames) * features.hop_seconds * RATE)  # samples
    compute, done = features.of_recording(recording.path), 0
    for chunks in chunk_batches(recording.blocks()):
        try:
            values = compute(chunks, done)
        except AudioError as error:
            raise AudioError(f"{recording.name}, counting from {done} s: {error}") from error
        row, frame = np.nonzero(starts < np.round(chunks.seconds[:, None] * RATE))
        chunk = done + row
        yield Frames(name, chunk, (chunk * RATE + starts[frame]) / RATE, values[row, frame])
        done += len(values)
