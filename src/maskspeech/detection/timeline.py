"""From a recording's evidence to its segments and its verdict."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from maskspeech.detection.bandwidth import FULL_HZ, narrowness
from maskspeech.detection.decision import THINNEST_SPEECH_SECONDS, Decision
from maskspeech.detection.evidence import Heard
from maskspeech.detection.reference import Reference
from maskspeech.detection.result import Result, Segment, SegmentLabel
from maskspeech.detection.smoother import cut, switches
from maskspeech.model.calibration import logit
from maskspeech.model.scorer import Evidence, Probabilities, Scorer, has_speech

_ROWS_AT_ONCE = 2048
_DIGITS = 4
_OWN_REFERENCE_WEIGHT = 1.5
_SECONDS_TO_SHOW_BANDWIDTH = 10  # a stretch with less speech also goes by the whole recording


@dataclass(frozen=True)
class _Stretch:
    start: int
    end: int
    label: SegmentLabel
    p_mask: float | None
    speech_seconds: float
    bandwidth_hz: int = FULL_HZ


def _alike(one: _Stretch, other: _Stretch) -> bool:
    return one.label == other.label and (one.bandwidth_hz < FULL_HZ) == (other.bandwidth_hz < FULL_HZ)


@dataclass(frozen=True)
class Timeline:
    scorer: Scorer
    heard: Heard
    decision: Decision
    reference: Reference | None = None

    def result(self, file: str | None) -> Result:
        seconds = len(self.heard.evidence)
        span = self.reference.span if self.reference else None
        parts = [(0, span[0]), (span[1], seconds)] if span else [(0, seconds)]
        judged = [stretch for start, end in parts if start < end for stretch in self._stretches(start, end)]
        stretches = sorted(judged + ([self._given_clear(*span)] if span else []), key=lambda s: s.start)
        spoken = [stretch for stretch in judged if stretch.p_mask is not None]
        label, p_mask = self._overall(spoken)
        duration = max(round(self.heard.duration, _DIGITS), 10**-_DIGITS)
        return Result(
            file=file,
            label="mixed" if {"mask", "clear"} <= {stretch.label for stretch in stretches} else label,
            p_mask=p_mask,
            duration=duration,
            speech_seconds=round(float(self.heard.total()[0]), 2),
            warnings=self._warnings(spoken),
            segments=[
                Segment(float(s.start), min(float(s.end), duration), s.label, s.p_mask) for s in stretches
            ],
        )

    def verdict(self) -> tuple[SegmentLabel, float | None]:
        """On all that was heard as one stretch."""
        stretch = self._judge(0, len(self.heard.rows))
        return stretch.label, stretch.p_mask

    def _stretches(self, first: int, last: int) -> list[_Stretch]:
        rows = self.heard.evidence[first:last]
        log_odds = self._log_odds(rows, self._reference_sums)
        if self._reference_sums is None and self.scorer.uses_reference and has_speech(rows).any():
            # With no reference the recording serves as its own. That shows where it changes, but not
            # which side is the masked one, nor whether it is another speaker, so verdicts stay blind.
            duller = self._log_odds(rows, self.heard.total(first, last))
            log_odds += _OWN_REFERENCE_WEIGHT * (duller - np.average(duller, weights=rows[:, 0]))
        # A telephone call within a recording must not pass for a mask, so it is cut out first.
        narrow = narrowness(self.heard.rows[first:last])
        edges = [0, *switches(np.column_stack([0 * narrow, narrow])), len(rows)]
        cuts = [
            (low + start, low + end)
            for low, high in pairwise(edges)
            for start, end in cut(log_odds[low:high], has_speech(rows[low:high]))
        ]
        stretches: list[_Stretch] = []
        for start, end in cuts:
            stretch = self._judge(first + start, first + end)
            while stretches and _alike(stretches[-1], stretch):
                stretch = self._judge(stretches.pop().start, stretch.end)
            stretches.append(stretch)
        return stretches

    def _judge(self, start: int, end: int) -> _Stretch:
        if not has_speech(self.heard.evidence[start:end]).any():
            return _Stretch(start, end, "no-speech", None, 0.0)
        sums = self.heard.total(start, end)
        p_mask = round(
            self.decision.posterior(self._probability(sums[None], self._reference_sums)[0]), _DIGITS
        )
        bandwidth = self.heard.bandwidth_hz(start, end)
        if sums[0] < _SECONDS_TO_SHOW_BANDWIDTH:
            bandwidth = min(bandwidth, self._bandwidth_hz)
        label = self._label(p_mask, sums[0]) if bandwidth >= FULL_HZ else "uncertain"
        return _Stretch(start, end, label, p_mask, float(sums[0]), bandwidth)

    def _given_clear(self, start: int, end: int) -> _Stretch:
        """The reference span is clear because the user says so."""
        return _Stretch(
            start, end, "clear" if self.reference and self.reference.usable else "uncertain", 0.0, 0.0
        )

    @cached_property
    def _bandwidth_hz(self) -> int:
        return self.heard.bandwidth_hz()

    @property
    def _reference_sums(self) -> Evidence | None:
        return self.reference.sums if self.reference and self.reference.usable else None

    def _probability(self, sums: Evidence, reference_sums: Evidence | None) -> Probabilities:
        if reference_sums is None:
            return self.scorer.probability(sums)
        return self.scorer.probability(sums, np.broadcast_to(reference_sums, sums.shape))

    def _log_odds(self, rows: Evidence, reference_sums: Evidence | None) -> Evidence:
        blocks = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        return logit(np.concatenate([self._probability(block, reference_sums) for block in blocks]))

    def _label(self, p_mask: float, speech_seconds: float) -> SegmentLabel:
        return self.decision.label(p_mask, speech_seconds, self.scorer.uncertain)

    def _overall(self, spoken: list[_Stretch]) -> tuple[SegmentLabel, float | None]:
        if not spoken:
            return "no-speech", None
        seconds = np.array([stretch.speech_seconds for stretch in spoken])
        p_mask = round(float(np.average([s.p_mask or 0.0 for s in spoken], weights=seconds)), _DIGITS)
        full_band = seconds[[stretch.bandwidth_hz >= FULL_HZ for stretch in spoken]].sum()
        return self._label(p_mask, full_band) if full_band > seconds.sum() / 2 else "uncertain", p_mask

    def _warnings(self, spoken: list[_Stretch]) -> list[str]:
        warnings = list(self.heard.warnings)
        if narrow := [stretch for stretch in spoken if stretch.bandwidth_hz < FULL_HZ]:
            where = "the speech" if len(narrow) == len(spoken) else f"the speech from {narrow[0].start} s"
            warnings.append(
                f"{where} shows nothing above about {narrow[0].bandwidth_hz / 1000:g} kHz, as in telephone-"
                "band audio or in loud noise; the cue lies from 4 to 7 kHz, so the verdict is uncertain"
            )
        if self.heard.duration < THINNEST_SPEECH_SECONDS:
            warnings.append("the recording is too short to judge; give it a few seconds of speech")
        return warnings + (self.reference.warnings(self._bandwidth_hz) if self.reference else [])
