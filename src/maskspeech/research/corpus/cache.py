"""The features of a corpus's chunks, computed once and memory-mapped."""

import hashlib
import logging
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from maskspeech.audio import CHUNK_SAMPLES, Samples
from maskspeech.features.sets import FeatureSet, ValuesAt, feature_set
from maskspeech.research.corpus.extraction import SILENCE as SILENCE
from maskspeech.research.corpus.extraction import Span, Summary, extract
from maskspeech.research.corpus.items import Item, Source
from maskspeech.support import progress
from maskspeech.support.digests import file_digest
from maskspeech.support.errors import AudioError, CorpusError, MaskSpeechError
from maskspeech.support.parallel.calls import in_order, jobs_for
from maskspeech.support.problems import first_few, raise_problems

log = logging.getLogger(__name__)

_BATCH_CHUNKS = 256
_MOST_CALLS = 1000  # since handing a call to a worker takes about as long as a short file does


@dataclass(frozen=True)
class ChunkTable:
    """Every 1-s chunk of some items, in their order. An item's last chunk may be short."""

    features: Mapping[str, Samples]  # each (chunks, frames, columns), read-only
    item: NDArray[np.int64]  # (chunks,), ascending
    seconds: Samples  # (chunks,), the real audio in each
    fingerprints: NDArray[np.uint64]  # (items,), of the decoded audio; SILENCE for digital silence

    @property
    def durations(self) -> NDArray[np.float64]:
        return np.bincount(self.item, self.seconds).astype(np.float64)

    def rows(self, index: int) -> slice:
        start, stop = np.searchsorted(self.item, [index, index + 1])
        return slice(int(start), int(stop))

    def batches(self, description: str) -> Iterator[tuple[slice, dict[str, Samples]]]:
        """Yield successive rows, with their features read into memory."""
        starts = range(0, len(self.item), _BATCH_CHUNKS)
        for start in progress.track(starts, description, len(starts)):
            rows = slice(start, start + _BATCH_CHUNKS)
            yield rows, {name: np.array(values[rows]) for name, values in self.features.items()}


def cache_folder() -> Path:
    """The folder may be shared between runs, and deleted when none is running."""
    if chosen := os.environ.get("MASKSPEECH_CACHE"):
        return Path(chosen).expanduser()
    home = Path.home()
    usual = {"darwin": home / "Library" / "Caches", "win32": home / "AppData" / "Local"}
    return Path(os.environ.get("XDG_CACHE_HOME") or usual.get(sys.platform, home / ".cache"), "maskspeech")


def chunk_table(
    items: Sequence[Item], feature_names: Iterable[str | FeatureSet], jobs: int | None = None
) -> ChunkTable:
    """At most `jobs` processes compute what the cache lacks. By default there is one for each core."""
    sets = list(dict.fromkeys(feature_set(name) if isinstance(name, str) else name for name in feature_names))
    beside = {each.name: _opened_beside(each.read_beside, items) for each in sets if each.read_beside}
    sets, folder = [each for each in sets if each.name not in beside], cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        spans = _fill(folder, [item for item in items if item.has_audio], sets, jobs)
        summaries = [
            spans[item].summary() if item.has_audio else _without_audio(item, sets) for item in items
        ]
        features = {each.name: _stacked(folder, [spans[item] for item in items], each) for each in sets}
    except OSError as error:
        raise MaskSpeechError(
            f"cannot write the feature cache in {folder}: {error.strerror}; "
            "set MASKSPEECH_CACHE to another folder"
        ) from error
    _pass_on_warnings(items, summaries)
    samples = np.array([summary.samples for summary in summaries], np.int64)
    counts = -(-samples // CHUNK_SAMPLES)
    seconds = np.ones(counts.sum(), np.float32)
    seconds[np.cumsum(counts) - 1] -= (-samples % CHUNK_SAMPLES / CHUNK_SAMPLES).astype(np.float32)
    for name, opened in beside.items():
        lengths = zip(items, np.split(seconds, np.cumsum(counts)), strict=False)
        features[name] = np.concatenate([opened[item.path](item.start, each) for item, each in lengths])
    prints = np.array([summary.fingerprint for summary in summaries], np.uint64)
    return ChunkTable(features, np.repeat(np.arange(len(items)), counts), seconds, prints)


def fingerprints(items: Sequence[Item], jobs: int | None = None) -> NDArray[np.uint64]:
    """Return a hash of each item's decoded audio, which does not depend on the file's name or format."""
    return chunk_table(items, (), jobs).fingerprints


def _without_audio(item: Item, sets: list[FeatureSet]) -> Summary:
    """Describe an item that has only feature files. A hash of its name serves as its fingerprint."""
    if sets:
        raise CorpusError(
            f"there are no recordings in {item.path.parent}, and this system needs them. With only the "
            "challenge's feature files, you can train its baselines by adding --set precomputed=true"
        )
    return Summary(int.from_bytes(hashlib.sha256(item.name.encode()).digest()[:8]), CHUNK_SAMPLES, [])


def _opened_beside(read: Callable[[Path], ValuesAt], items: Sequence[Item]) -> dict[Path, ValuesAt]:
    """Open the files that hold features. They are never cached, so that a corrected file takes effect."""
    opened, problems = {}, []
    for path in dict.fromkeys(item.path for item in items):
        try:
            opened[path] = read(path)
        except AudioError as error:
            problems.append(str(error))
    raise_problems("the corpus", problems)
    return opened


def _fill(folder: Path, items: Sequence[Item], sets: list[FeatureSet], jobs: int | None) -> dict[Item, Span]:
    """Compute the entries that the cache lacks, and return each item's span."""
    content = cache(_content)
    spans = {}
    wanted: dict[Source, dict[Span, list[FeatureSet]]] = defaultdict(dict)
    for item in progress.track(items, "Checking the cache", len(items)):
        span = spans[item] = Span(folder, content(item.source), *item.sample_range, item.description)
        missing = [features for features in sets if not span.is_cached(features)]
        if missing or not span.is_cached():
            wanted[item.source][span] = missing
    if not wanted:
        return spans
    files, size = list(wanted.items()), 1 + len(wanted) // _MOST_CALLS
    calls = [partial(_extract_each, folder, files[at : at + size]) for at in range(0, len(files), size)]
    # Use one thread, as each worker does, so that the values do not depend on the number of jobs.
    with threadpool_limits(1):
        results = in_order(calls, jobs_for((path for path, _, _ in wanted), jobs))
        tracked = progress.track(results, "Computing features" if sets else "Reading recordings", len(calls))
        raise_problems("the corpus", list(dict.fromkeys(problem for own in tracked for problem in own)))
    return spans


def _extract_each(folder: Path, files: Sequence[tuple[Source, dict[Span, list[FeatureSet]]]]) -> list[str]:
    return [problem for source, wanted in files for problem in extract(folder, source, wanted)]


def _content(source: Source) -> str:
    path, track, channel = source
    with suppress(OSError):
        if path.is_file():
            return file_digest(path) + (f" {track} {channel}" if track or channel else "")
    return "unreadable"  # This has no entries, so the audio reader is called, and reports the cause.


def _stacked(folder: Path, spans: list[Span], features: FeatureSet) -> Samples:
    """Join the entries in one memory-mapped file, which has no name and so cannot be left behind."""
    with tempfile.TemporaryFile(dir=folder) as file:
        for span in spans:
            file.writelines(span.blocks(features))
        file.flush()
        values = np.memmap(file, np.float32, "r") if spans else np.empty(0, np.float32)
    return values.reshape(-1, features.frames, len(features.columns))


def _pass_on_warnings(items: Sequence[Item], summaries: list[Summary]) -> None:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for item, summary in zip(items, summaries, strict=True):
        for warning in summary.warnings:
            names[warning][item.name] = None
    for warning, affected in names.items():
        log.warning("%s: %s", first_few(list(affected)), warning)
