"""Which parts of a timeline are restored, and which show how each speaker sounds without a mask."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from maskspeech.detection.reference import Span
from maskspeech.timelines.result import Segment


@dataclass
class SpeakerStretches:
    masked: list[Span] = field(default_factory=list)
    clear: list[Span] = field(default_factory=list)
    doubtful_seconds: float = 0.0
    has_reference: bool = False


def spans_by_speaker(
    segments: Sequence[Segment], whole: bool, given_clear: Sequence[Span]
) -> dict[str, SpeakerStretches]:
    """With `whole`, all speech is masked but for the spans that the user gave as clear."""
    speakers: dict[str, SpeakerStretches] = defaultdict(SpeakerStretches)
    for segment in segments:
        if segment.speaker is None:
            continue
        own = speakers[segment.speaker]
        own.has_reference |= segment.basis == "reference"
        cuts = {time for span in given_clear for time in span if segment.start < time < segment.end}
        for start, end in pairwise([segment.start, *sorted(cuts), segment.end]):
            if any(first <= start < last for first, last in given_clear):
                _extend(own.clear, (start, end))
            elif whole or segment.label == "mask":
                _extend(own.masked, (start, end))
            elif segment.label == "uncertain":
                own.doubtful_seconds += end - start
            else:
                _extend(own.clear, (start, end))
    return dict(speakers)


def all_masked(speakers: Iterable[SpeakerStretches]) -> list[Span]:
    joined: list[Span] = []
    for span in sorted(span for speaker in speakers for span in speaker.masked):
        _extend(joined, span)
    return joined


def _extend(spans: list[Span], span: Span) -> None:
    spans.append((spans.pop()[0], span[1]) if spans and spans[-1][1] >= span[0] else span)
