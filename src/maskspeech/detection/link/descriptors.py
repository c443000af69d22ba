"""A chunk's 65 static ComParE descriptors in a byte a value. The receiver derives the deltas."""

import numpy as np

from maskspeech.audio import Samples

FEATURES = "compare130"
FRAMES, STATICS = 96, 65
_VOICING = 6  # the first columns, in which 0 and −100 mean "no value" and must stay exact
_DELTA_DIVISOR = 10
_STEPS = 253
_ZERO, _NO_HNR = 254, 255  # the codes above the steps
_NO_HNR_VALUE = -100
_RANGE_BYTES = 2 * STATICS * 4
SIZE = _RANGE_BYTES + FRAMES * STATICS


def pack(descriptors: Samples) -> bytes:
    """(96, 130) → each column's least and greatest value, then even steps between them."""
    statics = descriptors[:, :STATICS].astype(np.float64)
    voicing = np.arange(STATICS) < _VOICING
    zero, no_hnr = voicing & (statics == 0), voicing & (statics == _NO_HNR_VALUE)
    ordinary = np.ma.masked_array(statics, zero | no_hnr)
    low, high = ordinary.min(axis=0).filled(0), ordinary.max(axis=0).filled(0)
    steps = np.round((statics - low) / np.where(high > low, high - low, 1) * _STEPS)
    codes = np.select([zero, no_hnr], [_ZERO, _NO_HNR], steps)
    return np.array([low, high], "<f4").tobytes() + codes.astype(np.uint8).tobytes()


def unpack(payload: bytes) -> Samples:
    """Gives (96, 130). The last rows' deltas are inexact, since the sender had the frames beyond them."""
    low, high = np.frombuffer(payload, "<f4", 2 * STATICS).reshape(2, STATICS).astype(np.float64)
    codes = np.frombuffer(payload, np.uint8, offset=_RANGE_BYTES).reshape(FRAMES, STATICS)
    statics = np.select(
        [codes == _ZERO, codes == _NO_HNR], [0, _NO_HNR_VALUE], low + codes * (high - low) / _STEPS
    )
    return np.hstack([statics, _deltas(statics)]).astype(np.float32)


def _deltas(statics: np.ndarray) -> np.ndarray:
    padded = np.pad(statics, ((2, 2), (0, 0)), mode="edge")
    slopes, weights = np.zeros_like(statics), np.zeros_like(statics)
    for reach in (1, 2):
        before, after = padded[2 - reach :][:FRAMES], padded[2 + reach :][:FRAMES]
        valid = (np.arange(STATICS) >= _VOICING) | ((before != 0) & (after != 0))
        slopes += valid * reach * (after - before)
        weights += valid * reach**2
    # As in the sender's descriptors, the voicing columns share one divisor that grows through the chunk.
    divisors = np.full_like(statics, _DELTA_DIVISOR)
    divisors[:, :_VOICING] += weights[:, :_VOICING].cumsum().reshape(FRAMES, _VOICING)
    return slopes / divisors
