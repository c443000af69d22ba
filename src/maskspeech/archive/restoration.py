"""Restoring as a job, and where each of many recordings goes."""

import hashlib
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from maskspeech.archive.detection import detection_settings
from maskspeech.archive.job import Job, ModelFile, Outcome, Work, settings_key
from maskspeech.archive.listing import Entry, list_entries, without_repeats
from maskspeech.audio import Recording
from maskspeech.audio.original import video_suffix
from maskspeech.detection.recordings import detect
from maskspeech.model.file import Model
from maskspeech.restoration.output import Output, check_not_input, check_output, keys_in
from maskspeech.restoration.restorer import Restorer
from maskspeech.simulation.curves import Curve
from maskspeech.support import progress
from maskspeech.support.errors import UsageError
from maskspeech.support.suffixes import AUDIO_SUFFIXES

_KEPT_SUFFIXES = (".wav", ".flac", ".aif", ".aiff")  # Other audio becomes WAV, and so loses nothing more.
_READ_BYTES = 1 << 22


@dataclass(frozen=True, slots=True)
class RestorationEntry(Entry):
    output: str = ""
    in_folder: bool = True  # Only a folder is run again, so only its files need a key.


@dataclass(frozen=True)
class RestorationJob(Job):
    model: ModelFile
    restorer: Restorer
    overwrite: bool

    @classmethod
    def of(cls, loss: Curve | None, /, model: str | None, overwrite: bool, **given: Any) -> Self:
        """The other keywords are those of `Restorer.for_model`."""
        file = ModelFile.of(model)
        restorer = Restorer.for_model(file.load(), loss, **given)
        curve = loss and np.array([loss.hz, loss.db], float).tolist()
        settings = detection_settings(file, restorer.options) | {"mask": curve, "whole": restorer.whole}
        return cls(settings, file.load().scorer.feature_names, file, restorer, overwrite)

    def start(self) -> Work:
        return partial(self._restore, self.model.load())

    def _restore(self, model: Model, entry: Entry) -> Outcome:
        assert isinstance(entry, RestorationEntry)
        output = Output(
            str(Path(entry.output)), None, self.overwrite, self._key(entry) if entry.in_folder else ""
        )
        if output.path.is_dir() or (output.path.exists() and not self.overwrite):
            if output.key in keys_in(output.path):
                return {"output": entry.output, "skipped": True}
            return {
                "error": f"{entry.output} exists already, and was not made from {entry.name} with these "
                "options; give another folder, or --overwrite to replace it"
            }
        found = detect(model, entry.name, self.restorer.options)
        return self.restorer.restore(entry.name, found, output).to_dict()

    def _key(self, entry: Entry) -> str:
        """Changes when the input's bytes or an option does, but not when files are moved."""
        content = hashlib.sha256()
        with (
            Recording(entry.name).opened() as file,
            progress.task(f"Reading {entry.name}", entry.size) as advance,
        ):
            while block := file.read(_READ_BYTES):
                content.update(block)
                advance(len(block))
        return settings_key({**self.settings, "input": content.hexdigest()})


def entries_with_outputs(
    paths: Sequence[str], output: str, other_inputs: Sequence[object], overwrite: bool
) -> list[Entry]:
    """One recording goes to the file `output`. Several go below that folder, in the folders that they had."""
    folder, entries = Path(output), without_repeats(list_entries(paths))
    given_folders = [path.resolve() for path in map(Path, paths) if path.is_dir()]
    if len(paths) == 1 and not given_folders and not (folder.is_dir() or output.endswith(("/", os.sep))):
        check_output(folder, [paths[0], *other_inputs], overwrite)
        return [RestorationEntry(**asdict(entries[0]), output=output, in_folder=False)]

    if folder.is_file() or (folder.suffix.lower() in AUDIO_SUFFIXES and not folder.is_dir()):
        raise UsageError(f"{output} names a file; for a folder or several recordings, give a folder")
    if (place := folder.resolve()) in given_folders:
        raise UsageError(f"{output} is the input folder, which is never overwritten; give another")
    if any(map(place.is_relative_to, given_folders)):  # earlier results must not be restored twice
        entries = [
            each
            for each in entries
            if not (Path(each.place).is_relative_to(place) and keys_in(Path(each.place)))
        ]
    readable = [entry for entry in entries if entry.stamp]
    root = os.path.commonpath([*given_folders, *(Path(entry.place).parent for entry in readable)] or [folder])
    names = _output_names({Path(entry.place).relative_to(root): _suffix(entry) for entry in readable})
    outputs = {entry.place: folder / name for entry, name in zip(readable, names, strict=True)}
    check_not_input(outputs.values(), [*outputs, *other_inputs])
    return [RestorationEntry(**asdict(entry), output=str(outputs.get(entry.place, ""))) for entry in entries]


def _suffix(entry: Entry) -> str:
    own = Path(entry.name).suffix
    return own if own.lower() in _KEPT_SUFFIXES else video_suffix(Recording(entry.name)) or ".wav"


def _output_names(suffixes: Mapping[Path, str]) -> list[Path]:
    """Give each source its new suffix. Where two names would be alike in any case, it follows the old one.

    >>> sources = {Path(name): ".wav" for name in ("a.mp3", "a.wav", "b.m4a")}
    >>> [name.name for name in _output_names(sources)]
    ['a.mp3.wav', 'a.wav', 'b.wav']
    """
    wishes = {source: source.with_suffix(suffix) for source, suffix in suffixes.items()}
    counts = Counter(str(wish).casefold() for wish in wishes.values())
    taken, names = set(counts), []
    for source, name in wishes.items():
        if name != source and counts[str(name).casefold()] > 1:
            name = source.with_name(source.name + name.suffix)
            while str(name).casefold() in taken:
                name = name.with_name(name.name + name.suffix)
            taken.add(str(name).casefold())
        names.append(name)
    return names
