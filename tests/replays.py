"""Pairs with a known mask, for the tests of `compare`."""

import numpy as np
from scipy.signal import resample
from voices import RATE

from maskspeech.simulation.channels import filtered
from maskspeech.simulation.masks import NAMED_CURVES

CLOTH = NAMED_CURVES["cloth"]


def replay(samples, curve=CLOTH, delay=0.0, drift=0.0, rate=RATE, gain=1.0, noise=0.0):
    """As `(samples, rate)`."""
    sound = np.pad(filtered(samples, curve), (round(delay * RATE), 0))
    sound = sound + noise * np.random.default_rng(len(sound)).normal(size=len(sound))
    return gain * resample(sound, round(len(sound) * (1 + drift) * rate / RATE)), rate
