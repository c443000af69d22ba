"""`maskspeech.simulate`: a labelled corpus, with every recording once clear and once behind a mask."""

import json
import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from maskspeech.research.arguments import PathName, checked_seed
from maskspeech.research.corpus.items import Item, Partition
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.simulated.pairs import COLUMNS, Pair, Simulation, carried_cells, unique_stems
from maskspeech.simulation.masks import mask_family
from maskspeech.support import progress
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.parallel.calls import in_order, jobs_for
from maskspeech.support.storage import only_writer, remove_scratch, scratch_for, writing
from maskspeech.support.tables.csv_text import csv_line

_HELD_OUT_SHARE = 0.2

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SimulatedCorpus:
    """A corpus that was written. It can be given wherever its path can."""

    path: Path
    manifest: Path  # a CSV file with a row for each recording
    recordings: int  # half of them masked
    failures: list[str]  # for each source that could not be read, its name and the cause

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def simulate(
    sources: PathName | Iterable[PathName],
    output: PathName,
    *,
    mask: PathName = "random",
    paired: bool = False,
    no_channel: bool = False,
    devel_speakers: str | Iterable[str] = (),
    seed: int = 0,
) -> SimulatedCorpus:
    """Write a labelled corpus, with each recording once clear and once behind a simulated mask.

    `sources` are folders or manifests of speech, and `output` is a new folder. `mask` is random, surgical,
    ffp2, n95, cloth, transparent, none, or the file of a measured curve. With `paired`, the clear and the
    masked version get the same gain and noise. `no_channel` adds no microphone, room, noise or codec.
    `devel_speakers` go into the devel partition and all others into train. The same `seed` gives the same
    corpus.
    """
    if isinstance(devel_speakers, str):
        devel_speakers = devel_speakers.split(",")
    speakers = [name for each in devel_speakers if (name := str(each).strip())]
    simulation = Simulation(mask_family(os.fspath(mask)), checked_seed(seed), paired, not no_channel)
    source, folder = load_corpus(sources), Path(output)
    _check_empty(folder)
    items = [item for item in source.items if item.label != "mask"]
    if masked := len(source.items) - len(items):
        _log.warning("%d recordings of %s are left out, since they are masked already", masked, source.name)
    items = _with_partitions(items, speakers, simulation.seed)
    pairs, failures = list[Pair](), []
    with _whole_folder(folder) as scratch:
        calls = [partial(simulation.write, item, stem, scratch) for item, stem in unique_stems(items)]
        # This is closed here, so that no worker is still writing when the scratch folder is removed.
        with closing(in_order(calls, jobs_for(item.path for item in items))) as results:
            for result in progress.track(results, "Simulating", len(items)):
                if isinstance(result, str):
                    failures.append(result)
                else:
                    pairs += result
        if not pairs:
            raise CorpusError("\n".join([f"{source.name} has no usable speech", *failures]))
        _write_manifest(pairs, scratch)
        if source.licence:
            (scratch / "corpus.json").write_text(json.dumps({"licence": source.licence}))
    return SimulatedCorpus(folder, folder / "manifest.csv", 2 * len(pairs), failures)


def _check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists and is not an empty folder; give a new one")


@contextmanager
def _whole_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose contents move into `folder` if the block ends without an error."""
    place = folder.resolve()
    scratch = scratch_for(place)
    with only_writer(place), writing(folder):
        _check_empty(folder)  # A run that held it may just have filled it.
        try:
            scratch.mkdir()
            yield scratch
            folder.mkdir(exist_ok=True)
            for entry in sorted(scratch.iterdir(), key=lambda entry: entry.name == "manifest.csv"):
                shutil.move(entry, folder)
        finally:
            remove_scratch([scratch])


def _with_partitions(items: list[Item], devel_speakers: list[str], seed: int) -> list[Item]:
    speakers = sorted({item.speaker for item in items if item.speaker})
    if unknown := sorted(set(devel_speakers) - set(speakers)):
        raise UsageError(f"the source has no speaker {', '.join(unknown)}")
    if any(item.partition for item in items):
        if devel_speakers:
            raise UsageError("the source has partitions of its own, so --devel-speakers does not apply")
        return items
    if not all(item.speaker for item in items):
        _log.warning(
            "some recordings have no speaker id, so the corpus is not divided into train, devel and test. "
            "Give two or more speakers a folder each, or list the files in a manifest with a speaker column"
        )
        return items
    held: dict[str | None, Partition] = dict.fromkeys(devel_speakers, "devel")
    if not held:
        if len(speakers) < 3:
            return items
        count = round(_HELD_OUT_SHARE * len(speakers))
        shuffled = np.random.default_rng(seed).permutation(speakers).tolist()
        held = dict.fromkeys(shuffled[:count], "test")
        if len(speakers) >= 10:  # With fewer, training needs all that one held-out partition leaves.
            held |= dict.fromkeys(shuffled[count : 2 * count], "devel")
    return [replace(item, partition=held.get(item.speaker, "train")) for item in items]


def _write_manifest(pairs: Sequence[Pair], folder: Path) -> None:
    by_speaker = defaultdict(list)
    for pair in pairs:
        by_speaker[pair.source.speaker].append(pair.name)
    references = {
        name: f"clear/{other}"
        for speaker, names in by_speaker.items()
        if speaker and len(names) > 1
        for name, other in zip(names, names[1:] + names[:1], strict=True)
    }
    carried = [carried_cells(pair.source) for pair in pairs]
    others = list(dict.fromkeys(column for cells in carried for column in cells))
    with (folder / "manifest.csv").open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.write(csv_line((*COLUMNS, *others)))
        for (source, name, depth_db), cells in zip(pairs, carried, strict=True):
            shared = source.speaker, source.partition, references.get(name), name.removesuffix(".flac")
            for label, depth in (("clear", ""), ("mask", f"{depth_db + 0.0:.1f}")):
                row = (f"{label}/{name}", label, *shared, "simulated", depth, *map(cells.get, others))
                file.write(csv_line(row))
