"""What kind of pair two recordings are, which decides what can be measured."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.fft import dct

from maskspeech.comparison.pairing.alignment import Alignment, align
from maskspeech.comparison.pairing.sides import LEAST_SPEECH_SECONDS, Side
from maskspeech.comparison.spectrum.bands import CELL_HZ, Floats
from maskspeech.comparison.spectrum.spectra import decibels

Kind = Literal["replay", "same-text", "different-texts", "too-little-speech"]

_TEXT_CELLS = (CELL_HZ > 200) & (CELL_HZ < 3600)
_CEPSTRA = 8
_RANGE_DB = 35
_OPENING_FRAMES = 1500  # 30 s of speech
_MOST_LENGTH_RATIO = 1.8
_WARP_COST = 0.15
_SAME_TEXT_RATIO = 0.85


@dataclass(frozen=True)
class Pairing:
    clear: Side
    other: Side  # a masked side or a control
    kind: Kind
    alignment: Alignment | None = None  # Only a replay has one.


def pairing_of(clear: Side, other: Side) -> Pairing:
    if clear.speech_seconds < LEAST_SPEECH_SECONDS:
        return Pairing(clear, other, "too-little-speech")
    # This comes first, since a replay can be found even where noise hides its speech from the gate.
    if alignment := align(clear, other):
        return Pairing(clear, other, "replay", alignment)
    shorter, longer = sorted((clear.speech_seconds, other.speech_seconds))
    if shorter < LEAST_SPEECH_SECONDS:
        return Pairing(clear, other, "too-little-speech")
    same = longer < _MOST_LENGTH_RATIO * shorter and _text_distance(clear, other) < _SAME_TEXT_RATIO
    return Pairing(clear, other, "same-text" if same else "different-texts")


def _text_distance(clear: Side, other: Side) -> float:
    """The cost of warping one side's opening onto the other, over that of warping it backwards.

    Speech played backwards has the same voice and sounds but another text, so unrelated texts give about 1.
    """
    shorter, longer = map(_cepstra, sorted((clear, other), key=lambda side: side.speech_seconds))
    distances = 1 - shorter[:_OPENING_FRAMES] @ longer.T
    return _warping_cost(distances) / max(_warping_cost(distances[::-1]), 1e-9)


def _cepstra(side: Side) -> Floats:
    """Unit vectors for the opening speech. Removing their mean removes the mask and the microphone."""
    db = decibels(side.power[np.flatnonzero(side.speech)[: 2 * _OPENING_FRAMES]][:, _TEXT_CELLS])
    db = np.maximum(db, np.quantile(db, 0.95, axis=0) - _RANGE_DB)
    cepstra = dct(db, axis=1)[:, :_CEPSTRA]
    cepstra = (cepstra - cepstra.mean(axis=0)) / (cepstra.std(axis=0) + 1e-9)
    return cepstra / (np.linalg.norm(cepstra, axis=1, keepdims=True) + 1e-9)


def _warping_cost(distances: Floats) -> float:
    """Each row advances by 0, 1 or 2 columns, and the path may start and end in any column."""
    costs = np.zeros(distances.shape[1] + 2)
    costs[:2] = np.inf
    for row in distances:
        costs[2:] = row + np.minimum(costs[1:-1], np.minimum(costs[2:], costs[:-2]) + _WARP_COST)
    return float(costs.min())
