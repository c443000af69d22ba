"""The mean attenuation of many pairs, and how far each figure drawn from it can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maskspeech.comparison.jackknife import RISK, Groups, Ratios, reach
from maskspeech.comparison.result import UNBOUNDED, interval_around, rounded
from maskspeech.comparison.spectrum import bands
from maskspeech.comparison.spectrum.attenuation import PairCurve
from maskspeech.comparison.spectrum.bands import BAND_HZ, CELL_HZ, CELLS, CELLS_PER_BAND, Floats
from maskspeech.simulation.curves import Curve
from maskspeech.support.intervals import Interval

SNR_LOSS_PER_ALLOWANCE = 0.5  # The errors that a take shares lie above 1.6 kHz, half of the SII.
SII_PER_ALLOWANCE = SNR_LOSS_PER_ALLOWANCE / 30  # the SII runs from 0 to 1 over 30 dB
_LEAST_MEASURED_SHARE = 0.6  # With less of the speech, only the pairs that lost least would show a band.
_SII_NEEDS_HZ = 2500
_GIVEN_UP_TO_HZ = 8000
BEYOND, IN_THE_NOISE = "beyond the bandwidth", "in the noise floor"


@dataclass(frozen=True)
class MeanCurve:
    db: Floats  # replicated (1 + groups, cells), without the level; NaN where not measured
    level_db: Floats  # replicated
    gaps: list[str]  # for each band, why it is missing if it is
    weights: Floats  # (groups,): seconds of speech
    allowance: float

    @classmethod
    def given(cls, curve: Curve) -> Self:
        """A curve that is known without recordings. It has no level and no intervals."""
        beyond = np.array(BAND_HZ) > max(np.max(curve.hz), _GIVEN_UP_TO_HZ)
        db = np.where(beyond.repeat(CELLS_PER_BAND), np.nan, curve.at(CELL_HZ))
        return cls(db[None], np.array([np.nan]), [BEYOND] * len(BAND_HZ), np.zeros(0), 0.0)

    @property
    def band_db(self) -> Floats:
        return bands.to_bands(self.db)

    def reach(self, replicated: Floats, share: float = 1.0, risk: float = RISK) -> float:
        return reach(replicated, self.weights, share * self.allowance, risk)

    def figure(
        self, replicated: Floats | None, share: float = 1.0, digits: int = 2, bounds: Interval = UNBOUNDED
    ) -> tuple[float | None, Interval | None]:
        """A figure and its interval. The curve's allowance moves it by `share` for each dB."""
        if replicated is None or np.isnan(replicated[0]):
            return None, None
        reach = self.reach(replicated, share) if self.weights.any() else np.inf
        return rounded(replicated[0], digits), interval_around(replicated[0], reach, digits, bounds)

    @property
    def highest_band_hz(self) -> int:
        return BAND_HZ[np.flatnonzero(np.isfinite(self.band_db[0]))[-1]]

    @property
    def has_depth(self) -> bool:
        return bands.mean_loss(self.db, bands.DEPTH_HZ) is not None

    def sii_attenuation(self) -> Floats | None:
        """The replicated curve in the bands of the SII. It is None if too few bands were measured."""
        return bands.to_sii_bands(self.band_db) if self.highest_band_hz >= _SII_NEEDS_HZ else None


NO_CURVE = MeanCurve(
    np.full((1, CELLS), np.nan), np.array([np.nan]), ["too little speech"] * len(BAND_HZ), np.zeros(0), 0.0
)


class CurveTally:
    """A pair weighs as much as it has speech."""

    def __init__(self) -> None:
        self._means = Ratios(CELLS + 1)  # The level is the last column.
        self._seconds = np.zeros((3, CELLS))  # measured, beyond the bandwidth, and in the noise

    def add(self, groups: Groups, curve: PairCurve) -> None:
        values = np.column_stack([curve.db, curve.level_db])
        weights = np.isfinite(values) * curve.seconds / len(values)
        self._means.add(groups, np.nan_to_num(values) * weights, weights)
        measured, cut_off = np.isfinite(curve.db[0]), np.arange(CELLS) >= curve.bandwidth
        self._seconds += curve.seconds * np.array([measured, cut_off, ~measured & ~cut_off])

    def mean(self, allowance: float) -> MeanCurve | None:
        weights, replicated = self._means.weights[:, -1], self._means.replicated()
        measured_seconds, cut_off_seconds, noisy_seconds = self._seconds
        measured = measured_seconds > _LEAST_MEASURED_SHARE * weights.sum()
        beyond = ~measured & (cut_off_seconds > noisy_seconds)
        beyond_bands = np.asarray(beyond.reshape(-1, CELLS_PER_BAND).any(axis=1))
        db = np.where(measured & ~beyond_bands.repeat(CELLS_PER_BAND), replicated[:, :-1], np.nan)
        low_bands = bands.to_bands(db)[:, bands.LEVEL_BANDS]
        if np.isnan(low_bands[0]).all():
            return None
        # Pairs differ in which cells they show, so their mean is not quite level-free yet.
        rest = np.nanmean(low_bands, axis=1)
        gaps = np.where(beyond_bands, BEYOND, IN_THE_NOISE).tolist()
        return MeanCurve(db - rest[:, None], replicated[:, -1] + rest, gaps, weights, allowance)
