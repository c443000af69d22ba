"""Phones in time: as segments, or as a label for each 10 ms."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import CHUNK_SAMPLES, RATE
from maskspeech.features.phones.inventory import PHONES, SILENCE

HOP = 160  # samples
CHUNK_FRAMES = CHUNK_SAMPLES // HOP
Labels = NDArray[np.intp]  # indices into PHONES


@dataclass(frozen=True)
class PhoneSegment:
    start: float  # seconds
    end: float
    index: int  # into PHONES

    @property
    def phone(self) -> str:
        return PHONES[self.index]


def to_segments(labels: Labels) -> list[PhoneSegment]:
    """Make a segment for each run of one label."""
    edges = np.flatnonzero(np.diff(labels, prepend=-1, append=-1)).tolist()
    return [
        PhoneSegment(start * HOP / RATE, end * HOP / RATE, int(labels[start]))
        for start, end in pairwise(edges)
    ]


def labels_at(segments: Sequence[PhoneSegment], seconds: NDArray[np.floating[Any]]) -> Labels:
    """Find the phone at each time. The segments are in order, with silence between and beyond them."""
    ends = np.array([segment.end for segment in segments])
    following = np.searchsorted(ends, seconds, "right")
    starts = np.array([*(segment.start for segment in segments), np.inf])
    indices = np.array([*(segment.index for segment in segments), SILENCE], np.intp)
    return np.where(starts[following] <= seconds, indices[following], SILENCE)
