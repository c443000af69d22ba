"""A comparison's drawings."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from maskspeech.comparison.hearing.audiogram import NORMAL_HEARING, Audiogram
from maskspeech.comparison.report.tables import shown_bands
from maskspeech.comparison.result import WRONG_PAIRS, Comparison, Confusions
from maskspeech.comparison.spectrum.bands import Floats
from maskspeech.comparison.study.table import MEASURES
from maskspeech.features.phones.inventory import CLASS_OF_PHONE, CLASSES, PHONES
from maskspeech.support.reports import page
from maskspeech.support.reports.page import CLEAR_COLOUR, INK, MASK_COLOUR, Picture, picture
from maskspeech.support.tables.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (MASK_COLOUR, "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼"}
_OCTAVES = {125: "125", 250: "250", 500: "500", 1000: "1k", 2000: "2k", 4000: "4k", 8000: "8k", 16000: "16k"}
_EAR_STYLES = {"right": ("#c62828", "o"), "left": (CLEAR_COLOUR, "x")}  # as audiologists draw them
_LEAST_RANGE_DB = 6  # so that a flat curve looks flat
_SPOKEN_CLASSES = CLASSES[1:]
_MATRIX_CAPTIONS = (
    "Behind the mask: of each row's sounds, the per cent heard as another sound, by that sound's class.",
    "The same for the control, which has no mask.",
)


def curves_picture(results: Sequence[Comparison], legend: bool = False) -> list[Picture]:
    """A figure that stands alone needs a `legend`. On a page, the masks are named below it."""
    if not (bands := shown_bands(results)):
        return []
    what, label = "How much quieter the speech is behind the mask", "Mask minus clear, dB"
    if results[0].verdict in WRONG_PAIRS:
        what, label = "The second recording minus the first, which is not a mask's effect", "Difference, dB"
    styles = list(zip(results, cycle(_COLOURS), cycle(_MARKERS)))

    def draw(axes: "Axes") -> None:
        places = np.arange(len(bands))
        axes.axhline(0, color=INK, linewidth=1, linestyle=":")
        for each, colour, marker in styles:
            db = np.array([each.attenuation_db[hz] for hz in bands], float)
            low, high = np.array([each.attenuation_interval_db[hz] or (None, None) for hz in bands], float).T
            axes.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0)
            axes.plot(places, db, color=colour, marker=marker, markersize=4, label=f" {printable(each.mask)}")
        if legend:
            axes.legend()
        bottom, top = axes.get_ylim()
        ticks = {bands.index(str(hz)): name for hz, name in _OCTAVES.items() if str(hz) in bands}
        axes.set_xticks([*ticks], ticks.values())
        axes.grid(color="#e4e4e4")
        axes.set(xlabel="Frequency, Hz", ylabel=label, ylim=(min(bottom, -_LEAST_RANGE_DB), max(top, 1)))

    caption = f"{what}, from bass on the left to treble on the right."
    if any(result.pairs for result in results):
        caption += (
            " The shading is the 95 % interval. A band is left blank where noise hides the speech, or the "
            "recording holds no sound."
        )
    key = [page.Symbol(_MARKERS[marker], colour, each.mask) for each, colour, marker in styles]
    return [picture(draw, caption, wide=True, key=key if len(results) > 1 else [])]


def audiogram_picture(audiogram: Audiogram) -> list[Picture]:
    def draw(axes: "Axes") -> None:
        has_two_ears = len(audiogram.ears) > 1
        for (ear, points), line in zip(audiogram.ears.items(), ("-", "--"), strict=False):
            colour, marker = _EAR_STYLES[ear] if has_two_ears else (INK, "s")
            axes.plot([*points], [*points.values()], line, color=colour, marker=marker, mfc="none", label=ear)
        if has_two_ears:
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        axes.set_xscale("log")
        axes.set_xticks([*_OCTAVES][:-1], [*_OCTAVES.values()][:-1])
        axes.minorticks_off()
        axes.grid(color="#e4e4e4")
        axes.set(xlabel="Frequency, Hz", ylabel="Threshold, dB HL", ylim=(135, -25), yticks=range(0, 121, 20))

    caption = (
        f"The listener's hearing: {audiogram.name}. Each point is the faintest tone that they hear, "
        "in dB above normal hearing (dB HL). Lower is worse, and no response is drawn at 120."
    )
    return [] if audiogram == NORMAL_HEARING else [picture(draw, caption)]


def sounds_picture(result: Comparison) -> list[Picture]:
    classes = result.sound_classes

    def draw(axes: "Axes") -> None:
        low, high = np.array([each.loss_interval_db or (None, None) for each in classes], float).T
        places, examples = np.arange(len(classes)), [each.example for each in classes]
        axes.barh(places, [each.loss_db for each in classes], color=MASK_COLOUR, alpha=0.8)
        axes.hlines(places, low, high, color=INK)
        axes.set_yticks(
            places, [each.split(" and ")[0] for each in examples] if page.is_narrow(axes) else examples
        )
        axes.invert_yaxis()
        axes.set_xlim(right=max(axes.get_xlim()[1], _LEAST_RANGE_DB))
        axes.set_xlabel("Loss, dB")

    caption = "How much each kind of sound loses, with its 95 % interval. Rare or faint kinds are left out."
    return [picture(draw, caption, wide=True)] if classes else []


def changes_picture(results: Sequence[Comparison], measure: str) -> list[Picture]:
    changes = {
        result.mask: each
        for result in results
        for each in result.changes
        if (each.measure, each.sound_class) == (measure, "")
    }

    def draw(axes: "Axes") -> None:
        axes.axhline(0, color=INK, linewidth=1, linestyle=":")
        for place, change in enumerate(changes.values()):
            spread = place + np.linspace(-0.3, 0.05, change.n_speakers)
            axes.plot(spread, [*change.by_speaker.values()], "o", color=MASK_COLOUR, alpha=0.6, markersize=4)
            axes.plot([place + 0.2] * 2, change.change_interval or (np.nan, np.nan), color=INK)
            axes.plot(place + 0.2, change.change, "s", color=INK)
        names = [page.shorten(printable(name)) for name in changes]
        axes.set_xticks(range(len(changes)), names, rotation=30 * (len(names) > 3))
        axes.set(xlim=(-0.6, len(changes) - 0.4), ylabel=f"Change in {MEASURES[measure]}")

    caption = f"{MEASURES[measure]}: each speaker's change, and their mean with its 95 % interval."
    return [picture(draw, caption)] if any(each.n_speakers > 1 for each in changes.values()) else []


def confusion_pictures(confusions: Confusions | None) -> list[Picture]:
    if confusions is None:
        return []
    matrices = [_class_rates(side.counts) for side in confusions.sides]
    top = max(1.0, float(np.max(matrices)))
    return [
        picture(partial(_matrix, rates, top), text)
        for rates, text in zip(matrices, _MATRIX_CAPTIONS, strict=False)
    ]


def _class_rates(counts: Mapping[str, Mapping[str, int]]) -> Floats:
    """(classes, classes), in per cent of the row's phones. The diagonal is the paper's Table 3."""
    swaps, totals = np.zeros((len(CLASSES), len(CLASSES))), np.zeros((len(CLASSES), 1))
    for clear, row in counts.items():
        for heard, count in row.items():
            spoken, taken = CLASS_OF_PHONE[[PHONES.index(clear), PHONES.index(heard)]]
            totals[spoken] += count
            swaps[spoken, taken] += count * (heard != clear)
    return (100 * swaps / np.maximum(totals, 1))[1:, 1:]


def _matrix(rates: Floats, top: float, axes: "Axes") -> None:
    places, edges = np.arange(len(rates)), np.arange(len(rates) + 1) - 0.5
    axes.pcolormesh(edges, edges, rates, cmap="Oranges", vmin=0, vmax=top)
    for (spoken, heard), rate in np.ndenumerate(rates):
        if rate >= 0.5:
            colour = "white" if rate > 0.6 * top else "black"
            axes.text(heard, spoken, f"{rate:.0f}", ha="center", va="center", fontsize=8, color=colour)
    axes.set_xticks(places, _SPOKEN_CLASSES, rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
    axes.set_yticks(places, _SPOKEN_CLASSES, fontsize=8)
    axes.set(xlabel="Heard as", ylabel="Spoken", ylim=(edges[-1], edges[0]), frame_on=False)
