"""A timeline for the terminal."""

import logging
import math
import sys
import textwrap
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import typer
from rich.cells import cell_len

from maskspeech.detection.explanation import explain
from maskspeech.model.task import MASK_CLASSES
from maskspeech.support.tables.text import printable
from maskspeech.timelines.result import Result, Segment, Speaker, Update

BAR_WIDTH = 60
METER_WIDTH = 30
TEXT_WIDTH = 100
# Label → its block, the same for a terminal without Unicode, and its colour.
_LOOKS = {
    "mask": ("█", "#", "red"),
    "clear": ("░", "-", "blue"),
    "uncertain": ("?", "?", "yellow"),
    "no-speech": ("·", ".", None),
}
_BASES = {
    "reference": "against the reference",
    "own-speech": "against own speech",
    "same-microphone": "against the others",
    "blind": "blind",
}

Classes = tuple[str, str]

_log = logging.getLogger(__name__)


def render(result: Result, classes: Classes = MASK_CLASSES) -> str:
    title = typer.style(f"{printable(result.file or 'audio')}: {_verdict(result, classes)}", bold=True)
    lines = [f"{title} ({result.speech_seconds:.1f} s of speech in {result.duration:.1f} s)"]
    names = _padded_names(result.speakers) if len(result.speakers) > 1 else {}
    for speaker in result.speakers if names else ():
        facts = ", ".join(filter(None, (f"{speaker.speech_seconds:.1f} s of speech", _basis(speaker))))
        lines.append(
            f"  {names[speaker.name]}  {typer.style(_verdict(speaker, classes), bold=True)} ({facts})"
        )
    if names:
        lanes = [f"  {shown}  {_lane(result.segments, name, classes)}" for name, shown in names.items()]
        lines += ["", *lanes, ""]
    elif len(result.segments) > 1:
        lines.append(f"  {_bar(result.segments, classes)}")
    if len(result.segments) > 1 or any(segment.reason for segment in result.segments):
        # A speaker's reason is given once, at the first segment that has it.
        first = {(each.speaker, each.reason): each for each in reversed(result.segments)}.values()
        lines += [_segment_line(each, each in first, names, classes) for each in result.segments]
    for sentence in explain(result, classes).split("\n"):
        lines += textwrap.wrap(printable(sentence), TEXT_WIDTH, initial_indent="  ", subsequent_indent="  ")
    return "\n".join(lines) + "\n"


def _verdict(judged: Result | Speaker, classes: Classes) -> str:
    probability = "" if judged.p_mask is None else f", p_{classes[1]} {judged.p_mask:.2f}"
    return printable(judged.label + probability)


def _basis(judged: Segment | Speaker | Update) -> str:
    return _BASES.get(judged.basis, judged.basis) if judged.basis else ""


def _padded_names(speakers: Sequence[Speaker]) -> dict[str, str]:
    """Pads the names to one width on the screen, where a letter of some scripts takes two cells."""
    shown = {speaker.name: printable(speaker.name) for speaker in speakers}
    width = max(map(cell_len, shown.values()))
    return {name: text + " " * (width - cell_len(text)) for name, text in shown.items()}


def _segment_line(segment: Segment, with_reason: bool, names: dict[str, str], classes: Classes) -> str:
    cells = (
        span(segment.start, segment.end),
        f"{_block(segment.label, classes)} {printable(segment.label):<9}",
        "" if segment.p_mask is None else f"{segment.p_mask:.2f}",
        names.get(segment.speaker or ""),
        ": ".join(filter(None, (_basis(segment), segment.reason if with_reason else None))),
    )
    return f"  {'  '.join(filter(None, cells))}".rstrip()


def _lane(segments: Sequence[Segment], speaker: str, classes: Classes) -> str:
    """Each cell in which `speaker` speaks at all shows the label that most of their speech in it has."""
    cell_seconds = segments[-1].end / BAR_WIDTH
    cells: list[dict[str, float]] = [defaultdict(float) for _ in range(BAR_WIDTH)]
    for segment in segments:
        if segment.speaker == speaker:
            start, end = round(segment.start / cell_seconds, 6), round(segment.end / cell_seconds, 6)
            for at in range(int(start), math.ceil(end)):
                cells[at][segment.label] += min(end, at + 1) - max(start, at)
    return "".join(_block(max(cell, key=cell.__getitem__, default="no-speech"), classes) for cell in cells)


def print_meter(update: Update, classes: Classes = MASK_CLASSES) -> None:
    """On a terminal, each update takes the place of the last."""
    if update.label == "reference":
        shown = "hearing the reference: keep speaking" + ", with no mask" * (classes == MASK_CLASSES)
    elif update.p_mask is None:
        shown = "no speech"
    else:
        filled = round(update.p_mask * METER_WIDTH)
        scale = _block(update.label, classes) * filled + " " * (METER_WIDTH - filled)
        negative, positive, label = map(printable, (*classes, update.label))
        shown = f"{negative} [{scale}] {positive}  {update.p_mask:.2f} {label:<9}"
        shown += f"  {update.speaker}, {_basis(update)}"
    line = f"{clock(update.time):>9}  {shown}"
    live = sys.stdout.isatty()
    typer.echo(f"\r{line}\x1b[K" if live else line, nl=not live)


def note_limits(manifest: Mapping[str, Any]) -> None:
    if manifest.get("simulated"):
        _log.info("This model learnt from simulated masks, and is not validated on real ones.")


def _bar(segments: Sequence[Segment], classes: Classes) -> str:
    starts = [segment.start for segment in segments]
    middles = ((cell + 0.5) / BAR_WIDTH * segments[-1].end for cell in range(BAR_WIDTH))
    return "".join(_block(segments[bisect_right(starts, middle) - 1].label, classes) for middle in middles)


def _block(label: str, classes: Classes) -> str:
    block, plain, colour = _LOOKS[MASK_CLASSES[classes.index(label)] if label in classes else label]
    return typer.style(block if (sys.stdout.encoding or "").lower() == "utf-8" else plain, fg=colour)


def span(start: float, end: float) -> str:
    return f"{clock(start):>9} to {clock(end):>9}"


def clock(seconds: float) -> str:
    """
    >>> clock(59.97), clock(3725.5)
    ('1:00.0', '1:02:05.5')
    """
    minutes, tenths = divmod(round(seconds * 10), 600)
    whole = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{whole}:{tenths / 10:04.1f}"
