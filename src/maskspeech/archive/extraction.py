"""The features of many recordings: a table for each, as a job, or all in one table."""

import hashlib
import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from maskspeech.archive.dispatch import Resources
from maskspeech.archive.job import Job, ModelFile, Outcome, Work, settings_key
from maskspeech.archive.listing import Entry, list_entries, size_and_stamp, without_repeats
from maskspeech.archive.run import Run
from maskspeech.archive.stored.schema import LEDGER
from maskspeech.audio import Recording
from maskspeech.features.export import frames_of
from maskspeech.features.sets import FeatureSet, feature_set
from maskspeech.features.tables import FeatureRows, table_writer
from maskspeech.model.fitted_features import fitted_features
from maskspeech.support import progress
from maskspeech.support.errors import AudioError, MaskSpeechError, UsageError, require_extra
from maskspeech.support.parallel.cluster import SAME_PATHS
from maskspeech.support.storage import SCRATCH_PATTERN, remove_scratch, whole_file

_MOST_NAME_CHARACTERS = 48  # At four bytes each, they leave room for the digest in a name of 255.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExtractionJob(Job):
    name: str
    suffix: str
    model: ModelFile | None
    folder: Path

    @classmethod
    def of(cls, name: str, model: str | None, table_format: str, folder: Path) -> Self:
        file = None if model is None else ModelFile.of(model)
        features = chosen_features(name, file)
        if (table_format == "textgrid") != bool(features.labels) and table_format != "csv":
            choices = "csv or textgrid" if features.labels else "csv, parquet, npz or arff"
            raise UsageError(f"{name} cannot be written as {table_format}; choose {choices}")
        if table_format == "parquet":
            require_extra("analysis", "pyarrow")
        suffix = ".TextGrid" if table_format == "textgrid" else f".{table_format}"
        digest = file and file.digest
        settings = {"features": name, "version": features.version, "model": digest, "format": suffix}
        return cls(settings, [name], name, suffix, file, folder.absolute())

    @property
    def tables(self) -> Path:
        """Other settings get another folder, so a mistyped command overwrites nothing."""
        return Path(f"{_plain(self.name)}-{settings_key(self.settings)[:8]}")

    def start(self) -> Work:
        if not (self.folder / LEDGER).exists():
            raise MaskSpeechError(f"a worker cannot see the output folder {self.folder}; {SAME_PATHS}")
        features = chosen_features(self.name, self.model)
        if features.version != self.settings["version"]:
            raise MaskSpeechError(f"a worker computes another version of {self.name} than this machine does")
        return partial(self._write_table, features)

    def _write_table(self, features: FeatureSet, entry: Entry) -> Outcome:
        # The digest tells apart names that differ only in their folder, case or odd characters.
        digest = hashlib.sha256(os.fsencode(entry.place)).hexdigest()[:16]
        table = self.tables / digest[:2] / f"{_plain(Path(entry.name).name)}-{digest}{self.suffix}"
        recording, rows = Recording(entry.name), 0

        def counted() -> Iterator[FeatureRows]:
            nonlocal rows
            try:
                for frames in progress.track(frames_of(recording, features), entry.name, None):
                    rows += len(frames.time)
                    yield frames
            except OSError as error:  # It must not pass for a fault of the output's disk.
                raise AudioError(f"{entry.name} cannot be read: {error.strerror or error}") from error

        with whole_file(self.folder / table) as scratch:
            table_writer(features, table)(scratch, features, counted())
            size = scratch.stat().st_size
        return {"table": table.as_posix(), "rows": rows, "bytes": size, "warnings": recording.warnings}


class ExtractionRun(Run):
    command, columns = "features", ("table", "rows")
    _job: ExtractionJob

    def _is_done(self, entry: Entry) -> bool:
        outcome = self._outcome(entry)
        return bool(outcome) and size_and_stamp(self._folder / outcome["table"])[0] == outcome["bytes"]

    def _complete(self, resources: Resources) -> None:
        try:
            super()._complete(resources)
        finally:  # A worker that was killed leaves half a table.
            remove_scratch((self._folder / self._job.tables).glob(f"*/{SCRATCH_PATTERN}"))


def export_features(paths: Iterable[str], features: FeatureSet, output: Path) -> list[str]:
    """Write the features of files and folders in the format that the suffix of `output` names.

    An input that fails is logged and passed over; the result names those. If all fail, nothing is written.
    """
    write = table_writer(features, output)
    entries = without_repeats(list_entries(paths))
    failed: list[str] = []

    def table() -> Iterator[FeatureRows]:
        empty = True
        for entry in progress.track(entries, f"Computing {features.name}", len(entries)):
            name, seconds = entry.name, 0
            try:
                if entry.error:
                    raise AudioError(entry.error)
                recording = Recording(name)
                for frames in frames_of(recording, features):
                    empty, seconds = False, frames.chunk[-1] + 1
                    yield frames
                for warning in recording.warnings:
                    _log.warning("%s: %s", name, warning)
            except AudioError as error:
                _log.error("%s%s", error, f"; only its first {seconds} s were written" if seconds else "")
                failed.append(name)
        if empty:
            raise MaskSpeechError(f"no recording could be read, so {output} was not written")

    with whole_file(output) as scratch:
        write(scratch, features, table())
    return failed


def chosen_features(name: str, model: ModelFile | None) -> FeatureSet:
    return fitted_features(model.load(), name) if model else feature_set(name)


def _plain(name: str) -> str:
    """A name that every file system takes.

    >>> _plain('.a "b"?.wav'), _plain("Grüße.flac")
    ('a_b_.wav', 'Grüße.flac')
    """
    return re.sub(r"[^\w.-]+", "_", name).lstrip(".-")[:_MOST_NAME_CHARACTERS]
