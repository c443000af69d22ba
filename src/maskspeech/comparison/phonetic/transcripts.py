"""The phones of a pair's sides and of its control, from TextGrids or from the decoder.

The decoder hears other phones when its 10-ms frames fall a few samples later, or the noise is new. So a
control must differ from the clear side in these ways just as the masked side does.
"""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from maskspeech.audio import RATE, Samples
from maskspeech.comparison.pairing.alignment import Alignment
from maskspeech.comparison.pairing.kinds import Pairing
from maskspeech.comparison.pairing.sides import Side, pieces
from maskspeech.comparison.phonetic.edits import aligned
from maskspeech.comparison.phonetic.textgrids import Phones
from maskspeech.comparison.spectrum.bands import CELL_HZ, Floats
from maskspeech.comparison.spectrum.spectra import FRAME_SECONDS
from maskspeech.features.phones.decoder import decode_frames
from maskspeech.features.phones.inventory import SILENCE
from maskspeech.features.phones.segments import CHUNK_FRAMES, HOP, Labels, PhoneSegment, to_segments
from maskspeech.support.parallel.calls import in_order

_PIECE_SECONDS = 25
_LEAST_SECONDS_FOR_WORKERS = 40  # Less is decoded sooner than workers can start and share it.
_WHITE_NOISE_POWER = 0.375 / (FRAME_SECONDS * RATE)  # what `cell_power` gives for a variance of 1


@dataclass(frozen=True)
class _Passage:
    """The part of a side that is compared, which runs from its alignment's start to its end."""

    side: Side
    alignment: Alignment

    def ranges(self) -> list[tuple[int, int]]:
        """Finds the clear side's pieces in this side. Each starts on one of its own 10-ms frames."""
        seconds = np.array(pieces(self.alignment.start, self.alignment.end, _PIECE_SECONDS)) / RATE
        ranges = np.round(self.alignment.forward(seconds) * RATE).clip(0, len(self.side.samples))
        return [(round(start / HOP) * HOP, int(end)) for start, end in ranges.reshape(-1, 2)]

    def pieces(self) -> list[Samples]:
        return [self.side.samples[start:end] for start, end in self.ranges()]

    def within(self, phones: Sequence[PhoneSegment]) -> list[PhoneSegment]:
        start, end = self.alignment.forward(np.array([self.alignment.start, self.alignment.end]))
        return [each for each in phones if start <= (each.start + each.end) / 2 <= end]


def _passages(*pairings: Pairing) -> list[_Passage]:
    """Takes are compared whole, and replays where all of them overlap."""
    sides = [pairings[0].clear, *(each.other for each in pairings)]
    alignments = [each.alignment for each in pairings if each.alignment]
    if not alignments:
        return [_Passage(side, Alignment(0, None, 0, side.seconds)) for side in sides]
    start, end = max(each.start for each in alignments), min(each.end for each in alignments)
    alignments = [Alignment(0, None, start, end), *(replace(own, start=start, end=end) for own in alignments)]
    return [*map(_Passage, sides, alignments)]


@dataclass
class Transcriber:
    """Remembers what it decoded, so a clear recording is decoded once for all its masks."""

    workers: int | None
    written: Phones
    _known: dict[bytes, Labels] = field(default_factory=dict)

    def steps(self, pairings: Sequence[Pairing], noise: Floats | None = None) -> list[Labels]:
        """Aligns the clear side's string of phones with each other side's.

        With `noise`, the decoder also hears a control: the clear side with that noise and a replay's delay.
        """
        passages = _passages(*pairings)
        if all(each.side.name in self.written for each in passages):
            written = (each.within(self.written[each.side.name]) for each in passages)
            labels = [np.array([phone.index for phone in own], np.intp) for own in written]
        else:
            copies = [] if noise is None else [_delayed_copy(passages[0].side, passages[1], noise)]
            labels = self.decode(*(each.pieces() for each in passages), *copies)
        return [aligned(_spoken(labels[0]), _spoken(heard)) for heard in labels[1:]]

    def timed(self, pairing: Pairing) -> list[Sequence[PhoneSegment]]:
        """Both sides' phones, each in its own time. A replay is given the clear side's boundaries."""
        passages = _passages(pairing)
        if not pairing.alignment:
            return self._timed(passages)
        phones = passages[0].within(*self._timed(passages[:1]))
        edges = pairing.alignment.forward(np.array([(each.start, each.end) for each in phones])).tolist()
        moved = [
            PhoneSegment(start, end, each.index) for (start, end), each in zip(edges, phones, strict=True)
        ]
        return [phones, moved]

    def _timed(self, passages: Sequence[_Passage]) -> list[Sequence[PhoneSegment]]:
        if all(each.side.name in self.written for each in passages):
            return [self.written[each.side.name] for each in passages]
        leads = (round(each.alignment.start * CHUNK_FRAMES) for each in passages)
        decoded = self.decode(*(each.pieces() for each in passages))
        return [
            to_segments(np.pad(labels, (lead, 0), constant_values=SILENCE))
            for labels, lead in zip(decoded, leads, strict=True)
        ]

    def decode(self, *takes: Sequence[Samples]) -> list[Labels]:
        """Gives each take's phone for every 10 ms. The workers share the pieces of long speech."""
        new = {key: piece for take in takes for piece in take if (key := _key(piece)) not in self._known}
        long = sum(map(len, new.values())) >= _LEAST_SECONDS_FOR_WORKERS * RATE
        calls = [partial(decode_frames, piece) for piece in new.values()]
        self._known.update(zip(new, in_order(calls, self.workers if long else 1), strict=True))
        decoded = ([self._known[_key(piece)] for piece in take] for take in takes)
        return [np.concatenate([np.zeros(0, np.intp), *labels]) for labels in decoded]


def _key(piece: Samples) -> bytes:
    return hashlib.blake2b(piece.tobytes()).digest()


def _spoken(labels: Labels) -> Labels:
    """Turns labels of frames into a string of phones, without silence and fillers."""
    phones = labels[np.diff(labels, prepend=-1) != 0]
    return phones[phones != SILENCE]


def _delayed_copy(clear: Side, replay: _Passage, noise: Floats) -> list[Samples]:
    """Copies the clear side with the replay's delay and drift, and adds the power `noise` in each cell."""
    copies = []
    for start, end in replay.ranges():
        positions = np.round(replay.alignment.backward(np.arange(start, end) / RATE) * RATE).astype(int)
        positions = positions.clip(0, len(clear.samples) - 1)
        first = positions.min(initial=len(clear.samples))
        copy = clear.samples[first : positions.max(initial=0) + 1][positions - first]
        copies.append(copy + _noise_like(copy, noise) if noise.any() else copy)
    return copies


def _noise_like(samples: Samples, power: Floats) -> Samples:
    white = np.random.default_rng(zlib.crc32(samples.tobytes())).normal(size=len(samples))
    gains = np.sqrt(np.interp(rfftfreq(len(white), 1 / RATE), CELL_HZ, power) / _WHITE_NOISE_POWER)
    return irfft(rfft(white) * gains, len(white)).astype(np.float32)
