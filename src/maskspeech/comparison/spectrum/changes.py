"""What a curve shows beyond doubt: a loss, a gain, or a shape that no mask makes."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from maskspeech.comparison.jackknife import RISK
from maskspeech.comparison.spectrum.bands import BAND_HZ, DEPTH_HZ, MID_HZ, mean_loss
from maskspeech.comparison.spectrum.curve import MeanCurve

_LEAST_EFFECT_DB = 1.0  # Moving a microphone can change the depth by this much,
_LEAST_NARROW_DB = 1.5  # and a narrow band by this much.
_DOUBTFUL_DB = 3.0
_SEARCHED_BANDS = range(BAND_HZ.index(630), BAND_HZ.index(8000) + 1)
_WIDTHS = (1, 3)  # bands: a third of an octave, and an octave
_RINGS_HZ = (400, 1600)  # A stiff mask resonates, and can add a few decibels in this range.
_HIGHEST_RING_HZ = 2500  # A transparent panel resonates higher.
_BASS_HZ, _BASS_DB, _RING_DB = 500, 3.0, 5.0
_LOWEST_HZ_OF_A_PERSON = 250  # the bands below follow the voice's pitch, which differs between takes
_TREBLE_GAIN_DB, _DEEPEST_MASK_DB = 2.0, 25.0


@dataclass(frozen=True)
class Change:
    """The mean loss over a range of frequencies. A gain is negative."""

    tones: str
    hz: float  # the middle of the range
    db: float
    reach: float  # half of its 95 % interval
    proven: float  # how far it lies from 0 beyond doubt, given how many ranges were searched; else 0


class Changes:
    """`main` is from 4 to 7 kHz, or from 2 to 3.5 kHz if that is the highest range measured."""

    def __init__(self, curve: MeanCurve) -> None:
        self._curve, self.main, searched = curve, _main(curve), _searched(curve)
        self._proven = [each for each in (self.main, *searched) if each and each.proven]
        # These are the proven losses below the main range.
        dips = [each for each in self._proven if each.db > 0 and each.hz < DEPTH_HZ[0]]
        self.dip = max(dips, key=attrgetter("db"), default=None)
        # These losses may be real, but are not proven.
        doubts = [each for each in searched if each.db > _DOUBTFUL_DB and each.db > each.reach]
        self.doubt = max(doubts, key=attrgetter("db"), default=None)

    def found(self) -> Change | None:
        """The loss or the gain that the curve shows beyond doubt."""
        if not self._proven:
            return None
        # The treble counts double for the direction, since a mask that rings has the opposite sign below it.
        strongest = max(self._proven, key=lambda each: each.proven * (1 + (each.hz >= _RINGS_HZ[1])))
        alike = [each for each in self._proven if each.db * strongest.db > 0]
        found = self.main if self.main and self.main in alike else max(alike, key=lambda each: abs(each.db))
        return found if found.db > 0 or found.proven > _LEAST_EFFECT_DB else None

    def unlike_a_mask(self, replayed: bool) -> str | None:
        """Says why no mask makes this curve, in words that follow "since"."""
        if bass := _bass_differences(self._curve, replayed):
            hz = max(bass, key=lambda hz: bass[hz])
            return f"they differ by {bass[hz]:.0f} dB at {hz} Hz, and a mask hardly touches the bass"
        treble = [each for each in self._proven if each.hz >= _RINGS_HZ[1] and each.proven > _TREBLE_GAIN_DB]
        up = max((each for each in treble if each.db < 0), key=attrgetter("proven"), default=None)
        down = max((each for each in treble if each.db > 0), key=attrgetter("proven"), default=None)
        if up and down:
            lower = min(up, down, key=attrgetter("hz"))
            # Only a replay shows so narrow a shape surely. Between two takes it is as likely another voice.
            if not (replayed and lower.hz <= _HIGHEST_RING_HZ and abs(lower.db) <= _RING_DB):
                return (
                    f"the masked side is {-up.db:.0f} dB louder in {up.tones} but {down.db:.0f} dB quieter "
                    f"in {down.tones}, and a mask only takes away"
                )
        if (main := self.main) and main.proven > _DEEPEST_MASK_DB:
            return f"they differ by {abs(main.db):.0f} dB in {main.tones}, more than any mask takes"
        return None


def _main(curve: MeanCurve) -> Change | None:
    """The range where masks take most. It is the only one tested without Bonferroni's correction."""
    ranges = {
        "the high tones of speech (4 to 7 kHz)": DEPTH_HZ,
        "the highest tones that can be measured (2 to 3.5 kHz)": MID_HZ,
    }
    for tones, span in ranges.items():
        if (loss := mean_loss(curve.db, span)) is not None:
            db, reach = float(loss[0]), curve.reach(loss)
            proven = max(abs(db) - reach, 0) if abs(db) >= _LEAST_EFFECT_DB else 0
            return Change(tones, sum(span) / 2, db, reach, proven)
    return None


def _searched(curve: MeanCurve) -> list[Change]:
    """Every third of an octave and every octave, at a risk that is shared among them (Bonferroni)."""
    band_db, ranges = curve.band_db, {}
    for width in _WIDTHS:
        for first in _SEARCHED_BANDS[: len(_SEARCHED_BANDS) - width + 1]:
            loss = -band_db[:, first : first + width].mean(axis=1)
            if np.isfinite(loss[0]):
                ranges[BAND_HZ[first : first + width]] = loss
    changes = []
    for hz, loss in ranges.items():
        beyond = abs(loss[0]) - curve.reach(loss, risk=RISK / len(ranges))
        proven = float(beyond) if beyond > _LEAST_NARROW_DB else 0
        span = f"from {_frequency(hz[0])} to" if len(hz) > 1 else "around"
        tones = f"the tones {span} {_frequency(hz[-1])}"
        changes.append(Change(tones, hz[len(hz) // 2], float(loss[0]), curve.reach(loss), proven))
    return changes


def _bass_differences(curve: MeanCurve, replayed: bool) -> dict[int, float]:
    """The dB of each low band whose whole interval lies further from 0 than a mask can put it."""
    differences = {}
    for hz, db in zip(BAND_HZ, curve.band_db.T, strict=True):
        if hz <= _BASS_HZ and (replayed or hz >= _LOWEST_HZ_OF_A_PERSON):
            allowed = _RING_DB if db[0] > 0 and hz >= _RINGS_HZ[0] else _BASS_DB
            if abs(db[0]) - curve.reach(db) > allowed:
                differences[hz] = abs(db[0])
    return differences


def _frequency(hz: int) -> str:
    return f"{hz} Hz" if hz < 1000 else f"{hz / 1000:g} kHz"
