"""What detection returns."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

SegmentLabel = Literal["mask", "clear", "uncertain", "no-speech"]


@dataclass(frozen=True)
class Segment:
    """A stretch of a recording, in seconds. `p_mask` is None only for `no-speech`."""

    start: float
    end: float
    label: SegmentLabel
    p_mask: float | None


@dataclass(frozen=True)
class Update:
    """A stream's provisional verdict at `time` seconds, on the last few of them.

    While a reference span is being heard, the label is `reference` and `p_mask` is None.
    """

    time: float
    label: SegmentLabel | Literal["reference"]
    p_mask: float | None


@dataclass(frozen=True)
class Result:
    """The verdict on a recording. Its segments cover it without gaps; `file` is None for an array."""

    file: str | None
    label: SegmentLabel | Literal["mixed"]
    p_mask: float | None
    duration: float
    speech_seconds: float
    warnings: list[str]
    segments: list[Segment]

    def to_dict(self) -> dict[str, Any]:
        """What `detect --format json` prints."""
        return asdict(self)
