"""What a model says of 5-s clips. A chunk is scored by itself, so a clip is a few rows of the whole take."""

from dataclasses import dataclass

import numpy as np

from maskspeech.audio import RATE, Recording
from maskspeech.detection.case import Case, speakers_by_voice
from maskspeech.detection.evidence import extract_evidence
from maskspeech.detection.reference import of_recording
from maskspeech.detection.verdicts import judge
from maskspeech.support.errors import AudioError

from . import figures
from .conditions import NO_CHANNEL
from .takes import FAMILIES, REFERENCE_SECONDS

CLIP_SECONDS = 5
_CLIPS = 3  # from each version of a take


@dataclass(frozen=True)
class Verdict:
    name: str  # the speaker's
    rows: tuple  # of the report, to which it counts
    referenced: bool
    masked: bool
    p_mask: float | None
    label: str


def verdicts(model, speaker, take):
    """The reference is the speech that follows the clip."""
    evidence = {
        name: extract_evidence(model, Recording((samples, RATE))) for name, samples in take.versions.items()
    }
    seconds = len(evidence["clear"].rows)
    rows = (take.condition, *((take.family, speaker.folder) if take.condition == NO_CHANNEL else ()))
    for start in np.linspace(0, seconds, _CLIPS, endpoint=False).astype(int):
        both = (start + np.arange(CLIP_SECONDS + REFERENCE_SECONDS)) % seconds
        kinds = {False: None}
        if take.family and seconds >= len(both):
            kinds[True] = _reference(model, evidence["reference"].part(both[CLIP_SECONDS:]))
        for version in ("clear", "mask")[: 2 if take.family else 1]:
            clip = evidence[version].part(both[:CLIP_SECONDS])
            for referenced, reference in kinds.items():
                result = judge(Case(model, clip, speakers_by_voice(model, clip), reference=reference))
                yield Verdict(speaker.name, rows, referenced, version == "mask", result.p_mask, result.label)


def _reference(model, evidence):
    """A user whose reference is refused goes on without one."""
    try:
        return of_recording(model.task, evidence, "the reference")
    except AudioError:
        return None


def _of(verdicts, row, referenced):
    return [each for each in verdicts if row in each.rows and each.referenced == referenced]


def _labelled(verdicts, *labels):
    return figures.pooled([(each.name, each.label in labels, 1) for each in verdicts])


def headlines(verdicts):
    """Row → figure. Half the clips are masked, so the labels are right as often as they are at even odds."""
    cells = {}
    for basis, referenced in (("Blind", False), ("With a reference", True)):
        own = _of(verdicts, NO_CHANNEL, referenced)
        cells |= {
            f"{basis}: UAR": figures.uar(own),
            f"{basis}: masked clips labelled `clear`": _labelled(
                [each for each in own if each.masked], "clear"
            ),
            f"{basis}: clear clips labelled `mask`": _labelled(
                [each for each in own if not each.masked], "mask"
            ),
            f"{basis}: clear clips labelled `clear`": _labelled(
                [each for each in own if not each.masked], "clear"
            ),
            f"{basis}: clips with a label": _labelled(own, "clear", "mask"),
            **{
                f"{basis}: `{label}` is right": figures.pooled(
                    [(each.name, each.masked == (label == "mask"), 1) for each in own if each.label == label]
                )
                for label in ("clear", "mask")
            },
            f"{basis}: expected calibration error": figures.calibration_error(own),
        }
    worn = {row for each in verdicts if each.masked for row in each.rows}
    for decoy in sorted({row for each in verdicts for row in each.rows} - worn):
        cells[f"Blind, labelled `mask`: {decoy}"] = _labelled(_of(verdicts, decoy, False), "mask")
    return cells


def by_condition(verdicts):
    rows = {row for each in verdicts if each.masked for row in each.rows} - {NO_CHANNEL}
    conditions = {each.rows[0] for each in verdicts}
    return {
        row: " / ".join(
            figures.uar(_of(verdicts, row, referenced), False) or "–" for referenced in (False, True)
        )
        for row in sorted(rows, key=lambda row: (row not in conditions, row not in FAMILIES, row))
    }
