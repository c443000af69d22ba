"""A label file for each recording. One that a person has changed is never replaced."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path, PurePosixPath

from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.archive.stored.catalogue import ListedRecording
from maskspeech.archive.stored.database import Row, batches
from maskspeech.archive.stored.schema import LEDGER
from maskspeech.archive.stored.versions import Version
from maskspeech.detection.answers import CheckedSegment
from maskspeech.support.digests import file_digest, json_digest
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.problems import first_few
from maskspeech.support.storage import remove_scratch, write_text
from maskspeech.support.tables.text import folded
from maskspeech.timelines.formats import FORMATS, Format, format_for
from maskspeech.timelines.interval import Interval
from maskspeech.timelines.result import Result

_LONGEST_STEM_BYTES = 230  # A name may have 255, and needs room for a number and a suffix.

_log = logging.getLogger(__name__)


def write_label_files(folder: ResultsFolder, format_name: str | None = None) -> None:
    """Brings the folder's label files up to date, and adds any that are missing in `format_name`."""
    rows = folder.database.query("SELECT * FROM files")
    known = {row["name"]: row for row in rows if (folder.path / row["name"]).exists()}
    formats = {name.partition("/")[0] for name in known} | ({format_name} if format_name else set())
    owners, changed = list(folder.recordings()) if formats else [], []
    for name in sorted(formats):
        own = {file: row for file, row in known.items() if file.startswith(f"{name}/")}
        wanted = _file_names(folder, name, owners, own, only_existing=name != format_name)
        for batch in batches(list(wanted.items()), "Label files"):
            changed += _write(folder, name, dict(batch), own)
    if format_name:
        _log.info("The label files are in %s", folder.path / format_name)
    # A file that was refused, or is not yet read, must not be moved away.
    if changed := [name for name in changed if _has_digest(folder, "seen", name)]:
        _log.warning(
            "label files that were changed by hand are left as they are: %s. Their answers are kept, so "
            "move one away to get it again with the latest labels",
            first_few(changed),
        )


def handed_out(
    folder: ResultsFolder, recording: ListedRecording, format_name: str, with_speakers: bool = False
) -> tuple[str, str]:
    """A file's name and text, for saving elsewhere. If it comes back, its corrections can be told."""
    path, (result, mark) = recording.path, _remembered(folder, recording, format_name)
    result = replace(result, file=str(path)) if format_name == "elan" else result
    options = {"revision": mark, "with_sources": True, "with_speakers": with_speakers}
    chosen = format_for(format_name, [], path.parent, folder.classes, **options)
    return path.stem + FORMATS[format_name].suffix, chosen.header + chosen.render(result)


def with_answers(folder: ResultsFolder, format_name: str, chosen: Format) -> Format:
    """What is printed in a format that can come back shows people's answers, and is remembered."""
    if format_name != "csv" and chosen.holds_many:
        return chosen
    texts, classes, with_sources = {}, folder.classes, bool(folder.answered())
    with folder.database.transaction():
        for each in folder.recordings():
            result, mark = _remembered(folder, each, format_name)
            chosen = format_for(format_name, [], Path(), classes, revision=mark, with_sources=with_sources)
            texts[result.file] = chosen.render(result)
    return replace(chosen, render=lambda result: texts[result.file])


def _remembered(folder: ResultsFolder, recording: ListedRecording, format_name: str) -> tuple[Result, str]:
    """Notes the timeline as a version that has left the folder, and gives it with the version's mark."""
    with folder.database.transaction():
        result, timeline = folder.result(recording.number), folder.timeline(recording.number)
        version = Version(recording.sound, recording.hint, format_name != "csv", intervals_of(timeline))
        return replace(result, segments=list(timeline)), version.save(folder.database)


def written_for(path: Path, mark: str) -> tuple[Path, ListedRecording, list[list[Interval]]] | None:
    """For a label file that lies where `detect` wrote it: the results, its recording and its origins."""
    path = path.resolve()
    top = next((parent for parent in path.parents if (parent / LEDGER).is_file()), path.parent)
    try:
        folder = ResultsFolder(top)
    except UsageError:  # There is no ledger, or it is another command's.
        return None
    with folder:
        if not (file := folder.database.get("files", name=path.relative_to(top).as_posix())):
            return None
        marked = Version.with_mark(folder.database, mark)
        versions = [marked] if marked else Version.all_of(folder.database, file["sound"], file["hint"])
        if not (found := folder.with_sound(marked.sound if marked else file["sound"])):
            raise CorpusError(f"{path} was written for a sound that has since been replaced; move it away")
        return top, found[0], [each.intervals for each in versions]


def intervals_of(timeline: Sequence[CheckedSegment]) -> list[Interval]:
    return [Interval(s.start, s.end, s.label, s.speaker, s.p_mask, s.checked) for s in timeline]


def _write(
    folder: ResultsFolder, format_name: str, owners: Mapping[str, ListedRecording], known: Mapping[str, Row]
) -> list[str]:
    """Writes the files that are out of date, and gives the names of those that a person has changed."""
    database, due, changed = folder.database, {}, []
    # Each text is registered before it is written, or a killed run would leave files that look edited.
    with database.transaction():
        for name, owner in owners.items():
            path, labels = folder.path / name, repr(folder.timeline(owner.number))
            content = json_digest([owner.sound, labels, str(owner.path), str(path.resolve())])
            if name in known and known[name]["content"] == content:
                continue
            if not _is_replaceable(folder, name):
                changed.append(name)
                continue
            result, mark = _remembered(folder, owner, format_name)
            chosen = format_for(format_name, [], path.parent, folder.classes, revision=mark)
            text = chosen.header + chosen.render(replace(result, file=str(owner.path)))
            digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
            database.put("files", name=name, sound=owner.sound, hint=owner.hint, content="")
            database.put("digests", name=name, digest=digest)
            due[name] = text, digest, mark, content
    with database.transaction():
        for name, (text, digest, mark, content) in due.items():
            if _is_replaceable(folder, name):  # A person may have saved it meanwhile.
                write_text(folder.path / name, text)
                database.update("files", {"name": name}, content=content)
                database.put("seen", name=name, digest=digest)
                database.put("taken", name=name, origin=mark, json=[])
    return changed


def digest_of(path: Path) -> str:
    """It is empty if the file cannot be read."""
    try:
        return file_digest(path)
    except OSError:
        return ""


def _is_replaceable(folder: ResultsFolder, name: str) -> bool:
    return not os.path.lexists(folder.path / name) or _has_digest(folder, "digests", name)


def _has_digest(folder: ResultsFolder, table: str, name: str) -> bool:
    return bool(folder.database.get(table, name=name, digest=digest_of(folder.path / name)))


def _file_names(
    folder: ResultsFolder,
    format_name: str,
    owners: Sequence[ListedRecording],
    known: Mapping[str, Row],
    only_existing: bool,
) -> dict[str, ListedRecording]:
    """Names each file as its recording is, so that it can be copied beside it, and removes the outdated.

    A name stays with its recording, and no two differ only in what Windows and macOS ignore.
    """
    sounds, hints = {each.sound for each in owners}, {each.hint for each in owners}
    concerned = {name: row for name, row in known.items() if row["sound"] in sounds or row["hint"] in hints}
    earlier = {(row["sound"], row["hint"]): name for name, row in concerned.items()}
    names = {earlier[each.sound, each.hint]: each for each in owners if (each.sound, each.hint) in earlier}
    # Any other file belongs to a recording that was renamed or replaced. It goes, unless a person changed it.
    outdated = [name for name in concerned if name not in names and _is_replaceable(folder, name)]
    remove_scratch(folder.path / name for name in outdated)
    # A changed file keeps its name for its own sound, and a name that is given out is closed to all.
    taken = {folded(name): row["sound"] for name, row in known.items() if name not in outdated}
    taken |= dict.fromkeys(map(folded, names), "")
    had_files = {part for pair in earlier for part in pair}
    depth = _shared_depth([each.path for each in owners])
    stems = Counter(folded(str(each.path.with_suffix(""))) for each in owners)
    for owner in owners:
        is_wanted = not only_existing or had_files & {owner.sound, owner.hint}
        if not is_wanted or (owner.sound, owner.hint) in earlier:
            continue
        path = owner.path
        stem = path.name if stems[folded(str(path.with_suffix("")))] > 1 else path.stem
        stem = stem if len(os.fsencode(stem)) <= _LONGEST_STEM_BYTES else stem[: _LONGEST_STEM_BYTES // 4]
        start = PurePosixPath(format_name, *path.parent.parts[depth:], stem)
        options = (f"{start}{f' ({n})' * (n > 1)}{FORMATS[format_name].suffix}" for n in count(1))
        name = next(name for name in options if taken.get(folded(name), owner.sound) == owner.sound)
        taken[folded(name)], names[name] = "", owner
    return names


def _shared_depth(recordings: Sequence[Path]) -> int:
    """How many of their folders all have in common. The root or the drive always counts."""
    levels = zip(*(each.parent.parts for each in recordings), strict=False)
    return max(1, len(list(takewhile(lambda level: len(set(level)) == 1, levels))))
