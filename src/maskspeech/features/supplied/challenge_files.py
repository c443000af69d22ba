"""The feature files that come with the ComParE 2020 challenge, as the feature sets `challenge:SET`."""

import csv
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from maskspeech.audio import Samples
from maskspeech.features.sets import FeatureSet, ValuesAt, refuse_samples
from maskspeech.support.errors import AudioError, CorpusError, UsageError
from maskspeech.support.problems import first_few
from maskspeech.support.tables import challenge
from maskspeech.support.tables.challenge import COMPARE_FEATURES, COMPARE_LABELS, plain_name
from maskspeech.support.tables.text import encoding_of

WIDTHS = {
    "ComParE": 6373,
    **{f"BoAW-{words}": 2 * words for words in (125, 250, 500, 1000, 2000)},
    **{f"auDeep-{threshold}": 1024 for threshold in (30, 45, 60, 75)},
    "auDeep-fused": 4096,
    "DeepSpectrum_resnet50": 2048,
}
_DELIMITERS = ";,\t"
_SAMPLE_BYTES = 1 << 20
_NEEDS_FILE = "a model that is trained on the challenge's feature files cannot score other audio"


def named(name: str) -> FeatureSet:
    chosen = name.partition(":")[2]
    if chosen not in WIDTHS:
        raise UsageError(f"the challenge has no feature set {chosen!r}; choose from {', '.join(WIDTHS)}")
    columns = tuple(f"{chosen}_{index}" for index in range(WIDTHS[chosen]))
    refuse = partial(refuse_samples, _NEEDS_FILE)
    return FeatureSet(name, 1, columns, 1, 1.0, refuse, read_beside=partial(_of_recording, chosen))


def _of_recording(chosen: str, recording: Path) -> ValuesAt:
    corpus = recording.absolute().parent.parent
    if not (corpus / COMPARE_LABELS).is_file():
        raise AudioError(
            f"{recording} is not in a corpus with {COMPARE_LABELS} and {COMPARE_FEATURES}/, so it has no "
            "precomputed features; only a model trained without `precomputed` scores other recordings"
        )
    partition = recording.name.casefold().partition("_")[0]
    path = corpus / COMPARE_FEATURES / f"ComParE2020_Mask.{chosen}.{partition}.csv"
    try:
        stamps = [(file.stat().st_mtime_ns, file.stat().st_size) for file in (path, corpus / COMPARE_LABELS)]
        rows = _read(path, chosen, partition, *stamps)
    except OSError as error:
        raise CorpusError(f"{path} cannot be read: {error.strerror}") from error
    if (row := rows.get(plain_name(recording.name))) is None:
        raise AudioError(f"{path} has no row for {recording.name}")
    return lambda start, seconds: np.broadcast_to(row, (len(seconds), 1, len(row)))


@lru_cache(maxsize=9)  # the three sets of a composite, in three partitions
def _read(path: Path, chosen: str, partition: str, *stamps: tuple[int, int]) -> Mapping[str, Samples]:
    """Read each recording's row. Rows without names follow the labels' order. `stamps` key the cache."""
    labels = challenge.read_list(path.parent.parent / COMPARE_LABELS)
    column = challenge.name_column(labels)
    names = dict.fromkeys(plain_name(row.cells[column]) for row in labels.rows)
    listed = [name for name in names if name.partition("_")[0] == partition]
    rows = list(_rows(path, WIDTHS[chosen], leading=2 if chosen.startswith("auDeep") else 1))
    by_name = dict(rows)
    if by_name.keys().isdisjoint(listed):
        if len(rows) != len(listed):
            raise CorpusError(f"{path} has {len(rows)} rows, but {len(listed)} recordings are in {partition}")
        return {name: values for name, (_, values) in zip(listed, rows, strict=True)}
    if missing := [name for name in listed if name not in by_name]:
        raise CorpusError(f"{path} has no row for {first_few(missing, 1)}")
    if len(by_name) < len(rows):
        raise CorpusError(f"{path} has several rows for one recording")
    return by_name


def _rows(path: Path, width: int, leading: int) -> Iterator[tuple[str, Samples]]:
    """A first row whose values are not all numbers, or just count the columns, is a header."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if (encoding := encoding_of(sample)) is None:
        raise CorpusError(f"{path} is not text")
    delimiter = next((each for each in _DELIMITERS if sample.count(each.encode()) >= width), ",")
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        reader = csv.reader(file, delimiter=delimiter)
        try:
            for index, cells in enumerate(filter(any, reader)):
                values = _values(cells[leading:], width, may_be_header=index == 0)
                if values is not None:
                    yield plain_name(cells[0]), values
        except (ValueError, csv.Error) as error:
            raise CorpusError(f"{path}, row {reader.line_num}: {error}") from error


def _values(cells: list[str], width: int, may_be_header: bool) -> Samples | None:
    """The values may be followed by one more cell, which holds the class."""
    if len(cells) not in (width, width + 1):
        raise ValueError(f"there are {len(cells)} values after the name, not {width}")
    try:
        values = np.array(cells[:width], np.float64)
    except ValueError as error:
        if may_be_header:
            return None
        raise ValueError(f"{error}; values are numbers with a decimal point") from error
    if may_be_header and (np.diff(values) == 1).all():
        return None
    if not (np.abs(values) <= np.finfo(np.float32).max).all():
        raise ValueError("a value is NaN or infinite")
    return values.astype(np.float32)
