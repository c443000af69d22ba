"""A recording's spectrogram, with the probability of a mask under it."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.lib.stride_tricks import sliding_window_view

from maskspeech.audio import RATE, Recording, Samples, chunk_batches
from maskspeech.detection.result import Result
from maskspeech.storage import whole_file

_COLOURS = {"mask": "#d55e00", "clear": "#0072b2", "uncertain": "#999999", "no-speech": "#f0f0f0"}
_FRAME, _HOP = 512, 160
_MOST_COLUMNS = 1600
_RANGE_DB = 75


def plot_timeline(result: Result, recording: Recording, threshold: float, path: Path) -> None:
    figure = Figure(figsize=(11, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    db = _spectrogram_db(recording, result.duration)
    extent = (0, result.duration, 0, RATE / 2000)
    above.imshow(db.T, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=-_RANGE_DB, vmax=0)
    above.set_ylabel("Frequency (kHz)")
    name = Path(recording.name).name.encode(errors="replace").decode()
    above.set_title(f"{name}: {result.label}", parse_math=False)
    for segment in result.segments:
        colour = _COLOURS[segment.label]
        below.axvspan(segment.start, segment.end, color=colour, alpha=0.25, linewidth=0)
        if segment.p_mask is not None:
            below.hlines(segment.p_mask, segment.start, segment.end, color=colour, linewidth=3)
    below.axhline(threshold, color="black", linewidth=0.7, linestyle=":")
    below.set(xlim=extent[:2], ylim=(-0.04, 1.04), xlabel="Time (s)", ylabel="Probability of a mask")
    patches = [
        Patch(facecolor=(colour, 0.4), edgecolor="grey", label=label) for label, colour in _COLOURS.items()
    ]
    figure.legend(handles=patches, loc="outside lower center", ncols=len(patches), frameon=False)
    with whole_file(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=130)


def _spectrogram_db(recording: Recording, duration: float) -> Samples:
    """(columns, bins) below the loudest. Frames are averaged into columns, so length costs no memory."""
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
