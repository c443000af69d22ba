"""Attenuation by class of speech sound: the mask's curve, weighted by where each class has its energy."""

import numpy as np

from maskspeech.comparison.bands import CELL_HZ, CELLS, EDGES_HZ, Flags, Floats
from maskspeech.comparison.spectra import TINY, noise_floor
from maskspeech.phones.inventory import CLASS_OF_PHONE, CLASSES
from maskspeech.phones.segments import Labels

EXAMPLES = {
    "front vowels": "the ee in “see” and the e in “bed”",
    "central vowels": "the u in “cup” and the a in “father”",
    "back vowels": "the oo in “food” and the aw in “law”",
    "diphthongs": "the i in “time” and the ow in “now”",
    "voiced fricatives": "the z in “zip” and the v in “van”",
    "unvoiced fricatives": "the s in “sip” and the f in “fit”",
    "voiced plosives": "the b in “bat” and the d in “dog”",
    "unvoiced plosives": "the t in “tip” and the k in “kit”",
    "nasals": "the m in “map” and the n in “nap”",
    "laterals": "the l in “lip”",
}

_A_POLES_HZ = np.array([20.6, 20.6, 107.7, 737.9, 12194, 12194])
_A_WEIGHTING = CELL_HZ**8 / (CELL_HZ[:, None] ** 2 + _A_POLES_HZ**2).prod(axis=1)
_FLOOR_MARGIN = 4.0


def class_spectra(power: Floats, speech: Flags, phones: Labels) -> Floats:
    """(classes, cells): over each class's frames, the sum of each cell's share of the A-weighted energy.

    Every frame weighs the same, or the loud edge of a vowel would drown the consonant beside it.
    """
    floor = noise_floor(power)
    energy = np.where(power > _FLOOR_MARGIN * floor, power - floor, 0)[speech] * np.diff(EDGES_HZ)
    energy *= _A_WEIGHTING / _A_WEIGHTING.max()
    sums = np.zeros((len(CLASSES), CELLS))
    np.add.at(
        sums, CLASS_OF_PHONE[phones[speech]], energy / np.maximum(energy.sum(axis=1, keepdims=True), TINY)
    )
    return sums
