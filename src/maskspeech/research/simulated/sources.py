"""The speech that masks are put on, and its annotations."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from maskspeech.audio import RATE, Recording, Samples
from maskspeech.features.phones.alignment import textgrid_beside
from maskspeech.research.corpus.items import Item
from maskspeech.support.errors import AudioError, MaskSpeechError
from maskspeech.support.tables.text import decoded, read_bytes
from maskspeech.timelines.formats import textgrid

PIECE_SECONDS = 60
_TRANSCRIPT_SUFFIXES = (".lab", ".txt")  # as forced aligners read them

_log = logging.getLogger(__name__)


def annotations(item: Item) -> dict[str, bytes]:
    """Read the TextGrid and the transcripts that lie beside an item's recording, by their suffixes."""
    grid = textgrid_beside(item.path)
    try:
        if item.start or item.end is not None:
            return {grid.suffix: _cropped(grid, item.start, item.end).encode()} if grid else {}
        files = [grid, *map(item.path.with_suffix, _TRANSCRIPT_SUFFIXES)]
        return {path.suffix: read_bytes(path, path, "a text") for path in files if path and path.is_file()}
    except MaskSpeechError as error:  # It costs only this recording.
        raise AudioError(str(error)) from error


def _cropped(path: Path, start: float, end: float | None) -> str:
    """Cut a TextGrid's interval tiers to a span, and count their times from its start."""
    from praatio.utilities.errors import PraatioException

    try:
        tiers = textgrid.read(decoded(read_bytes(path, path, "a TextGrid")) or "").tiers
        seconds = (end or max((tier.end or 0 for tier in tiers), default=0)) - start
        cropped = []
        for tier in tiers:
            moved = ((max(e.start - start, 0), min(e.end - start, seconds), e.label) for e in tier.intervals)
            kept = [(first, last, label or "") for first, last, label in moved if first < last]
            cropped.append((tier.name, kept))
        return textgrid.text_of(cropped, seconds)
    except (ValueError, PraatioException) as error:
        raise AudioError(f"{path} cannot be cut to its row's start and end: {error}") from error


def pieces(item: Item) -> Iterator[Samples]:
    """Yield an item's audio by the minute, so that memory stays small and the noise floor local."""
    recording, held = Recording(*item.source), np.zeros(0, np.float32)
    for _, block in span_blocks(recording, [item]):
        held = np.concatenate([held, block])
        while len(held) >= 1.5 * PIECE_SECONDS * RATE:  # so that the last piece is never a scrap
            yield held[: PIECE_SECONDS * RATE]
            held = held[PIECE_SECONDS * RATE :]
    if len(held):
        yield held
    for warning in recording.warnings:
        _log.warning("%s: %s", item.path, warning)


def span_blocks(recording: Recording, items: Sequence[Item]) -> Iterator[tuple[Item, Samples]]:
    """Decode a recording as far as its `items` reach, and yield each one's part of each block."""
    ranges = {item: item.sample_range for item in items}
    position = 0
    for block in recording.blocks():
        for item, (start, end) in list(ranges.items()):
            if start < position + len(block):
                yield item, block[max(0, start - position) : None if end is None else end - position].copy()
            if end is not None and end <= position + len(block):
                del ranges[item]
        position += len(block)
        if not ranges:
            return
