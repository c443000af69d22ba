"""Corrected label files and tables in a results folder, read back as answers."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from maskspeech.archive.answering import answer, rename
from maskspeech.archive.exchange.matching import Matcher, keys_of, name_key
from maskspeech.archive.exchange.outgoing import digest_of, intervals_of
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.archive.stored.catalogue import ListedRecording
from maskspeech.archive.stored.versions import Version, intervals_from, intervals_json
from maskspeech.audio.files import AUDIO_SUFFIXES
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.problems import first_few
from maskspeech.timelines import files, table
from maskspeech.timelines.corrections import changes_since, corrections, possible_origins
from maskspeech.timelines.formats import FORMATS
from maskspeech.timelines.interval import SHORTEST_SECONDS, Interval, joined, side_by_side, total_seconds

CORRECTED = "corrected"  # Files that come back from elsewhere go into this folder.
_RENAMED_SHARE = 0.9  # A speaker is renamed if this share of their speech has one new name.
_OVERHANG_SECONDS = 1.0  # A label that starts later than this after the end is of another recording.
# These are hidden files, an open workbook's lock, ELAN's preferences and backups, and what Windows leaves.
_NO_LABELS = re.compile(r"(\.|~\$).*|.*\.(pfsx|\d{3})|thumbs\.db|desktop\.ini", re.IGNORECASE | re.DOTALL)

_TOOK = "Took the corrections in %s"
_DOUBTFUL = (
    "%s: nothing shows which labels were handed out, so only those that are certainly a person's are taken. "
    "Put `!` after any other that you mean as an answer"
)
_WAITING = "the corrections in %s wait until `detect` meets the sound that they were made on again"
_NOT_READ = "%s: not read. Corrections are taken from ELAN, TextGrid, Audacity (.txt), CSV and xlsx files"

_log = logging.getLogger(__name__)


class _NotTakenError(Exception):
    """The file has no fault, but cannot be used now. The message is the note that says why."""


def take_corrections(folder: ResultsFolder) -> list[str]:
    """Reads the files that have changed since they were last read.

    It logs and returns why any file is refused. Such a file is tried again each time.
    """
    written = {row["name"]: row["sound"] for row in folder.database.query("SELECT * FROM files")}
    seen = {row["name"]: row["digest"] for row in folder.database.query("SELECT * FROM seen")}
    matcher, problems = Matcher(folder), []
    notes: dict[str, list[str]] = {_TOOK: [], _DOUBTFUL: [], _WAITING: [], _NOT_READ: []}
    for name in _file_names(folder.path, written):
        digest = digest_of(folder.path / name)
        if seen.get(name) == digest:
            continue
        file = _File(folder, matcher, name, digest, written.get(name))
        try:
            file.take()
        except (CorpusError, UsageError) as error:
            problems.append(str(error))
            _log.error("%s. Its corrections are not taken", error)
        for note in file.notes:
            notes[note].append(name)
    for note, names in notes.items():
        if names:
            _log.log(logging.INFO if note == _TOOK else logging.WARNING, note, first_few(names))
    return problems


def _file_names(folder: Path, written: Container[str]) -> Iterator[str]:
    for top in (*(name for name, each in FORMATS.items() if not each.holds_many), CORRECTED):
        for inside, _, names in sorted(os.walk(folder / top)):
            prefix = Path(inside).relative_to(folder).as_posix()
            for name in sorted(names):
                is_other = _NO_LABELS.fullmatch(name) or Path(name).suffix.lower() in AUDIO_SUFFIXES
                if f"{prefix}/{name}" in written or not is_other:
                    yield f"{prefix}/{name}"


@dataclass
class _File:
    folder: ResultsFolder
    matcher: Matcher
    name: str
    digest: str
    written_for: str | None  # This is its sound, if it lies where `detect` wrote it.
    notes: set[str] = field(default_factory=set)  # The user is to be told these things about it.

    @property
    def path(self) -> Path:
        return self.folder.path / self.name

    @property
    def is_as_written(self) -> bool:
        return bool(self.folder.database.get("digests", name=self.name, digest=self.digest))

    def take(self) -> None:
        """A fault anywhere in the file is raised before any answer is saved."""
        try:
            parts = [(each, read, mark, self._found(each, read, mark)) for each, read, mark in self._read()]
        except _NotTakenError as reason:
            if not self.is_as_written:
                self.notes.add(str(reason))
            return
        except files.NoLabelsError:
            if self.written_for or self.name.startswith(f"{CORRECTED}/"):
                raise
            parts = []  # It is a transcript that somebody keeps among our files.
        for part in parts:
            self._save(*part)
        self.folder.database.put("seen", name=self.name, digest=self.digest)

    def _read(self) -> list[tuple[ListedRecording, list[Interval], str]]:
        """Gives each recording in the file, with its labels and the mark of the version that they were."""
        if self.name.lower().endswith(table.SUFFIXES):
            number_of = cache(lambda file: self.matcher.recording(self.path, [file]).number)
            rows = table.read_label_table(self.path, self.folder.classes, number_of)
            return [(self.folder.recording(number), intervals, "") for number, intervals in rows.items()]
        if not self.name.lower().endswith(files.SUFFIXES):
            raise _NotTakenError(_NOT_READ)
        file = files.read_label_file(self.path, self.folder.classes)
        version = Version.with_mark(self.folder.database, file.document.revision)
        if sound := version.sound if version else self.written_for:
            if not (found := self.folder.with_sound(sound)):
                raise _NotTakenError(_WAITING)
            if version and sound != self.written_for:
                self._check_is_no_template(version, found)
            return [(found[0], file.intervals(found[0].path.name), file.document.revision)]
        try:
            links = sorted(file.document.media, key=lambda link: PureWindowsPath(link).stem != self.path.stem)
            recording = self.matcher.recording(self.path, [*links, self.name.rpartition(".")[0]])
        except CorpusError:
            file.intervals(next(iter(file.document.media), ""))  # It may be no label file at all.
            raise
        return [(recording, file.intervals(recording.path.name), file.document.revision)]

    def _check_is_no_template(self, version: Version, found: Sequence[ListedRecording]) -> None:
        """Somebody may have started one recording's labels from a copy of another's."""
        own = {key for hint in (version.hint, *(each.hint for each in found)) for key in keys_of(hint)}
        if own.isdisjoint({name_key(self.path.stem), name_key(self.path.stem, numbered=True)}):
            try:
                named = self.matcher.recording(self.path, [self.name.rpartition(".")[0]])
            except CorpusError:
                return
            raise CorpusError(
                f"{self.path} is named for {named.name}, but was written for {found[0].name}; rename it"
            )

    def _found(self, recording: ListedRecording, read: list[Interval], mark: str) -> list[Interval]:
        """Gives the labels and names that a person has certainly put into the file."""
        if read and read[-1].start > recording.duration + _OVERHANG_SECONDS:
            raise CorpusError(
                f"{self.path} has a label at {read[-1].start:g} s, "
                f"but {recording.name} lasts only {recording.duration:g} s"
            )
        if self.is_as_written:
            return []
        if version := Version.with_mark(self.folder.database, mark):
            return corrections(read, [version.intervals])
        origins = [] if mark else self._origins(recording, read)
        found = corrections(read, origins)
        # If the file's probabilities fit only one version, all its corrections have been found.
        is_known = len(origins) == 1 and any(each.p_mask is not None for each in read)
        untaken = total_seconds(read) - total_seconds(each for each in found if each.label)
        if untaken > SHORTEST_SECONDS and not is_known:
            self.notes.add(_DOUBTFUL)
        return found

    def _origins(self, recording: ListedRecording, read: Sequence[Interval]) -> list[Sequence[Interval]]:
        """Gives every version that a file with no mark can have been made from, and never picks one."""
        versions = Version.all_of(self.folder.database, recording.sound, recording.hint)
        own = [each.intervals for each in versions if each.sound == recording.sound]
        present = intervals_of(self.folder.timeline(recording.number))
        if any(each.p_mask is not None for each in read):
            origins = possible_origins(read, own if present in own else [*own, present])
            # It may have been made from another sound, which was at the same place before.
            if not origins and possible_origins(read, [each.intervals for each in versions]):
                raise _NotTakenError(_WAITING)
            return origins
        # An export covers the whole recording, so a file that does not was typed or cut down by a person.
        if total_seconds(read) < recording.duration - _OVERHANG_SECONDS:
            return [*own, present]
        # A whole timeline from elsewhere may be the model's, from a run that this folder knows nothing of.
        is_ours = self.written_for or any(not each.marked for each in versions)
        return list(own) if is_ours else []

    def _save(
        self, recording: ListedRecording, read: list[Interval], mark: str, found: list[Interval]
    ) -> None:
        folder, in_place = self.folder, self.written_for == recording.sound
        # A file with no mark is known only by its recording's name, so what it gave to an earlier sound at
        # the same place counts too, and is not given again.
        origin, hint = (mark, None) if mark else (recording.sound, recording.hint)
        lookup = partial(folder.database.get, "taken", name=self.name)
        taken = intervals_from((lookup(origin=origin) or lookup(hint=hint)).get("json", []))
        added, removed = changes_since(taken, found, read, takes_back=in_place)
        renamed = self._rename(recording.number, added)
        answers = self._answers(recording, added, removed, in_place)
        answer(folder, recording.number, answers, self.name)
        folder.database.put("taken", name=self.name, origin=origin, hint=hint, json=intervals_json(found))
        if answers or renamed:
            self.notes.add(_TOOK)

    def _rename(self, number: int, added: Sequence[Interval]) -> bool:
        """A speaker nearly all of whose speech has one new name is renamed as a whole."""
        seconds: dict[str, dict[str | None, float]] = defaultdict(lambda: defaultdict(float))
        for start, end, (shown, new) in side_by_side(self.folder.timeline(number), added):
            if shown and shown[0].speaker:
                seconds[shown[0].speaker][new[0].speaker if new else None] += end - start
        renamed = {
            old: name
            for old, names in seconds.items()
            for name, own in names.items()
            if name and name != old and own >= _RENAMED_SHARE * sum(names.values())
        }
        for old, name in renamed.items():
            if name not in renamed:  # Two who swap their names would be merged.
                rename(self.folder, number, old, name, self.name)
        return bool(renamed)

    def _answers(
        self,
        recording: ListedRecording,
        added: Sequence[Interval],
        removed: Sequence[Interval],
        in_place: bool,
    ) -> list[Interval]:
        """A file takes back only its own answers, and only where `detect` wrote it.

        Elsewhere, a file of the same name may be another colleague's, who never saw those answers.
        """
        gone, given, conflicts = [], [], []
        for start, end, (shown, new, old) in side_by_side(
            self.folder.timeline(recording.number), added, removed
        ):
            if not shown or end - start < SHORTEST_SECONDS:
                continue
            is_own = in_place and shown[0].source == self.name
            if old and is_own:
                gone.append(Interval(start, end))
            kept = shown[0].label if shown[0].checked and not (old and is_own) else None
            label, speaker = (new[0].label, new[0].speaker) if new else (None, None)
            if label not in (None, kept) or speaker not in (None, shown[0].speaker):
                given.append(Interval(start, end, label or kept, speaker))
            if kept and label not in (None, kept) and not is_own:
                conflicts.append(Interval(start, end, f"{label}, where {shown[0].source} had {kept}"))
        if conflicts:
            _log.warning(
                "%s is in conflict with earlier answers on %s: %s. The newer hold; undo in `review` restores "
                "the earlier",
                self.name,
                recording.name,
                first_few([f"from {s.start:g} to {s.end:g} s it has {s.label}" for s in joined(conflicts)]),
            )
        if gone:
            _log.info(
                "%s takes back its answers on %g s of %s", self.name, total_seconds(gone), recording.name
            )
        elif removed and not in_place:
            _log.info("The answers that %s gave before are kept, though it holds them no longer", self.name)
        return joined(gone) + joined(given)
