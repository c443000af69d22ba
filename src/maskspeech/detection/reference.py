"""A clear reference of the same speaker and microphone."""

import math
from dataclasses import dataclass

import numpy as np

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


GivenReference = Reference | tuple[float, float] | None  # a span waits for the recording that it lies in


def resolved(given: GivenReference, heard: Heard, name: str) -> Reference | None:
    return given if given is None or isinstance(given, Reference) else _from_span(heard, name, given)


def span_seconds(span: tuple[float, float]) -> tuple[int, int]:
    """Evidence comes by the second, so a span is rounded to whole seconds."""
    start = math.floor(span[0] + 0.5)
    return start, max(start + 1, math.floor(span[1] + 0.5))


def parse_span(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        start, end = (float(part) for part in text.replace(",", ".").split(":"))
    except ValueError:
        raise UsageError(f"a reference span is START:END in seconds, such as 0:10, not {text!r}") from None
    return start, end


def check_span(span: tuple[float, float]) -> None:
    if not (
        np.shape(span) == (2,) and np.asarray(span).dtype.kind in "iuf" and 0 <= span[0] < span[1] < math.inf
    ):
        raise UsageError(
            f"a reference span needs a start of 0 or more and a later end, in seconds, not {span}"
        )


def _from_span(heard: Heard, name: str, span: tuple[float, float]) -> Reference:
    start, end = span_seconds(span)
    described = f"{name} ({heard.duration:.1f} s): the reference span {span[0]:g}:{span[1]:g}"
    if start >= len(heard.rows):
        raise AudioError(f"{described} lies beyond the end")
    if start == 0 and end >= round(heard.duration):
        raise AudioError(f"{described} leaves nothing to judge")
    return of_seconds(heard, name, start, min(end, len(heard.rows)))


def of_seconds(heard: Heard, name: str, start: int, end: int) -> Reference:
    if not has_speech(heard.total(start, end)):
        raise AudioError(f"{name} has no speech from {start} to {end} s, so that cannot be the reference")
    return Reference(heard.total(start, end), heard.bandwidth_hz(start, end), (start, end))
