"""A recording's spectrogram, with a lane for each speaker and the probability of a mask under it."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.patches import Patch
from numpy.lib.stride_tricks import sliding_window_view

from maskspeech.audio import RATE, Recording, Samples, chunk_batches
from maskspeech.model.task import MASK_CLASSES
from maskspeech.support.storage import whole_file
from maskspeech.support.tables.text import printable
from maskspeech.timelines.result import Result

_COLOURS = ("#d55e00", "#0072b2", "#999999", "#f0f0f0")  # mask, clear, uncertain, no-speech
_FRAME, _HOP = 512, 160
_MOST_COLUMNS = 1600
_RANGE_DB = 75
_LANE_INCHES = 0.3
_MOST_LETTERS_IN_A_LANE_NAME = 24
# For scripts that Matplotlib's own font lacks, on Linux, macOS and Windows.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Arial Unicode MS"),
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)
_FONTS = ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in get_font_names())]


@rc_context({"font.family": _FONTS, "text.parse_math": False})  # Names and classes are the user's text.
def plot_timeline(
    result: Result,
    recording: Recording,
    threshold: float,
    path: Path,
    classes: tuple[str, str] = MASK_CLASSES,
) -> None:
    colours = dict(zip((*classes[::-1], "uncertain", "no-speech"), _COLOURS, strict=True))
    lanes = len(result.speakers) if len(result.speakers) > 1 else 0
    inches = [3.3, *[_LANE_INCHES * lanes] * bool(lanes), 1.7]
    figure = Figure(figsize=(11, sum(inches)), layout="constrained")
    above, *middle, below = figure.subplots(len(inches), sharex=True, height_ratios=inches)
    if lanes:
        _draw_lanes(middle[0], result, colours)
    db = _spectrogram_db(recording, result.duration)
    extent = (0, result.duration, 0, RATE / 2000)
    above.imshow(db.T, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=-_RANGE_DB, vmax=0)
    above.set_ylabel("Frequency (kHz)")
    above.set_title(f"{printable(Path(recording.name).name)}: {result.label}")
    for segment in result.segments:
        colour = colours[segment.label]
        below.axvspan(segment.start, segment.end, color=colour, alpha=0.25, linewidth=0)
        if segment.p_mask is not None:
            below.hlines(segment.p_mask, segment.start, segment.end, color=colour, linewidth=3)
    below.axhline(threshold, color="black", linewidth=0.7, linestyle=":")
    below.set(xlim=extent[:2], ylim=(-0.04, 1.04), xlabel="Time (s)")
    sought = "a mask" if classes == MASK_CLASSES else printable(classes[1])
    below.set_ylabel(f"Probability\nof {sought}")
    patches = [
        Patch(facecolor=(colour, 0.4), edgecolor="grey", label=label) for label, colour in colours.items()
    ]
    figure.legend(handles=patches, loc="outside lower center", ncols=len(patches), frameon=False)
    with whole_file(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=130)


def _draw_lanes(axes: Axes, result: Result, colours: dict[str, str]) -> None:
    names = []
    for row, speaker in enumerate(result.speakers):
        own = [segment for segment in result.segments if segment.speaker == speaker.name]
        spans, fills = [(s.start, s.end - s.start) for s in own], [colours[s.label] for s in own]
        axes.broken_barh(spans, (row - 0.35, 0.7), facecolors=fills)
        name = printable(speaker.name)
        if len(name) > _MOST_LETTERS_IN_A_LANE_NAME:
            name = f"{name[: _MOST_LETTERS_IN_A_LANE_NAME - 1]}…"
        names.append(f"{name}: {speaker.label}")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def _spectrogram_db(recording: Recording, duration: float) -> Samples:
    """Gives (columns, bins) in dB below the loudest. Frames are averaged, so length costs no memory."""
    frames_per_second = RATE // _HOP
    frames = max(1, int(duration * frames_per_second))
    columns = min(frames, _MOST_COLUMNS)
    power, counts = np.zeros((columns, _FRAME // 2 + 1)), np.zeros(columns)
    done = 0
    for chunks in chunk_batches(recording.blocks()):
        padded = np.pad(chunks.samples.ravel(), _FRAME // 2, mode="reflect")
        windows = sliding_window_view(padded, _FRAME)[:-1:_HOP][: frames - done]
        column = (done + np.arange(len(windows))) * columns // frames
        np.add.at(power, column, np.abs(np.fft.rfft(windows * np.hanning(_FRAME))) ** 2)
        np.add.at(counts, column, 1)
        done += len(windows)
    power /= np.maximum(counts, 1)[:, None]
    return (10 * np.log10(power / (power.max() or 1) + 1e-12)).astype(np.float32)
