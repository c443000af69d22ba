"""A user's own vectors as the feature set `table:FILE`, and another program's scores as `scores:FILE`.

A recording's values come from FILE, or else from a table of the same name in its folder or one above, so a
model can score other corpora. The full name of `table:FILE` ends in the number of columns and a digest of
their names. So a model opens without the file, and refuses a table that holds something else.
"""

import os
import re
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path, PureWindowsPath

from maskspeech.features.sets import FeatureSet, ValuesAt, refuse_samples
from maskspeech.features.supplied.lookup import Lookup, ValuesIn, signature
from maskspeech.features.supplied.reading import scores_in, vectors_in
from maskspeech.support.errors import AudioError, CorpusError, UsageError

_PINNED = re.compile(r"(.+)@((\d{1,7})-[0-9a-f]{8})")
_NEEDS_FILE = "this model takes its values from a table, so it scores only files that have rows in one"


def scores_name(file: str) -> str:
    """Check a table of scores, and return the name of its feature set."""
    return f"scores:{_opened(_existing(file), scores_in).path}"


def named(name: str) -> FeatureSet:
    family, _, file = name.partition(":")
    if family == "scores":
        columns = ["score"]
        read = partial(_values_of, file, scores_in, signature(columns))
    elif pinned := _PINNED.fullmatch(file):
        file, wanted, width = pinned.groups()
        columns = [f"value_{at}" for at in range(int(width))]
        # The table that the model was trained on is needed only for the columns' names.
        with suppress(CorpusError, OSError):
            found = _opened(Path(file), vectors_in)
            columns = found.columns if found.signature == wanted else columns
        read = partial(_values_of, file, vectors_in, wanted)
    else:
        found = _opened(_existing(file), vectors_in)
        return named(f"{family}:{found.path}@{found.signature}")
    return FeatureSet(name, 1, tuple(columns), 1, 1.0, partial(refuse_samples, _NEEDS_FILE), read_beside=read)


def _values_of(file: str, values_in: ValuesIn, wanted: str, recording: Path) -> ValuesAt:
    """Find a table with rows for the recording. Its columns must have the `wanted` signature."""
    name = PureWindowsPath(file).name  # That class knows both kinds of slash.
    nearby = (folder / name for folder in Path(os.path.abspath(recording)).parents)  # noqa: PTH100
    tried = []
    for path in filter(os.path.isfile, dict.fromkeys([Path(file), *nearby])):
        tried.append(lookup := _opened(path, values_in))
        if values_at := lookup.values_of(recording):
            if lookup.signature != wanted:
                raise CorpusError(
                    f"the {len(lookup.columns)} columns of values in {path} do not have the names of the "
                    f"{wanted.partition('-')[0]} that the model was trained on"
                )
            return values_at
    if lost := next((each for each in tried if each.names_lead_nowhere), None):
        raise CorpusError(
            f"{lost.path} names files such as {lost.files[0]}, which are not in its folder. "
            "Move it into the folder where those names start, which is usually the corpus's"
        )
    if not tried:
        raise AudioError(
            f"this model takes its values from a table, and there is no {name} in the folder of "
            f"{recording} or above it"
        )
    raise AudioError(f"{recording} has no row in {' or '.join(str(each.path) for each in tried)}")


def _existing(file: str) -> Path:
    path = Path(os.path.abspath(Path(file).expanduser()))  # noqa: PTH100, since links are to be kept
    if not file or not path.is_file():
        raise UsageError(f"the table {file!r} {'is not a file' if path.exists() else 'does not exist'}")
    return path


def _opened(path: Path, values_in: ValuesIn) -> Lookup:
    return _read(path, values_in, path.stat().st_mtime_ns, path.stat().st_size)


@lru_cache(maxsize=16)
def _read(path: Path, values_in: ValuesIn, *stamp: int) -> Lookup:
    """`stamp` holds the file's time and size, so that the cache notices when it changes."""
    return Lookup(path, values_in)
