"""Which clear recording goes with which masked one."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from maskspeech.audio import Recording, Source, find_audio
from maskspeech.audio.files import AUDIO_SUFFIXES
from maskspeech.audio.reader import Upload
from maskspeech.simulation.curves import Curve
from maskspeech.support.errors import AudioError, CorpusError, UsageError
from maskspeech.support.tables.reading import read_table
from maskspeech.support.tables.text import folded

Input = Source | Upload  # one side: a recording, or a folder of them
CLEAR, CONTROL = "clear", "control"


@dataclass(frozen=True)
class ComparisonJob:
    """One clear recording, with its partners."""

    clear: Input
    masked: Mapping[str, Input]  # by the name of the mask
    control: Input | None = None
    speaker: str | None = None

    @property
    def sides(self) -> list[Input]:
        return [self.clear, *self.masked.values(), *([] if self.control is None else [self.control])]

    @property
    def paths(self) -> list[str]:
        return [os.fspath(side) for side in self.sides if isinstance(side, str | os.PathLike)]


@dataclass(frozen=True)
class Take:
    """A recording in a study or a folder."""

    source: Input
    speaker: str
    condition: str  # "clear", "control" or the name of a mask


@dataclass(frozen=True)
class Matched:
    jobs: list[ComparisonJob]
    listed: Sequence[Take] = ()  # every recording in the folders or the manifest
    given: dict[str, Curve] = field(default_factory=dict)  # the masks that have no recordings
    tables: Sequence[object] = ()  # the manifest or the files of curves that were read
    clear_name: str = ""  # the clear recording, folder or study, as a report names it
    report_names: dict[str, str] = field(default_factory=dict)  # where a report calls a mask something else

    @cached_property
    def masks(self) -> dict[str, Input]:
        """The name of each recorded mask, with one of its recordings."""
        return {name: side for job in self.jobs for name, side in job.masked.items()}

    @cached_property
    def alone(self) -> list[Take]:
        """The recordings that are in no job."""
        used = {path for job in self.jobs for path in job.paths}
        return [take for take in self.listed if take.source not in used]

    def unmatched(self, mask: str) -> list[str]:
        """The files that lack a partner for this mask."""
        others = self.masks.keys() - {mask}
        files = [job.clear for job in self.jobs if mask not in job.masked]
        return [str(each) for each in (*files, *(t.source for t in self.alone if t.condition not in others))]

    def condition(self, mask: str) -> str:
        """A mask's name in the table of measures."""
        name = self.report_names.get(mask, mask)
        name = Path(name).stem if Path(name).suffix.lower() in AUDIO_SUFFIXES else name
        conditions = [Path(self.report_names.get(each, each)).stem for each in self.masks]
        return name if name not in (CLEAR, CONTROL) and conditions.count(name) < 2 else f"mask {mask}"


def match(clear: Input, masked: Mapping[str, Input], control: Input | None) -> Matched:
    """Recordings go together as they are, and folders by the names in them. Subfolders are speakers."""
    job = ComparisonJob(clear, masked, control)
    for path in job.paths:
        if not os.path.exists(path):  # noqa: PTH110 (Path("") exists)
            Recording(path).header()  # It raises an error that says what is wrong with the path.
    folders = [Path(path) for path in job.paths if Path(path).is_dir()]
    if not folders:
        return Matched([job])
    if len(folders) < len(job.sides):
        other = next(each for each in map(Recording, job.sides) if each.path not in folders)
        raise UsageError(
            f"{folders[0]} is a folder and {other.name} is not; compare recordings with recordings, or "
            "folders with folders"
        )
    files, root = {folder: _recordings(folder) for folder in folders}, folders[0]
    partners = {name: _partners(files, root, own) for name, own in zip(masked, folders[1:], strict=False)}
    controls = {} if control is None else _partners(files, root, folders[-1])
    jobs = [
        ComparisonJob(str(root / file), sides, controls.get(file), _subfolder(file))
        for file in files[root]
        if (sides := {name: paired[file] for name, paired in partners.items() if file in paired})
    ]
    listed = [
        Take(str(folder / file), _subfolder(file) or file.stem, condition)
        for condition, folder in zip([CLEAR, *masked, CONTROL], folders, strict=False)
        for file in files[folder]
    ]
    return Matched(jobs, listed)


def _subfolder(file: Path) -> str | None:
    return file.parts[0] if file.parent.parts else None


def is_simulated(masked: Input | None) -> bool:
    """Whether it lies in the `mask` folder of a corpus whose manifest says so, as `simulate` writes it."""
    if not isinstance(masked, str | os.PathLike):
        return False
    path = Path(masked).resolve()
    folder = next((each for each in (path, *path.parents) if each.name == "mask"), None)
    if folder is None:
        return False
    try:
        rows = read_table(folder.with_name("manifest.csv"), ["mask_source"]).rows
    except CorpusError:
        return False
    return any(row.cells["mask_source"].casefold() == "simulated" for row in rows)


def _recordings(folder: Path) -> list[Path]:
    if files := [path.relative_to(folder) for path in find_audio(folder)]:
        return files
    raise AudioError(f"{folder} holds no audio files")


def _by_loose_name(files: Iterable[Path]) -> dict[str, Path]:
    """Keys the files by their names without case and suffix, and leaves out those that then share one."""
    names = {file: folded(str(file.with_suffix(""))) for file in files}
    counts = Counter(names.values())
    return {name: file for file, name in names.items() if counts[name] == 1}


def _partners(listings: Mapping[Path, list[Path]], root: Path, folder: Path) -> dict[Path, str]:
    """Finds the partners of the files in `root`: by their exact names, then without case and suffix."""
    files, spare = listings[root], listings[folder]
    paired = {file: file for file in set(files) & set(spare)}
    ours, theirs = (_by_loose_name(set(side) - paired.keys()) for side in (files, spare))
    paired |= {ours[name]: theirs[name] for name in ours.keys() & theirs.keys()}
    if not paired:
        raise AudioError(
            f"no recording in {folder} (such as {spare[0]}) has the name of one in {root} "
            f"(such as {files[0]}); give the two sides of each pair the same name"
        )
    return {file: str(folder / partner) for file, partner in paired.items()}
