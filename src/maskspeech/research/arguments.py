"""Checks that Python callers need, and that the command line makes by itself."""

import operator
import os
from collections.abc import Iterable

from maskspeech.support.errors import UsageError

PathName = str | os.PathLike[str]


def one_or_several(given: PathName | Iterable[PathName]) -> list[PathName]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def checked_seed(seed: int, limit: float = float("inf")) -> int:
    """Return the seed as a plain int, since a model's manifest cannot hold NumPy's integers."""
    if not 0 <= seed < limit:
        raise UsageError(f"the seed {seed} is {'negative' if seed < 0 else f'larger than {limit - 1}'}")
    return operator.index(seed)
