"""How far up the speech reaches, judged from the sound itself: a file's rate proves nothing."""

import numpy as np

from maskspeech.audio import Samples
from maskspeech.features.bands import BANDS, CENTRES_HZ, speech_share
from maskspeech.model.scorer import Evidence

FULL_HZ = 7000
_TELEPHONE_HZ, _REDUCED_HZ = 4000, 6000
_RANGES_HZ = ((2000, 3400), (4000, 5000), (5400, 7000), (6300, 7000))
_MIDDLE, _UPPER, _HIGH, _TOP = range(len(_RANGES_HZ))
_CLIFF_DB = 33.0  # the deepest mask on a dull microphone stays short of this
_FLOOR_MARGIN = 4.0  # over a chunk's quiet frames, so that steady noise is not taken for speech

_RANGE_MEANS = np.array([(low < CENTRES_HZ) & (high > CENTRES_HZ) for low, high in _RANGES_HZ], np.float32).T
_RANGE_MEANS /= _RANGE_MEANS.sum(axis=0)


def bandwidth_sums(bands: Samples) -> Evidence:
    """Band features (n, frames, 41) → (n, 4): the power that speech adds in each range."""
    power = np.exp(bands[..., :BANDS] * np.float32(np.log(10) / 10)) @ _RANGE_MEANS
    quiet = np.sort(power, axis=1)[:, power.shape[1] // 5, None]
    return np.maximum(power - _FLOOR_MARGIN * quiet, 0).mean(axis=1) * speech_share(bands)[:, None]


def bandwidth_hz(sums: Evidence, rate: int) -> int:
    """Roughly where the speech ends, up to `FULL_HZ`, from one row of summed `bandwidth_sums`."""
    cliff = 10 ** (-_CLIFF_DB / 10)
    heard = FULL_HZ
    if sums[_HIGH] < cliff * sums[_MIDDLE]:
        heard = _TELEPHONE_HZ
    elif sums[_TOP] < cliff * sums[_UPPER]:
        heard = _REDUCED_HZ
    return min(heard, rate // 2)
