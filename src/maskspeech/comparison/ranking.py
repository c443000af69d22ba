"""The order of several masks. Two are tied unless the same speech shows one of them to lose less.

A mask that could not be measured gets no rank.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np

from maskspeech.comparison.hearing.listener import Listener
from maskspeech.comparison.jackknife import RISK, reach
from maskspeech.comparison.result import WRONG_PAIRS, Comparison, Rank, rounded
from maskspeech.comparison.spectrum.bands import DEPTH_HZ, MID_HZ, Floats, mean_loss, to_sii_bands
from maskspeech.comparison.spectrum.curve import SII_PER_ALLOWANCE, MeanCurve

LIP_READING = (
    "The ranking counts sound only and leaves out lip-reading. For a listener who reads lips, a transparent "
    "mask can be the best choice even if it ranks last here."
)

_Difference = Callable[[MeanCurve, MeanCurve], Floats | None]  # the first mask's loss minus the second's


def ranked(
    results: Mapping[str, Comparison], curves: Mapping[str, MeanCurve | None], listener: Listener
) -> list[Comparison]:
    """Gives the results with their ranks, the best mask first."""
    usable = [name for name, result in results.items() if result.verdict not in WRONG_PAIRS]
    of_masks = {name: curve for name in usable if (curve := curves[name])}
    losses = {name: loss[0] for name, curve in of_masks.items() if (loss := _loss(curve.db)) is not None}
    by_depth = _ranks(
        {name: of_masks[name] for name in losses}, lambda one, other: _loss(one.db - other.db), 1.0
    )
    by_sii = _rank_by_sii(of_masks, listener)
    by_aided_sii = _rank_by_sii(of_masks, listener.aided()) if listener.owns_aids else {}
    order = sorted(losses, key=lambda name: (by_depth[name].best, rounded(losses[name])))
    placed = [results[name] for name in order]
    return [
        replace(
            results[name],
            rank_by_depth=by_depth.get(name),
            rank_by_sii=by_sii.get(name),
            rank_by_aided_sii=by_aided_sii.get(name),
            ranking_note=LIP_READING,
            warnings=[*results[name].warnings, *_warnings(results[name], placed)],
        )
        for name in dict.fromkeys([*order, *results])
    ]


def _rank_by_sii(curves: Mapping[str, MeanCurve], listener: Listener) -> dict[str, Rank]:
    """Ranks by the SII in noise. Only bands measured for both masks count, or a gap would flatter one."""
    known = {name: curve for name, curve in curves.items() if curve.sii_attenuation() is not None}

    def difference(one: MeanCurve, other: MeanCurve) -> Floats | None:
        shared = np.isfinite(one.band_db + other.band_db).all(axis=0)
        if not shared.any():
            return None
        first, second = (
            listener.sii_in_noise(to_sii_bands(np.where(shared, curve.band_db, np.nan)))
            for curve in (one, other)
        )
        return second - first

    return _ranks(known, difference, SII_PER_ALLOWANCE)


def _loss(db: Floats) -> Floats | None:
    """Two masks are compared where both were measured: from 4 to 7 kHz, or else from 2 to 3.5 kHz."""
    losses = (mean_loss(db, span) for span in (DEPTH_HZ, MID_HZ))
    return next((loss for loss in losses if loss is not None), None)


def _ranks(
    curves: Mapping[str, MeanCurve], difference: _Difference, share_of_allowance: float
) -> dict[str, Rank]:
    risk = RISK / max(1, comb(len(curves), 2))  # so that the whole order has the usual risk (Bonferroni)
    beats = set()
    for (first, one), (second, other) in combinations(curves.items(), 2):
        if (replicated := difference(one, other)) is not None:
            allowance = share_of_allowance * float(np.hypot(one.allowance, other.allowance))
            half = max(reach(replicated, curve.weights, allowance, risk) for curve in (one, other))
            if abs(replicated[0]) > max(half, 1e-9):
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


def _warnings(result: Comparison, placed: list[Comparison]) -> Iterator[str]:
    """Says where one of several masks was not measured as well as the others."""
    if result not in placed:
        if result.verdict not in WRONG_PAIRS:  # A wrong pair has its own warning.
            yield f"it has no place in the ranking: {result.not_available['depth_db']}"
        return
    if result.kind not in ("replay", "curve") and any(other.kind == "replay" for other in placed):
        yield (
            "it is not one playback recorded twice, unlike another mask, so its place also reflects "
            "how the voice or the text differs"
        )
    if result.depth_db is None and any(other.depth_db is not None for other in placed):
        highest = max(int(hz) for hz, db in result.attenuation_db.items() if db is not None)
        yield (
            f"it was measured only up to {highest} Hz, so its place rests on the bands below, "
            "and its SII may be too high"
        )
