"""Items from label files, each with the recording that it belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath

from maskspeech.archive.exchange.outgoing import written_for
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.archive.stored.catalogue import ListedRecording
from maskspeech.audio.files import AUDIO_SUFFIXES, files_below
from maskspeech.research.corpus.items import LABELS, Item
from maskspeech.research.corpus.speakers import with_timeline_speakers
from maskspeech.support.errors import CorpusError, MaskSpeechError
from maskspeech.support.problems import first_few, raise_problems
from maskspeech.support.tables.text import folded, read_bytes
from maskspeech.timelines.corrections import as_meant, possible_origins
from maskspeech.timelines.files import SUFFIXES, NoLabelsError, read_label_file
from maskspeech.timelines.interval import Interval, joined

_CLASS = re.compile(rb"mask|clear", re.IGNORECASE)


def read_one_label_file(path: Path) -> list[Item]:
    read_label_file(path)  # This says why a file that a folder's reader would pass over is no label file.
    if not (items := _read_all([path], path.parent)):
        raise CorpusError(f"{path} labels nothing as mask or clear")
    return items


def read_label_files(folder: Path) -> list[Item]:
    found = (path for path in files_below(folder) if path.suffix.lower() in SUFFIXES)
    return _read_all(sorted(filter(_mentions_a_class, found)), folder)


def items_of(recording: Path, name: str, intervals: Iterable[Interval]) -> list[Item]:
    """Return an item for each stretch of a class."""
    plain = joined(Interval(each.start, each.end, each.label, each.speaker) for each in intervals)
    items = [
        Item(recording, name, each.label, each.speaker, start=each.start, end=each.end)
        for each in plain
        if each.label in LABELS
    ]
    return with_timeline_speakers(items)


def as_judged(items: Iterable[Item], results: ResultsFolder, recording: ListedRecording) -> Iterator[Item]:
    """Give each item the track and the channel on which `detect` judged it, and a listener heard it."""
    for item in items:
        channel = recording.channel
        if item.speaker:  # A stretch without one, as in an Audacity track, may span several people's turns.
            channel = results.channel_at(recording.number, item.start, item.end or recording.duration)
        yield replace(item, track=recording.track, channel=channel)


def _mentions_a_class(path: Path) -> bool:
    """This rules out most transcripts, which are slow to read, and whose faults do not matter."""
    with suppress(MaskSpeechError):
        if path.is_file():
            return bool(_CLASS.search(read_bytes(path, path, "a label file").replace(b"\0", b"")))
    return False


def _read_all(paths: Iterable[Path], top: Path) -> list[Item]:
    """Files that hold no labels of masks, such as transcripts, are passed over."""
    items, problems, beside = [], [], cache(_recordings_in)
    first: dict[Path, tuple[Path, list[Interval]]] = {}
    for path in paths:
        try:
            recording, own = _read(path, top, beside(path.parent))
        except NoLabelsError:
            continue
        except CorpusError as error:
            problems.append(str(error))
            continue
        labels = joined(Interval(round(each.start, 2), round(each.end or 0, 2), each.label) for each in own)
        earlier, its_labels = first.setdefault(recording.resolve(), (path, labels))
        if earlier == path:
            items += own
        elif labels != its_labels:
            problems.append(f"{earlier} and {path} give {recording.name} different labels; keep one of them")
    raise_problems(top, problems)
    return items


def _read(path: Path, top: Path, beside: dict[str, list[Path]]) -> tuple[Path, list[Item]]:
    """Return a label file's recording, and its items."""
    read = read_label_file(path)
    results, listed, versions = written_for(path, read.document.revision) or (None, None, [])
    media = sorted(read.document.media, key=lambda link: PureWindowsPath(link).stem != path.stem)
    # A file with no labels is passed over here, whether or not its recording can be found.
    intervals = read.intervals(next(iter(media), ""))
    recording = _recording_of(path, [str(listed.path), *media] if listed else media, beside)
    if len(set(read.document.media.values())) > 1:
        intervals = read.intervals(recording.name)
    origins = versions if len(versions) == 1 else possible_origins(intervals, versions)
    name = recording.relative_to(top).as_posix() if recording.is_relative_to(top) else recording.name
    items = items_of(recording, name, as_meant(intervals, origins))
    if results and listed:
        with ResultsFolder(results) as folder:
            items = list(as_judged(items, folder, listed))
    return recording, items


def _recording_of(path: Path, links: list[str], beside: dict[str, list[Path]]) -> Path:
    """Follow the label file's links, or else look beside it for their names, and then for its own."""
    for link in (*links, *(PureWindowsPath(link).name for link in links)):
        if os.path.isfile(path.parent / link):  # noqa: PTH113, since Path.is_file raises on too long a name
            return path.parent / link
    named = beside.get(folded(path.stem), [])
    if len(named) > 1:
        raise CorpusError(
            f"{path} could be of {first_few([each.name for each in named])}; name it as "
            f"{named[0].name}{path.suffix}"
        )
    if not named:
        cause = f"its recording {links[0]} is gone" if links else "it has no recording"
        raise CorpusError(f"{path}: {cause}; put it beside the recording, under the same name")
    return named[0]


def _recordings_in(folder: Path) -> dict[str, list[Path]]:
    """List each recording under its name with and without the suffix."""
    recordings = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in AUDIO_SUFFIXES:
            for name in (path.stem, path.name):
                recordings[folded(name)].append(path)
    return recordings
