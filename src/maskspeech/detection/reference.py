"""A clear reference of the same speaker and microphone."""

import math
from dataclasses import dataclass

from maskspeech.detection.bandwidth import FULL_HZ
from maskspeech.detection.evidence import Heard
from maskspeech.errors import AudioError, UsageError
from maskspeech.model.scorer import Evidence, has_speech

SHORT_REFERENCE_SECONDS = 3.0


@dataclass(frozen=True)
class Reference:
    sums: Evidence
    bandwidth_hz: int
    span: tuple[int, int] | None = None  # its seconds, if it lies in the recording itself
    notes: tuple[str, ...] = ()

    @property
    def usable(self) -> bool:
        return self.bandwidth_hz >= FULL_HZ

    def warnings(self, recording_bandwidth_hz: int) -> list[str]:
        warnings = list(self.notes)
        if self.sums[0] < SHORT_REFERENCE_SECONDS:
            warnings.append(
                f"the reference is too short, with {self.sums[0]:.1f} s of speech; give it about 10 s"
            )
        if self.bandwidth_hz != recording_bandwidth_hz:
            reach = "the full band" if self.usable else f"only about {self.bandwidth_hz / 1000:g} kHz"
            ending = "" if self.usable else ", so it was not used"
            warnings.append(
                f"the reference has another bandwidth than the recording: it reaches {reach}{ending}"
            )
        return warnings


def from_recording(heard: Heard, name: str) -> Reference:
    if not has_speech(heard.total()):
        raise AudioError(f"{name} has no speech, so it cannot be the reference")
    notes = tuple(f"in the reference, {warning}" for warning in heard.warnings)
    return Reference(heard.total(), heard.bandwidth_hz(), notes=notes)


def check_span(span: tuple[float, float]) -> None:
    if not (len(span) == 2 and 0 <= span[0] < span[1] < math.inf):
        raise UsageError(
            f"a reference span needs a start of 0 or more and a later end, in seconds, not {span}"
        )


def from_span(heard: Heard, name: str, span: tuple[float, float]) -> Reference:
    """Evidence comes by the second, so the span is rounded to whole seconds."""
    seconds = len(heard.evidence)
    start = math.floor(span[0] + 0.5)
    end = min(seconds, max(start + 1, math.floor(span[1] + 0.5)))
    problem = None
    if start >= seconds:
        problem = "lies beyond the end"
    elif start == 0 and end >= round(heard.duration):
        problem = "leaves nothing to judge"
    elif not has_speech(heard.total(start, end)):
        problem = "has no speech"
    if problem:
        raise AudioError(
            f"{name} ({heard.duration:.1f} s): the reference span {span[0]:g}:{span[1]:g} {problem}"
        )
    return Reference(heard.total(start, end), heard.bandwidth_hz(start, end), (start, end))
