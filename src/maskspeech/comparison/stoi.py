"""Short-time objective intelligibility, plain and extended, of a replayed pair. pystoi does the work."""

import warnings

import numpy as np
from scipy.ndimage import map_coordinates

from maskspeech.audio import RATE, resample
from maskspeech.comparison.pairing.alignment import Alignment
from maskspeech.comparison.pairing.sides import LEAST_SPEECH_SECONDS, Side, pieces
from maskspeech.comparison.spectrum.bands import Floats
from maskspeech.comparison.spectrum.spectra import HOP_SECONDS

_STOI_RATE = 10_000
_PIECE_SECONDS = 60  # pystoi holds about 2 MB for each second
_PLACEHOLDER = 1e-5  # what pystoi returns for too little speech


def stoi_sums(clear: Side, masked: Side, alignment: Alignment) -> tuple[Floats, Floats]:
    """STOI and extended STOI times the seconds of speech that gave them, and those seconds; both (1, 2)."""
    sums, total = np.zeros((2, 1, 2))
    for start, end in pieces(alignment.start, alignment.end, _PIECE_SECONDS):
        inside = (clear.times * RATE >= start) & (clear.times * RATE < end)
        seconds = clear.speech[inside].sum() * HOP_SECONDS
        if seconds < LEAST_SPEECH_SECONDS:
            continue
        positions = alignment.forward(np.arange(start, end) / RATE) * RATE
        first = max(0, int(positions[0]))
        near = masked.samples[first : int(positions[-1]) + 2]
        sides = clear.samples[start:end], map_coordinates(near, [positions - first], mode="nearest")
        if not sides[1].any():
            continue
        reference, heard = (resample(side / np.abs(side).max(), RATE, _STOI_RATE) for side in sides)
        scores = _scores(reference, heard)
        if scores[0] != _PLACEHOLDER:
            sums += seconds * scores
            total += seconds
    return sums, total


def _scores(reference: Floats, heard: Floats) -> Floats:
    """Extended STOI adds noise from NumPy's global generator, which decides its value in digital silence."""
    from pystoi import stoi

    state = np.random.get_state()
    np.random.seed(0)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Not enough STFT frames")
            return np.array([stoi(reference, heard, _STOI_RATE, extended) for extended in (False, True)])
    finally:
        np.random.set_state(state)
