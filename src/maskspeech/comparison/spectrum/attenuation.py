"""One pair's attenuation: mask minus clear, in each cell, on speech only."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import vq

from maskspeech.comparison.jackknife import MOST_STRETCHES
from maskspeech.comparison.spectrum.bands import CELLS, LEVEL_CELLS, Flags, Floats
from maskspeech.comparison.spectrum.confounds import bandwidth
from maskspeech.comparison.spectrum.spectra import HOP_SECONDS, TINY, Spectra, decibels, wide_bands

_DB_PER_NEPER = 10 / np.log(10)
_ABOVE_FLOOR_DB = 5.0  # A cell counts if its speech, less the noise, is this far above the noise.
_LEAST_LEVEL_CELLS = 9

_REPLAY_STRETCH_SECONDS = 0.3
_LOUD_OVER_FLOOR, _LOUD_OF_PEAK, _LEAST_LOUD_FRAMES = 8.0, 0.05, 3

_TEXT_STRETCH_SECONDS = 0.5
_LEAST_CLASS_FRAMES = 2
# The classes are fitted to the same speech, which hides nearly half of how its stretches differ.
_HIDDEN_SPREAD = 1.8
_LEAST_MATCHED_SHARE = 0.02

_LEAST_CLASSES, _MOST_CLASSES, _FRAMES_PER_CLASS = 3, 24, 20
_CLASS_EDGES_HZ = (150, 350, 600, 900, 1300, 1900, 2700, 3800, 5200, 7000)
_RANGE_DB = 40
_ROUNDS, _SETTLING_ROUNDS = 10, 2


@dataclass(frozen=True)
class PairCurve:
    """The mean over the stretches is the pair's value, and their spread shows how far it can be trusted."""

    db: Floats  # (stretches, cells), without the level; NaN where not measured
    level_db: Floats  # (stretches,)
    bandwidth: int  # So many cells hold sound on both sides.
    seconds: float  # of speech


def replay_curve(clear: Spectra, masked: Spectra) -> PairCurve | None:
    """Compares the two sides at the same moments of one playback.

    The clear side alone picks the frames in which a cell is loud: asking the masked side too would pick
    those that the mask happened to spare.
    """
    frames = np.flatnonzero(clear.speech)
    peaks = np.array([np.quantile(cell[frames], 0.98) for cell in clear.power.T])
    least = np.maximum(_LOUD_OVER_FLOOR * clear.floor, _LOUD_OF_PEAK * peaks)
    seconds = len(frames) * HOP_SECONDS
    stretches = np.array_split(frames, _stretches(seconds, _REPLAY_STRETCH_SECONDS))
    loud = [clear.power[rows] > least for rows in stretches]
    counts = np.sum([each.sum(axis=0) for each in loud], axis=0)
    sides, means = [], []
    for side in (clear, masked):
        voiced = ((side.power[rows] - side.floor) * own for rows, own in zip(stretches, loud, strict=True))
        parts = np.array([each.sum(axis=0, dtype=np.float64) for each in voiced])
        total = np.maximum(parts.sum(axis=0), TINY)
        means.append(decibels(total / np.maximum(counts, 1)))
        # Each stretch's pseudo-value is the level, to first order, if all stretches were like it.
        sides.append(means[-1] + _DB_PER_NEPER * (len(stretches) * parts / total - 1))
    heard = (counts >= _LEAST_LOUD_FRAMES) & (means[1] > decibels(masked.floor) + _ABOVE_FLOOR_DB)
    return _pair_curve(sides[1] - sides[0], heard, bandwidth(clear, masked), seconds)


def long_term_curve(clear: Spectra, masked: Spectra) -> PairCurve | None:
    """Compares the long-term spectra of two takes within each cluster of similar sounds.

    Whole spectra would differ by how many hisses each text happens to have, as much as by a mask.
    """
    seconds = min(int(side.speech.sum()) for side in (clear, masked)) * HOP_SECONDS
    stretches = _stretches(seconds, _TEXT_STRETCH_SECONDS)
    clear_classes, masked_classes = _frame_classes(clear, masked)
    clear_db, clear_frames = _class_spectra(clear, clear_classes, stretches)
    masked_db, masked_frames = _class_spectra(masked, masked_classes, stretches)
    # Asking each side to lie above its own floor would pick the classes that the mask happened to spare.
    over_floor = (clear_db[0] + masked_db[0] - decibels(clear.floor) - decibels(masked.floor)) / 2
    frames = clear_frames * masked_frames / np.maximum(clear_frames + masked_frames, 1)
    frames[np.minimum(clear_frames, masked_frames) < _LEAST_CLASS_FRAMES] = 0
    weights = frames[..., None] * (over_floor > _ABOVE_FLOOR_DB)
    totals = weights.sum(axis=1)
    db = (weights * (masked_db - clear_db)).sum(axis=1) / np.maximum(totals, TINY)
    heard = totals.min(axis=0) > _LEAST_MATCHED_SHARE * frames[0].sum()
    pseudo_values = db[0] + _HIDDEN_SPREAD * (stretches - 1) * (db[1:].mean(axis=0) - db[1:])
    return _pair_curve(pseudo_values, heard, bandwidth(clear, masked), seconds)


def _frame_classes(clear_side: Spectra, masked_side: Spectra) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The class of each frame of speech, by k-means on the clear and the masked side together.

    Each round shifts the masked side by its mean difference within the classes. That takes the filter out
    without the bias of a side's plain mean, which depends on its text.
    """
    clear, masked = _levels(clear_side, masked_side)
    frames = np.vstack([clear, masked])
    is_masked = np.arange(len(frames)) >= len(clear)
    count = int(np.clip(min(len(clear), len(masked)) // _FRAMES_PER_CLASS, _LEAST_CLASSES, _MOST_CLASSES))
    centres = frames[np.linspace(0, len(frames) - 1, count).astype(int)]
    for number in range(_ROUNDS):
        classes = vq(frames, centres.astype(frames.dtype))[0].astype(np.intp)
        sums, counts = np.zeros((2, count, frames.shape[1])), np.zeros((2, count, 1))
        np.add.at(sums, (is_masked.astype(int), classes), frames)
        np.add.at(counts, (is_masked.astype(int), classes), 1)
        totals = counts.sum(axis=0)
        centres = np.where(totals > 0, sums.sum(axis=0) / np.maximum(totals, 1), centres)
        shared = counts.prod(axis=0) / np.maximum(totals, 1)
        if number >= _SETTLING_ROUNDS and shared.any():
            means = sums / np.maximum(counts, 1)
            frames[is_masked] -= (shared * (means[1] - means[0])).sum(axis=0) / shared.sum()
    return classes[~is_masked], classes[is_masked]


def _levels(*sides: Spectra) -> list[Floats]:
    """Each side's speech (frames, 9) as dB in wide bands, against each band's mean.

    Both sides are cut off equally far below their peaks. A mask brings the treble closer to the noise, and
    without that cut its frames would be sorted with duller ones, which hides part of the loss.
    """
    noises = np.array([wide_bands(side.floor, _CLASS_EDGES_HZ) for side in sides])
    powers = (wide_bands(side.power, _CLASS_EDGES_HZ)[side.speech] for side in sides)
    levels = [decibels(power - noise) for power, noise in zip(powers, noises, strict=True)]
    peaks = np.array([np.quantile(db, 0.95, axis=0) for db in levels])
    lowest = peaks - (peaks - decibels(noises)).min(axis=0).clip(0, _RANGE_DB)
    levels = [np.maximum(db, own).astype(np.float32) for db, own in zip(levels, lowest, strict=True)]
    return [db - db.mean(axis=0) for db in levels]


def _class_spectra(side: Spectra, classes: NDArray[np.intp], stretches: int) -> tuple[Floats, Floats]:
    """Each class's dB (1 + stretches, classes, cells) and frames: in all stretches, then in all but one."""
    sums, frames = np.zeros((1 + stretches, _MOST_CLASSES, CELLS)), np.zeros((1 + stretches, _MOST_CLASSES))
    parts = (np.array_split(each, stretches) for each in (np.flatnonzero(side.speech), classes))
    for stretch, (rows, own) in enumerate(zip(*parts, strict=True), 1):
        sums[stretch] = (own == np.arange(_MOST_CLASSES)[:, None]) @ (side.power[rows] - side.floor)
        frames[stretch] = np.bincount(own, minlength=_MOST_CLASSES)
    sums, frames = sums.sum(axis=0) - sums, frames.sum(axis=0) - frames
    return decibels(np.maximum(sums / np.maximum(frames, 1)[..., None], side.floor / 5)), frames


def _stretches(seconds: float, each_seconds: float) -> int:
    return int(np.clip(seconds / each_seconds, 3, MOST_STRETCHES))


def _pair_curve(db: Floats, heard: Flags, cells: int, seconds: float) -> PairCurve | None:
    db = np.where(heard & (np.arange(CELLS) < cells), db, np.nan)
    if np.isfinite(db[0, LEVEL_CELLS]).sum() < _LEAST_LEVEL_CELLS:
        return None
    level = np.nanmean(db[:, LEVEL_CELLS], axis=1)
    return PairCurve(db - level[:, None], level, cells, seconds)
