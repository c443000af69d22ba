"""How far up the speech reaches, judged from the sound itself: a file's rate proves nothing.

Each second votes, so that one loud full-band second cannot speak for many narrow ones.
"""

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.features.bands import BANDS, CENTRES_HZ, speech_share
from maskspeech.model.scorer import Evidence
from maskspeech.model.states import viterbi

FULL_HZ = 7000
_TELEPHONE_HZ, _REDUCED_HZ = 4000, 6000
_RANGES_HZ = ((300, 3400), (2000, 3400), (4000, 5000), (5400, 7000), (6300, 7000))
_CLIFF = 10 ** (-33 / 10)  # the deepest mask on a dull microphone stays short of this drop
# Clipping and crude codecs fill the top of telephone audio too, but only as a faint copy of what lies below.
_HISS = 10 ** (-7 / 10)
_FLOOR_MARGIN = 2.0  # over a chunk's quiet frames, so that steady noise is not taken for speech
_LEAST_SHARE, _LEAST_HISS_SHARE = 1 / 3, 1 / 25  # of the speech
_SECONDS_THAT_HOLD_A_HISS = 3.0
_SWITCH_COST, _SHORTEST_CALL = 2.0, 4  # both in seconds of speech

BANDWIDTH_SUMS = 4
_SPEECH, _PAST_TELEPHONE, _AT_TOP, _HISSING = range(BANDWIDTH_SUMS)

_RANGE_MEANS = np.array([(low < CENTRES_HZ) & (high > CENTRES_HZ) for low, high in _RANGES_HZ], np.float32).T
_RANGE_MEANS /= _RANGE_MEANS.sum(axis=0)


def bandwidth_sums(bands: Samples) -> Samples:
    """Band features (n, frames, 41) → (n, 4): the share of speech, and that share again for each vote."""
    power = np.exp(bands[..., :BANDS] * np.float32(np.log(10) / 10)) @ _RANGE_MEANS
    quiet = np.sort(power, axis=1)[:, power.shape[1] // 5, None]
    added = np.maximum(power - _FLOOR_MARGIN * quiet, 0)
    _, middle, upper, high, top = added.mean(axis=1).T
    hissing = (added[..., 3] > _HISS * power[..., 0]).any(axis=1)
    votes = np.column_stack([np.ones(len(bands)), high >= _CLIFF * middle, top >= _CLIFF * upper, hissing])
    return (votes * speech_share(bands)[:, None]).astype(np.float32)


def bandwidth_hz(sums: Evidence, rate: int) -> int:
    """Says roughly where the speech ends, up to `FULL_HZ`, from one row of summed `bandwidth_sums`."""
    speech = sums[_SPEECH]
    never_hisses = speech >= _SECONDS_THAT_HOLD_A_HISS and sums[_HISSING] < _LEAST_HISS_SHARE * speech
    heard = FULL_HZ
    if never_hisses or sums[_PAST_TELEPHONE] < _LEAST_SHARE * speech:
        heard = _TELEPHONE_HZ
    elif sums[_AT_TOP] < _LEAST_SHARE * speech:
        heard = _REDUCED_HZ
    return min(heard, rate // 2)


def narrow_band(rows: Evidence) -> NDArray[np.bool_]:
    """Marks the seconds of each stretch that stops short of the full band, as a telephone call does."""
    narrow = rows[:, _SPEECH] - 2 * np.minimum(rows[:, _PAST_TELEPHONE], rows[:, _AT_TOP])
    return viterbi(np.column_stack([0 * narrow, narrow]), _SWITCH_COST, _SHORTEST_CALL) == 1
