"""Frames as CSV, Parquet, NPZ, ARFF or TextGrid. All but NPZ and TextGrid are written as they arrive."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.audio import Samples
from maskspeech.features.phones.segments import to_segments
from maskspeech.features.sets import FeatureSet
from maskspeech.support.errors import UsageError, require_extra
from maskspeech.support.tables.csv_text import csv_line

KEY_COLUMNS = ("file", "chunk", "time")
_ROW_GROUP_VALUES = 1 << 22
_ARFF_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "%": r"\%", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


@dataclass(frozen=True)
class FeatureRows:
    """Successive rows from one recording."""

    file: str
    chunk: NDArray[np.int64]  # (rows,), counted from 0
    time: NDArray[np.float64]  # (rows,), where each frame starts, in seconds from the recording's start
    values: Samples  # (rows, columns)


Writer = Callable[[Path, FeatureSet, Iterable[FeatureRows]], None]


def _write_csv(path: Path, features: FeatureSet, table: Iterable[FeatureRows]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_line([*KEY_COLUMNS, *features.columns]))
        for frames in table:
            _write_rows(file, csv_line([frames.file], ending=""), frames)


def _write_arff(path: Path, features: FeatureSet, table: Iterable[FeatureRows]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(f"@relation {_arff_text(features.name)}\n\n")
        for column in (*KEY_COLUMNS, *features.columns):
            file.write(f"@attribute {_arff_text(column)} {'string' if column == 'file' else 'numeric'}\n")
        file.write("\n@data\n")
        for frames in table:
            _write_rows(file, _arff_text(frames.file), frames)


def _arff_text(text: str) -> str:
    return f"'{text.translate(_ARFF_ESCAPES)}'"


def _write_rows(file: TextIO, name: str, frames: FeatureRows) -> None:
    # Nine digits give every single-precision value back exactly.
    template = "%s,%d,%r" + ",%.9g" * frames.values.shape[1] + "\n"
    for chunk, time, values in zip(frames.chunk.tolist(), frames.time.tolist(), frames.values, strict=True):
        file.write(template % (name, chunk, time, *values.tolist()))


def _write_parquet(path: Path, features: FeatureSet, table: Iterable[FeatureRows]) -> None:
    require_extra("analysis", "pyarrow")
    import pyarrow as pa
    from pyarrow import parquet

    keys = zip(KEY_COLUMNS, (pa.string(), pa.int64(), pa.float64()), strict=True)
    schema = pa.schema([*keys, *((column, pa.float32()) for column in features.columns)])
    with path.open("wb") as file, parquet.ParquetWriter(file, schema, use_dictionary=["file"]) as writer:
        for group in _row_groups(table):
            *keys_of_rows, values = _joined(group)
            writer.write_table(pa.table([*keys_of_rows, *values.T], schema=schema))


def _row_groups(table: Iterable[FeatureRows]) -> Iterator[list[FeatureRows]]:
    """Each row group costs a Parquet file an index entry per column, so short recordings share one."""
    group: list[FeatureRows] = []
    size = 0
    for frames in table:
        group.append(frames)
        size += frames.values.size
        if size >= _ROW_GROUP_VALUES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _write_npz(path: Path, features: FeatureSet, table: Iterable[FeatureRows]) -> None:
    # np.savez cannot store an array that is named "file".
    with zipfile.ZipFile(path, "w") as archive:
        arrays: tuple[ArrayLike, ...] = (*_joined(list(table)), features.columns)
        for key, array in zip((*KEY_COLUMNS, "values", "columns"), arrays, strict=True):
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _joined(group: list[FeatureRows]) -> tuple[list[str], NDArray[np.int64], NDArray[np.float64], Samples]:
    return (
        [frames.file for frames in group for _ in range(len(frames.time))],
        np.concatenate([frames.chunk for frames in group]),
        np.concatenate([frames.time for frames in group]),
        np.concatenate([frames.values for frames in group]),
    )


def _write_label_csv(path: Path, features: FeatureSet, table: Iterable[FeatureRows]) -> None:
    # Without the byte order mark, Excel garbles IPA.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(csv_line([*KEY_COLUMNS, *features.columns]))
        for frames in table:
            for chunk, time, codes in zip(frames.chunk, frames.time, frames.values.astype(int), strict=True):
                labels = (names[code] for names, code in zip(features.labels, codes, strict=True))
                file.write(csv_line([frames.file, chunk, time, *labels]))


def _write_textgrid(path: Path, features: FeatureSet, table: Iterable[FeatureRows]) -> None:
    """Write a tier for each column, with an interval for each run of one label."""
    from praatio import textgrid

    batches: list[FeatureRows] = []
    for frames in table:
        if batches and frames.file != batches[0].file:
            raise UsageError("a TextGrid holds one recording; write several to a .csv file")
        batches.append(frames)
    codes = np.concatenate([frames.values for frames in batches]).astype(int)
    grid = textgrid.Textgrid()
    for column, names, of_frames in zip(features.columns, features.labels, codes.T, strict=True):
        runs = [(each.start, each.end, names[each.index]) for each in to_segments(of_frames)]
        grid.addTier(textgrid.IntervalTier(column, runs))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


_WRITERS: dict[str, Writer] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".npz": _write_npz,
    ".arff": _write_arff,
}
_LABEL_WRITERS: dict[str, Writer] = {".csv": _write_label_csv, ".TextGrid": _write_textgrid}


def table_writer(features: FeatureSet, path: Path) -> Writer:
    """Choose the format by the file's suffix. Labels, such as phones, have formats of their own."""
    writers = _LABEL_WRITERS if features.labels else _WRITERS
    for suffix, writer in writers.items():
        if path.suffix.lower() == suffix.lower():
            return writer
    raise UsageError(f"the name of {path} must end in one of {', '.join(writers)}, to set its format")
