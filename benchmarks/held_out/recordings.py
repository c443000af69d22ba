"""What a model says of whole recordings with default options, and the figures that follow."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from maskspeech.detection.options import Options
from maskspeech.detection.recordings import prepare
from maskspeech.detection.verdicts import judge
from maskspeech.support.errors import AudioError

from . import scenes
from .figures import leans_to_mask, pooled, uar_of
from .takes import REFERENCE_SECONDS


@dataclass(frozen=True)
class Judged:
    """One scene. The arrays are for the first speaker's seconds, less those of a reference."""

    kind: str
    name: str
    referenced: bool
    masked: np.ndarray
    leans_to_mask: np.ndarray  # p_mask is 0.5 or more; no speech found counts as wrong
    labelled_mask: np.ndarray
    labelled_clear: np.ndarray
    any_mask_segment: bool
    right_speaker: tuple  # seconds, of seconds


def at_each_second(result):
    segments = result.segments
    return [
        segments[at]
        for at in np.searchsorted([s.end for s in segments], np.arange(int(result.duration)) + 0.5)
    ]


def rightly_attributed(truth, found):
    """Of seconds with a true speaker, how many get the right one, under the best pairing of names."""
    people, names = (sorted(set(each) - {None}) for each in (truth, found))
    counts = np.array(
        [[sum(t == p and f == n for t, f in zip(truth, found, strict=True)) for n in names] for p in people]
    )
    return int(counts[linear_sum_assignment(counts, maximize=True)].sum()) if counts.size else 0


def judged(model, scene, evidence):
    for referenced in (False, True)[: 1 if scene.kind == scenes.SHORT else 2]:
        spans = ((0, REFERENCE_SECONDS),) * referenced
        if referenced and scene.masked[:REFERENCE_SECONDS].any():
            continue
        try:
            result = judge(prepare(model, evidence, Options(reference_spans=spans), scene.name))
        except AudioError:  # a user whose reference is refused goes on without one
            result = judge(prepare(model, evidence, Options(), scene.name))
        seconds = at_each_second(result)
        own = [at for at in np.flatnonzero(scene.speaker == 0) if at >= REFERENCE_SECONDS * referenced]
        spoken = np.flatnonzero(scene.speaker >= 0)
        yield Judged(
            scene.kind,
            scene.name,
            referenced,
            scene.masked[own],
            np.array(
                [leans_to_mask(seconds[at].p_mask, scene.masked[at]) for at in own],
                bool,
            ),
            np.array([seconds[at].label == "mask" for at in own], bool),
            np.array([seconds[at].label == "clear" for at in own], bool),
            any(segment.label == "mask" for segment in result.segments),
            (
                rightly_attributed(scene.speaker[spoken].tolist(), [seconds[at].speaker for at in spoken]),
                len(spoken),
            ),
        )


def _uar(own):
    masked, leans = (
        np.concatenate([getattr(each, field) for each in own]) for field in ("masked", "leans_to_mask")
    )
    return uar_of(masked, leans, [each.name for each in own for _ in each.masked])


def _labelled(own):
    return pooled([(each.name, each.labelled_mask[each.masked].sum(), each.masked.sum()) for each in own])


def _missed(own):
    return pooled([(each.name, each.labelled_clear[each.masked].sum(), each.masked.sum()) for each in own])


def _any_mask(own):
    return pooled([(each.name, each.any_mask_segment, 1) for each in own])


def _right_speaker(own):
    return pooled([(each.name, *each.right_speaker) for each in own])


def cells(all_judged):
    """Row → figure."""
    found = {}

    def add(row, figure, kinds, referenced=False, worn=True):
        own = [
            e for e in all_judged if e.kind in kinds and (e.referenced, e.masked.any()) == (referenced, worn)
        ]
        found[row] = figure(own) if own else ""

    alone, bases = [scenes.ALONE], (("no reference", False), ("first 10 s as reference", True))
    for basis, referenced in bases:
        add(f"One speaker, mask on and off, {basis}: UAR by second", _uar, alone, referenced)
        add(f"… masked seconds labelled `mask`, {basis}", _labelled, alone, referenced)
    add("One change in about 15 s, no reference: UAR by second", _uar, [scenes.SHORT])
    add("Two people, one of whom changes, no reference: UAR for that person", _uar, scenes.INTERVIEWS)
    add("… masked seconds labelled `mask`, two people", _labelled, scenes.INTERVIEWS)
    add("… masked seconds labelled `clear`, two people", _missed, scenes.INTERVIEWS)
    for kind in scenes.INTERVIEWS:
        add(f"… UAR, {kind}", _uar, [kind])
    add("Two people: seconds given to the right speaker", _right_speaker, scenes.INTERVIEWS)
    for kind in scenes.INTERVIEWS:
        add(f"… right speaker, {kind}", _right_speaker, [kind])
    add("… one speaker, mask on and off", _right_speaker, alone)
    for basis, referenced in bases:
        for who, kinds in (("one speaker", alone), ("two people", scenes.INTERVIEWS)):
            add(f"No mask, yet a `mask` segment: {who}, {basis}", _any_mask, kinds, referenced, worn=False)
    add("… one speaker, about 15 s, no reference", _any_mask, [scenes.SHORT], worn=False)
    for kind in scenes.DECOYS:
        add(f"… {kind}, no reference", _any_mask, [kind], worn=False)
    return found
