"""The feature sets by name. Each is imported only when asked for, since some need SciPy or Numba."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from maskspeech.audio import Chunks, Samples
from maskspeech.support.errors import UsageError

# Each of these modules has a tuple `FEATURE_SETS`.
_MODULES = {
    "bands": "maskspeech.features.bands",
    "voice": "maskspeech.features.voice",
    "compare130": "maskspeech.features.descriptors",
    "mfcc39": "maskspeech.features.descriptors",
    "plp18": "maskspeech.features.descriptors",
    "functionals": "maskspeech.features.functionals",
    "mel128": "maskspeech.features.spectrograms",
}
# These sets take options after a colon, and their module has a function `named`.
_FAMILIES = {
    "phones": "maskspeech.features.phones.sets",
    "textgrid": "maskspeech.features.phones.alignment",
    "deepspectrum": "maskspeech.features.deepspectrum",
    "encoder": "maskspeech.features.encoders",
    "table": "maskspeech.features.supplied.own_tables",
    "scores": "maskspeech.features.supplied.own_tables",
    "challenge": "maskspeech.features.supplied.challenge_files",
}
FEATURE_NAMES = (*_MODULES, *_FAMILIES)
_FITTED = ("boaw", "audeep")  # these come from a model

# This takes the second at which successive chunks start and their lengths, and gives (n, frames, columns).
ValuesAt = Callable[[float, Samples], Samples]


@dataclass(frozen=True)
class FeatureSet:
    """Two sets are equal if they are described alike. Their functions are not compared."""

    name: str
    version: int  # raised whenever the values change; cache entries and models record it
    columns: tuple[str, ...]
    frames: int  # per chunk
    hop_seconds: float
    compute: Callable[[Samples], Samples] = field(compare=False)  # (n, 16000) → (n, frames, columns)
    labels: tuple[tuple[str, ...], ...] = ()  # where values are codes, what they stand for in each column
    # A set that comes from a file beside the audio has this, and its `compute` only raises an error.
    read_beside: Callable[[Path], ValuesAt] | None = field(default=None, compare=False)
    # For export, where cutting into chunks would show: blocks of audio → (frames, columns), with no gaps.
    continuous: Callable[[Iterable[Samples]], Iterator[Samples]] | None = field(default=None, compare=False)

    def of_recording(self, path: Path | None) -> Callable[[Chunks, float], Samples]:
        """Return a function that takes successive chunks of the recording, and the second they start at."""
        if self.read_beside is None or path is None:
            return lambda chunks, start: self.compute(chunks.samples)
        values_at = self.read_beside(path)
        return lambda chunks, start: values_at(start, chunks.seconds)


def refuse_samples(cause: str, chunks: Samples) -> Samples:
    """With its `cause` bound, this is the `compute` of a set that is read from files."""
    raise UsageError(cause)


def feature_set(name: str) -> FeatureSet:
    if (family := name.partition(":")[0]) in _FAMILIES:
        return import_module(_FAMILIES[family]).named(name)
    if name.partition("-")[0] in _FITTED:
        raise UsageError(f"{name} is fitted in training; give --model, with a model that was trained on it")
    if name not in _MODULES:
        raise UsageError(
            f"there is no feature set {name!r}; choose from {', '.join(FEATURE_NAMES + _FITTED)}"
        )
    return next(found for found in import_module(_MODULES[name]).FEATURE_SETS if found.name == name)
