"""The layouts that a corpus can have on disk, each read into items."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import dropwhile, islice, takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from maskspeech.audio import find_audio
from maskspeech.research.corpus.classes import ClassNames
from maskspeech.research.corpus.items import LABELS, Item, Label, Layout, Partition
from maskspeech.research.corpus.rows import PARTITION_NAMES, RowReader, is_detects_table
from maskspeech.research.corpus.speakers import with_listed_speakers
from maskspeech.research.corpus.timelines import read_label_files
from maskspeech.support.errors import CorpusError
from maskspeech.support.problems import first_few, raise_problems
from maskspeech.support.tables.challenge import COMPARE_FEATURES, COMPARE_LABELS, name_column, read_list
from maskspeech.support.tables.reading import Table, read_table
from maskspeech.support.tables.rows import FILE_COLUMNS
from maskspeech.support.tables.text import folded

log = logging.getLogger(__name__)

KAGGLE_LISTS: dict[str, Partition] = {"train": "train", "validation": "devel", "test": "test"}
_OPTIONAL_COLUMNS = ("label", "speaker", "partition", "start", "end", "reference", "pair", "mask_source")
_OTHER_WORDS = {"class": "label", "split": "partition", "subject": "speaker", "participant": "speaker"}
_LABEL_FOLDERS: dict[str, Label] = {label: label for label in LABELS}


class Contents(NamedTuple):
    layout: Layout
    items: list[Item]
    simulated: bool = False


def read_manifest(path: Path, names: ClassNames | None) -> Contents:
    table = read_table(path, FILE_COLUMNS)
    _warn_of_near_misses(path, table.columns)
    headings = read_table(path, FILE_COLUMNS, own_spelling=True).columns
    reader = RowReader(path, table, _where_paths_start(table, path.parent), names, headings=headings)
    items = reader.items()
    raise_problems(path, reader.problems)
    if "label" in table.columns:
        simulated = any(row.cells.get("mask_source", "").casefold() == "simulated" for row in table.rows)
        return Contents("manifest", items, simulated)
    if "speaker" not in table.columns:
        placed = zip(items, _from_folders(items, _LABEL_FOLDERS), strict=True)
        items = [replace(item, speaker=place.speaker) for item, place in placed]
    return Contents("speech", items)


def _where_paths_start(table: Table, folder: Path) -> Path:
    """`detect` prints paths from the folder in which it ran, wherever its table was then saved."""
    if not is_detects_table(table):
        return folder
    names = {row.cells[name_column(table)].replace("\\", "/") for row in islice(table.rows, 1000)}
    for start in (folder, Path(), *folder.resolve().parents):
        if any(os.path.isfile(start / name) for name in names):  # noqa: PTH113, which never raises
            return start
    return folder


def read_compare(folder: Path, names: ClassNames | None) -> Contents:
    """Read the ComParE 2020 mask sub-challenge, in which a file's name starts with its partition."""
    labels = folder / COMPARE_LABELS
    has_audio = any((folder / "wav").glob("*.[wW][aA][vV]")) or not (folder / COMPARE_FEATURES).is_dir()
    reader = RowReader(labels, read_list(labels), folder / "wav", names, has_audio)
    items = [
        replace(item, partition=PARTITION_NAMES.get(item.path.name.casefold().partition("_")[0]))
        for item in reader.items()
    ]
    unplaced = [item.name for item in items if not item.partition and (item.path.exists() or not has_audio)]
    misnamed = [f"{name} does not start with train_, devel_ or test_" for name in unplaced]
    raise_problems(labels, reader.problems + misnamed)
    if has_audio:
        _warn_of_unlisted(folder / "wav", items)
    return Contents("compare", with_listed_speakers(folder, items))


def read_kaggle(folder: Path, names: ClassNames | None) -> Contents:
    """Read the Kaggle competition ml-fmi-23-2020, whose archive unpacks with doubled folders."""
    items, problems = [], []
    for name, partition in KAGGLE_LISTS.items():
        listing, audio = folder / f"{name}.txt", folder / name
        if listing.is_file():
            audio = audio / name if (audio / name).is_dir() else audio
            reader = RowReader(listing, read_list(listing), audio, names)
            listed = reader.items()
            items += [replace(item, partition=partition) for item in listed]
            problems += [f"{listing.name} {problem}" for problem in reader.problems]
            if not reader.problems:
                _warn_of_unlisted(audio, listed)
    raise_problems(folder, problems)
    return Contents("kaggle", with_listed_speakers(folder, items))


def read_folders(folder: Path, names: ClassNames | None) -> Contents:
    """Read recordings whose folders give their class, partition and speaker, or any of these."""
    items = [Item(path, path.relative_to(folder).as_posix()) for path in find_audio(folder)]
    labels = _class_folders(items, names) if names else _LABEL_FOLDERS
    items = list(_from_folders(items, labels))
    if not any(item.label for item in items):
        if not names and (spans := read_label_files(folder)):
            return Contents("timelines", _placed(spans, items))
        if not items:
            raise CorpusError(f"{folder} holds no recordings and no manifest.csv")
        return Contents("speech", items)
    strays = [item.name for item in items if not item.label and item.partition != "test"]
    if strays:
        log.warning("recordings outside %s/ are left out: %s", "/ and ".join(labels), first_few(strays))
    items = [item for item in items if item.label or item.partition == "test"]
    labelled = [item for item in items if item.label]
    problems = [
        f"{first_few(lacking)}: not in a {field}'s folder, though other recordings are"
        for field in ("partition", "speaker")
        if 0 < len(lacking := [item.name for item in labelled if not getattr(item, field)]) < len(labelled)
    ]
    raise_problems(folder, problems)
    return Contents("folders", items)


def _placed(spans: Sequence[Item], recordings: Sequence[Item]) -> list[Item]:
    """Folders give the partition, and the speaker where a label file names none."""
    places = {item.path.resolve(): item for item in recordings}
    labelled = {path: path.resolve() for path in {span.path for span in spans}}
    if strays := [places[path].name for path in sorted(set(places) - set(labelled.values()))]:
        log.warning("recordings with no label file, or no label in it, are left out: %s", first_few(strays))
    placed = ((span, places.get(labelled[span.path], span)) for span in spans)
    return [replace(s, speaker=s.speaker or place.speaker, partition=place.partition) for s, place in placed]


def _class_folders(items: Sequence[Item], names: ClassNames) -> dict[str, Label]:
    """Find the folders that are named after a class, and all others of the same depth and partition."""
    levels: dict[tuple[Partition | None, int], dict[str, None]] = defaultdict(dict)
    for folders in dict.fromkeys(map(_folders, items)):
        for depth, folder in enumerate(each for each in folders if _is_free(each, {})):
            levels[_partition(folders), depth][folder] = None
    found = (name for level in levels.values() if any(map(names.knows, level)) for name in level)
    return {folded(name): names.label(name) for name in found}


def _from_folders(items: Sequence[Item], labels: Mapping[str, Label]) -> Iterator[Item]:
    """Give each item the label, the speaker and the partition that the folders in its name state."""
    # A folder that holds everything, such as wav/, is not a speaker's name.
    levels = zip(*map(_folders, items), strict=False)
    depth = len(list(takewhile(lambda level: len(set(level)) == 1 and _is_free(level[0], labels), levels)))
    for item in items:
        folders = _folders(item)[depth:]
        from_class = tuple(dropwhile(lambda folder: folded(folder) not in labels, folders))
        label = labels[folded(from_class[0])] if from_class else None
        speaker = next((folder for folder in from_class + folders if _is_free(folder, labels)), None)
        yield replace(item, label=label, speaker=speaker, partition=_partition(folders))


def _folders(item: Item) -> tuple[str, ...]:
    return PurePosixPath(item.name).parent.parts


def _partition(folders: Sequence[str]) -> Partition | None:
    return next((PARTITION_NAMES[word] for word in map(folded, folders) if word in PARTITION_NAMES), None)


def _is_free(folder: str, labels: Mapping[str, Label]) -> bool:
    return folded(folder) not in labels and folded(folder) not in PARTITION_NAMES


def _warn_of_near_misses(path: Path, columns: Sequence[str]) -> None:
    absent = [name for name in _OPTIONAL_COLUMNS if name not in columns]
    for column in (name for name in columns if name not in _OPTIONAL_COLUMNS):
        word = column.partition("_")[0]
        for meant in get_close_matches(_OTHER_WORDS.get(word, word), absent, n=1, cutoff=0.78):
            log.warning(
                "%s: the column %r is ignored; if it is the %s, name it %r", path, column, meant, meant
            )


def _warn_of_unlisted(folder: Path, items: Sequence[Item]) -> None:
    listed = {item.path for item in items}
    unlisted = [path.name for path in find_audio(folder) if path not in listed]
    if unlisted:
        log.warning("recordings in %s that no row names are left out: %s", folder, first_few(unlisted))
