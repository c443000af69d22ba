"""What can differ between two sides besides a mask: the echo, the bandwidth, dropouts and noise."""

import numpy as np
from scipy.ndimage import binary_dilation

from maskspeech.comparison.spectrum.bands import CELL_HZ, EDGES_HZ, LEVEL_CELLS, Flags, Floats
from maskspeech.comparison.spectrum.spectra import Spectra, decibels, for_each_frame, wide_bands

_ECHO_EDGES_HZ = (250, 400, 630, 1000, 1600, 2500)
_FALL_FRAMES = 3
_STEEPEST = 0.98
_RANGE_DB, _LEAST_RANGE_DB, _OVER_FLOOR_DB = 40, 15, 6
_SAME_ROOM = 0.25  # the most that `echo_difference` gives in one place, with enough speech
_ENOUGH_SECONDS = 8

_USABLE_SHARE_OF_RATE = 0.45  # above it, converters and resamplers roll off
_EMPTY_DB = (70.0, 80.0)  # A cell this far below the loudest is empty, on the clear and the masked side.
_CLIFF_CELLS, _CLIFF_DB, _CLIFF_EDGE_DB = 3, 20.0, 6.0
_NATURAL_CLIFFS_BELOW_HZ = 7100  # a voice's own spectrum can fall that steeply

_DROP_DB = 30.0
_LOUDEST_SHARE = 0.25  # The gain is taken from this share of the speech, where noise does not hide it.
_MORE_THAN_NOISE = 10.0  # Below this multiple of its floor, the clear side may hold only its own noise.
_EDGE_FRAMES = 2  # So many frames on each side overlap a silent one.

_SHARED_NOISE = 0.99  # a correlation above which the two sides hold the very same noise


def echo_difference(clear: Spectra, masked: Spectra) -> float:
    """The log ratio of the sides' steepest falls in level. It is positive if the masked side has more echo.

    Speech stops abruptly, and a room lets it die away slowly. A mask changes neither, since each band is
    measured against its own level. Where noise hides the falls, the difference is 0.
    """
    levels, floors = [], []
    for side in (clear, masked):
        db = decibels(wide_bands(side.power, _ECHO_EDGES_HZ))
        peaks = np.quantile(db[side.speech], 0.95, axis=0)
        levels.append(db - peaks)
        floors.append(decibels(wide_bands(side.floor, _ECHO_EDGES_HZ)) - peaks)
    # Noise ends a fall too, so both sides are cut off at the higher floor.
    lowest = np.maximum(np.max(floors, axis=0) + _OVER_FLOOR_DB, -_RANGE_DB)
    falls = []
    for db, side in zip(levels, (clear, masked), strict=True):
        db = np.maximum(db, lowest)[:, lowest < -_LEAST_RANGE_DB]
        drops = (db[:-_FALL_FRAMES] - db[_FALL_FRAMES:])[side.speech[:-_FALL_FRAMES]]
        falls.append(np.quantile(drops, _STEEPEST, axis=0).mean() if drops.size else 0)
    return float(np.log(falls[0] / falls[1])) if min(falls) > 0 else 0.0


def is_another_place(difference: float, speech_seconds: float) -> bool:
    """Little speech has few falls, so it must differ by more."""
    return abs(difference) > _SAME_ROOM * max(1, _ENOUGH_SECONDS / speech_seconds) ** 0.5


def bandwidth(clear: Spectra, masked: Spectra) -> int:
    """How many cells hold sound on both sides. The rate is only a bound: a file may have been upsampled."""
    cells = int(np.searchsorted(EDGES_HZ[1:], _USABLE_SHARE_OF_RATE * min(clear.rate, masked.rate)))
    spectra = [
        decibels(side.power.mean(axis=0, where=side.speech[:, None]))[:cells] for side in (clear, masked)
    ]
    ends = [cells]
    for db, empty_db in zip(spectra, _EMPTY_DB, strict=True):
        ends.append(int(np.flatnonzero(db > db.max() - empty_db)[-1]) + 1 if cells else 0)
        ends += [cell for cell in _cliffs(db) if CELL_HZ[cell] > _NATURAL_CLIFFS_BELOW_HZ]
    # No mask cuts off like a telephone or a codec, on whichever side that is.
    for db in (spectra[1] - spectra[0], spectra[0] - spectra[1]):
        for cell in _cliffs(db)[:1]:
            top = cell - _CLIFF_CELLS
            ends.append(top + int(np.argmax(db[top:] < db[top] - _CLIFF_EDGE_DB)))
    return min(ends)


def _cliffs(db: Floats) -> list[int]:
    """The cells from which on `db` stays far below what it was a third of an octave earlier."""
    cells = range(LEVEL_CELLS.stop, len(db))
    return [cell for cell in cells if db[cell:].max() < db[cell - _CLIFF_CELLS] - _CLIFF_DB]


def dropouts(clear: Spectra, masked: Spectra) -> Flags:
    """The frames of speech that a replay lost, as to a noise gate or a wireless microphone.

    The bass must be gone too, since a deep mask can take all of a hiss.
    """
    speech, least = clear.speech, _MORE_THAN_NOISE * clear.floor
    spoken = for_each_frame(lambda part: part.sum(axis=1, where=part > least), clear.power)
    bass = [side.power[:, LEVEL_CELLS].sum(axis=1) for side in (clear, masked)]
    gone = speech.copy()
    for first, second in (map(decibels, bass), map(decibels, (spoken, masked.power.sum(axis=1)))):
        loud = speech & (first >= np.quantile(first[speech], 1 - _LOUDEST_SHARE))
        gone &= second - first < np.median((second - first)[loud]) - _DROP_DB
    return binary_dilation(gone, iterations=_EDGE_FRAMES) & speech


def new_noise(clear: Spectra, masked: Spectra) -> Floats:
    """The part of a replay's noise floor that the clear side does not share.

    Noise that both hold, as that of the recording played back, swings alike on both sides in the pauses.
    """
    pauses = (decibels(side.power[clear.quiet]) for side in (clear, masked))
    swings = [db - db.mean(axis=0) for db in pauses]
    scale = np.linalg.norm(swings[0], axis=0) * np.linalg.norm(swings[1], axis=0)
    alike = np.divide((swings[0] * swings[1]).sum(axis=0), scale, out=np.ones_like(scale), where=scale > 0)
    return masked.floor * np.where(alike > _SHARED_NOISE, 0, 1 - np.sqrt(alike.clip(0, 1)))
