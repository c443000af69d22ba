"""The feature sets by name. Each is imported only when asked for, since some need SciPy or Numba."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from maskspeech.audio import Samples
from maskspeech.errors import UsageError

# Name → module with a `FEATURE_SETS` tuple that holds it.
_MODULES = {
    "bands": "maskspeech.features.bands",
    "compare130": "maskspeech.features.descriptors",
    "mfcc39": "maskspeech.features.descriptors",
    "plp18": "maskspeech.features.descriptors",
}
FEATURE_NAMES = tuple(_MODULES)


@dataclass(frozen=True)
class FeatureSet:
    name: str
    version: int  # raised whenever the values change; cache entries and models record it
    columns: tuple[str, ...]
    frames: int  # per chunk
    hop_seconds: float
    compute: Callable[[Samples], Samples]  # (n, 16000) → (n, frames, columns)


def feature_set(name: str) -> FeatureSet:
    if name not in _MODULES:
        raise UsageError(f"there is no feature set {name!r}; choose from {', '.join(FEATURE_NAMES)}")
    return next(found for found in import_module(_MODULES[name]).FEATURE_SETS if found.name == name)
