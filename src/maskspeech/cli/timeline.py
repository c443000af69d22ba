"""A timeline for the terminal."""

import sys
from bisect import bisect_right
from collections.abc import Sequence

import typer

from maskspeech.detection.result import Result, Segment
from maskspeech.storage import printable

BAR_WIDTH = 60
# Label → its block, the same for a terminal without Unicode, and its colour.
_LOOKS = {
    "mask": ("█", "#", "red"),
    "clear": ("░", "-", "blue"),
    "uncertain": ("?", "?", "yellow"),
    "no-speech": ("·", ".", None),
}


def render(result: Result) -> str:
    verdict = result.label + ("" if result.p_mask is None else f", p_mask {result.p_mask:.2f}")
    title = typer.style(f"{printable(result.file or 'audio')}: {verdict}", bold=True)
    lines = [f"{title} ({result.speech_seconds:.1f} s of speech in {result.duration:.1f} s)"]
    if len(result.segments) > 1:
        lines.append(f"  {bar(result.segments)}")
        for segment in result.segments:
            p_mask = "" if segment.p_mask is None else f"{segment.p_mask:.2f}"
            times = f"{_clock(segment.start):>9} to {_clock(segment.end):>9}"
            lines.append(f"  {times}  {_block(segment)} {segment.label:<9}  {p_mask}".rstrip())
    return "\n".join(lines) + "\n"


def bar(segments: Sequence[Segment]) -> str:
    starts = [segment.start for segment in segments]
    middles = ((cell + 0.5) / BAR_WIDTH * segments[-1].end for cell in range(BAR_WIDTH))
    return "".join(_block(segments[bisect_right(starts, middle) - 1]) for middle in middles)


def _block(segment: Segment) -> str:
    block, plain, colour = _LOOKS[segment.label]
    return typer.style(block if (sys.stdout.encoding or "").lower() == "utf-8" else plain, fg=colour)


def _clock(seconds: float) -> str:
    """
    >>> _clock(59.97), _clock(3725.5)
    ('1:00.0', '1:02:05.5')
    """
    minutes, tenths = divmod(round(seconds * 10), 600)
    whole = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{whole}:{tenths / 10:04.1f}"
