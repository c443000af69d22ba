"""The order of several masks. Two are tied unless the same speech shows one of them to lose less."""

from collections.abc import Callable, Mapping
from itertools import combinations
from math import comb

import numpy as np

from maskspeech.comparison.bands import DEPTH_HZ, MID_HZ, Floats, mean_loss
from maskspeech.comparison.curve import SII_PER_ALLOWANCE, MeanCurve
from maskspeech.comparison.jackknife import RISK, reach
from maskspeech.comparison.listener import Listener
from maskspeech.comparison.result import Rank
from maskspeech.comparison.sii import sii

Curves = Mapping[str, MeanCurve | None]
_Difference = Callable[[str, str], Floats | None]  # replicated: the first one's loss minus the second's


def rank_by_depth(curves: Curves) -> dict[str, Rank]:
    """On the cells that both masks show, and from 2 to 3.5 kHz where they show too few above that."""
    known = {name: curve.db for name, curve in curves.items() if curve}

    def difference(first: str, second: str) -> Floats | None:
        losses = (mean_loss(known[first] - known[second], span) for span in (DEPTH_HZ, MID_HZ))
        return next((loss for loss in losses if loss is not None), None)

    return _ranks(curves, difference, 1.0)


def rank_by_sii(curves: Curves, listener: Listener) -> dict[str, Rank]:
    """By the SII in noise."""
    speech = {
        name: levels for name, curve in curves.items() if curve and (levels := curve.speech()) is not None
    }
    scores = {name: sii(levels, listener.noise, listener.thresholds) for name, levels in speech.items()}

    def difference(first: str, second: str) -> Floats | None:
        return scores[second] - scores[first] if first in scores and second in scores else None

    return _ranks(curves, difference, SII_PER_ALLOWANCE)


def _ranks(curves: Curves, difference: _Difference, share_of_allowance: float) -> dict[str, Rank]:
    risk = RISK / max(1, comb(len(curves), 2))  # so that the whole order has the usual risk (Bonferroni)
    beats = set()
    for (first, one), (second, other) in combinations(curves.items(), 2):
        if one and other and (replicated := difference(first, second)) is not None:
            allowance = share_of_allowance * float(np.hypot(one.allowance, other.allowance))
            half = max(reach(replicated, curve.weights, allowance, risk) for curve in (one, other))
            if abs(replicated[0]) > half:
                beats.add((first, second) if replicated[0] < 0 else (second, first))
    return {
        name: Rank(
            best=1 + sum((other, name) in beats for other in curves),
            worst=len(curves) - sum((name, other) in beats for other in curves),
            tied_with=[
                other for other in curves if other != name and not {(name, other), (other, name)} & beats
            ],
        )
        for name in curves
    }
