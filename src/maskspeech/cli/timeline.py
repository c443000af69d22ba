"""A timeline for the terminal."""

import logging
import sys
from bisect import bisect_right
from collections.abc import Sequence

import typer

from maskspeech.detection.result import Result, Segment, Update
from maskspeech.model.file import Model
from maskspeech.storage import printable

BAR_WIDTH = 60
METER_WIDTH = 30
# Label → its block, the same for a terminal without Unicode, and its colour.
_LOOKS = {
    "mask": ("█", "#", "red"),
    "clear": ("░", "-", "blue"),
    "uncertain": ("?", "?", "yellow"),
    "no-speech": ("·", ".", None),
}

_log = logging.getLogger(__name__)


def render(result: Result) -> str:
    verdict = result.label + ("" if result.p_mask is None else f", p_mask {result.p_mask:.2f}")
    title = typer.style(f"{printable(result.file or 'audio')}: {verdict}", bold=True)
    lines = [f"{title} ({result.speech_seconds:.1f} s of speech in {result.duration:.1f} s)"]
    if len(result.segments) > 1:
        lines.append(f"  {bar(result.segments)}")
        for segment in result.segments:
            p_mask = "" if segment.p_mask is None else f"{segment.p_mask:.2f}"
            times = f"{_clock(segment.start):>9} to {_clock(segment.end):>9}"
            lines.append(f"  {times}  {_block(segment.label)} {segment.label:<9}  {p_mask}".rstrip())
    return "\n".join(lines) + "\n"


def print_meter(update: Update) -> None:
    """On a terminal, each update takes the place of the last."""
    if update.label == "reference":
        shown = "hearing the reference: keep speaking, with no mask"
    elif update.p_mask is None:
        shown = "no speech"
    else:
        filled = round(update.p_mask * METER_WIDTH)
        scale = _block(update.label) * filled + " " * (METER_WIDTH - filled)
        shown = f"clear [{scale}] mask  {update.p_mask:.2f} {update.label}"
    line = f"{_clock(update.time):>9}  {shown}"
    live = sys.stdout.isatty()
    typer.echo(f"\r{line}\x1b[K" if live else line, nl=not live)


def note_limits(model: Model) -> None:
    if model.manifest.get("simulated"):
        _log.info("This model learnt from simulated masks, and is not validated on real ones.")


def bar(segments: Sequence[Segment]) -> str:
    starts = [segment.start for segment in segments]
    middles = ((cell + 0.5) / BAR_WIDTH * segments[-1].end for cell in range(BAR_WIDTH))
    return "".join(_block(segments[bisect_right(starts, middle) - 1].label) for middle in middles)


def _block(label: str) -> str:
    block, plain, colour = _LOOKS[label]
    return typer.style(block if (sys.stdout.encoding or "").lower() == "utf-8" else plain, fg=colour)


def _clock(seconds: float) -> str:
    """
    >>> _clock(59.97), _clock(3725.5)
    ('1:00.0', '1:02:05.5')
    """
    minutes, tenths = divmod(round(seconds * 10), 600)
    whole = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{whole}:{tenths / 10:04.1f}"
