"""Third-octave bands, each measured as three cells, so that the speech's own slope does not tilt a band."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

_DECADE_HZ = (1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000)
BAND_HZ = (*(hz // 10 for hz in _DECADE_HZ[1:]), *_DECADE_HZ, 10000, 12500, 16000)  # nominal centres
CELLS_PER_BAND = 3
CELLS = CELLS_PER_BAND * len(BAND_HZ)
EDGES_HZ = 10 ** (2.05 + np.arange(CELLS + 1) / (10 * CELLS_PER_BAND))
CELL_HZ = np.sqrt(EDGES_HZ[:-1] * EDGES_HZ[1:])

LEVEL_BANDS = slice(BAND_HZ.index(200), BAND_HZ.index(800) + 1)  # where a mask changes little
LEVEL_CELLS = slice(CELLS_PER_BAND * LEVEL_BANDS.start, CELLS_PER_BAND * LEVEL_BANDS.stop)
DEPTH_HZ, MID_HZ = (4000, 7000), (2000, 3500)
_SII_BANDS = slice(BAND_HZ.index(160), BAND_HZ.index(8000) + 1)
_LEAST_COVERED = 2 / 3


def overlap_hz(low: Floats | float, high: Floats | float) -> Floats:
    """How many Hz of each cell lie between `low` and `high`."""
    return np.maximum(np.minimum(EDGES_HZ[1:], high) - np.maximum(EDGES_HZ[:-1], low), 0)


@lru_cache(maxsize=8)
def cell_means(frame: int, rate: int) -> NDArray[np.float32]:
    """(bins, cells): takes a frame's power spectrum to each cell's mean."""
    step = rate / frame
    centres = np.arange(frame // 2 + 1)[:, None] * step
    return (overlap_hz(centres - step / 2, centres + step / 2) / np.diff(EDGES_HZ)).astype(np.float32)


def to_bands(db: Floats) -> Floats:
    """(..., cells) → (..., bands). NaN is what was not measured, and a band needs two of its cells."""
    cells = db.reshape(*db.shape[:-1], len(BAND_HZ), CELLS_PER_BAND)
    counts = np.isfinite(cells).sum(axis=-1)
    return np.where(counts >= 2, np.nansum(cells, axis=-1) / np.maximum(counts, 1), np.nan)


def to_sii_bands(band_db: Floats) -> Floats:
    """(n, bands) → (n, 18). Unmeasured bands take their neighbours' values."""
    known, bands = np.isfinite(band_db).all(axis=0), np.arange(len(BAND_HZ))
    return np.array([np.interp(bands[_SII_BANDS], bands[known], db[known]) for db in band_db])


def mean_loss(db: Floats, span_hz: tuple[float, float]) -> Floats | None:
    """Minus the mean of curves (n, cells) over a range, or None if too little of the range was measured."""
    known, weights = np.isfinite(db).all(axis=0), overlap_hz(*span_hz)
    if not weights[known].sum() > _LEAST_COVERED * weights.sum():
        return None
    return -db[:, known] @ weights[known] / weights[known].sum()
