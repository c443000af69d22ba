"""One recording, written once clear and once behind a simulated mask."""

import io
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from maskspeech.audio import RATE, Samples
from maskspeech.audio.writer import encode
from maskspeech.research.corpus.items import Item
from maskspeech.research.simulated.sources import PIECE_SECONDS, annotations, pieces
from maskspeech.simulation.channels import RandomChannel, rms
from maskspeech.simulation.curves import FLAT, Curve
from maskspeech.simulation.masks import MaskFamily
from maskspeech.simulation.wearing import wear
from maskspeech.support.errors import AudioError
from maskspeech.support.tables.reading import column_name
from maskspeech.support.tables.rows import FILE_COLUMNS

_LEVEL_DB = (-38.0, -22.0)  # RMS against full scale
_LOUDEST_PEAK = 0.7  # leaves room for a mask's resonance
COLUMNS = ("file", "label", "speaker", "partition", "reference", "pair", "mask_source", "depth_db")
_NOT_CARRIED = {*COLUMNS, *FILE_COLUMNS, "start", "end"}  # The source's values would be wrong here.

_log = logging.getLogger(__name__)


class Pair(NamedTuple):
    source: Item
    name: str  # below clear/ and mask/
    depth_db: float


@dataclass(frozen=True)
class Simulation:
    masks: MaskFamily
    seed: int
    paired: bool  # the two sides share gain and noise, as one playback recorded twice
    channels: bool

    def write(self, item: Item, stem: str, folder: Path) -> list[Pair] | str:
        """Return the pairs that were written, or why the recording cannot be used."""
        try:
            return list(self._written(item, stem, folder))
        except AudioError as error:
            return str(error)

    def _written(self, item: Item, stem: str, folder: Path) -> Iterator[Pair]:
        # A speaker keeps one channel, so that their other recordings can be the reference.
        channel = RandomChannel(self._random("channel", item.speaker or stem)) if self.channels else None
        beside, parts = annotations(item), pieces(item)
        # A transcript belongs to the whole recording, which must then not be cut.
        if beside or any(carried_cells(item).values()):
            parts = iter([np.concatenate([np.zeros(0, np.float32), *parts])])
        for number, samples in enumerate(parts):
            if not samples.any():
                _log.warning("%s: parts that are completely silent are left out", item.path)
                continue
            name = f"{stem}.{number + 1}.flac" if number else f"{stem}.flac"
            mask = self.masks(self._random("mask", name))
            samples = samples / np.abs(samples).max()
            clear = _worn(samples, FLAT)
            for label, worn in (("clear", clear), ("mask", _worn(samples, mask))):
                rng = self._random("paired" if self.paired else label, name)
                path = folder / label / name
                path.parent.mkdir(parents=True, exist_ok=True)
                flac = io.BytesIO()  # PyAV would print a traceback for a full disk.
                encode(flac, _recorded(worn, clear, channel, rng), RATE, "flac", "flac")
                path.write_bytes(flac.getvalue())
                for suffix, content in beside.items():
                    path.with_suffix(suffix).write_bytes(content)
            yield Pair(item, name, mask.depth)

    def _random(self, *keys: str) -> np.random.Generator:
        """The generator is seeded by names, so that adding a recording changes no other."""
        return np.random.default_rng([self.seed, *(zlib.crc32(key.encode(errors="replace")) for key in keys)])


def carried_cells(item: Item) -> dict[str, str]:
    """Return the cells of the item's row that the new manifest takes over."""
    return {column: text for column, text in item.cells if column_name(column) not in _NOT_CARRIED}


def unique_stems(items: Sequence[Item]) -> Iterator[tuple[Item, str]]:
    """Give each item a `speaker/name` that is safe as a path, and distinct even where case does not count."""
    taken = set()
    for item in items:
        parts = [re.sub(r"[^\w-]", "_", part)[:60] for part in (item.speaker, item.path.stem) if part]
        stem, copy = "/".join(parts), 1
        while stem.casefold() in taken:
            copy += 1
            stem = f"{'/'.join(parts)}~{copy}"
        taken.add(stem.casefold())
        yield item, stem


def _worn(samples: Samples, mask: Curve) -> Samples:
    """A long recording is filtered in parts, each with its own noise floor."""
    count = max(1, round(len(samples) / (PIECE_SECONDS * RATE)))
    return np.concatenate([wear(part, mask) for part in np.array_split(samples, count)])


def _recorded(
    worn: Samples, clear: Samples, channel: RandomChannel | None, rng: np.random.Generator
) -> Samples:
    """Gain and noise follow the clear speech, so that neither depends on the mask."""
    gain = 10 ** (rng.uniform(*_LEVEL_DB) / 20) / rms(clear)
    gain = min(gain, _LOUDEST_PEAK * rng.uniform(0.5, 1) / float(np.abs(clear).max()))
    worn = worn * np.float32(gain)
    return channel.transmit(worn, gain * rms(clear), rng) if channel else worn
