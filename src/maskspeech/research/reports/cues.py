"""The parts of a report that say which frequencies, descriptors and sounds a model relies on."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from maskspeech.model.experts import ExpertsScorer
from maskspeech.model.file import Model
from maskspeech.research.evaluation import sounds
from maskspeech.research.evaluation.band_cues import Clip, band_cues, hears_audio
from maskspeech.research.evaluation.descriptor_cues import descriptor_cues
from maskspeech.research.evaluation.run import Scoring
from maskspeech.research.reports.evaluation_words import item_words
from maskspeech.support.intervals import Interval
from maskspeech.support.reports.page import INK, MASK_COLOUR, Picture, picture
from maskspeech.support.reports.tables import ReportTable, percent, range_text, with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

THIN = "too little data"
_LEADING = 10


@dataclass(frozen=True)
class Findings:
    summary: str
    pictures: Sequence[Picture] = ()
    tables: Sequence[ReportTable] = ()
    note: str = ""


def band_findings(scoring: Scoring, model: Model, clips: Sequence[Clip]) -> Findings:
    if not (clips and hears_audio(model)):
        return Findings(
            "The frequency bands cannot be tested, since this model reads its features from files."
        )
    intact, bands = band_cues(model, clips, scoring.unit, scoring.blind)
    summary = "These data do not show that the model relies on any one frequency band."
    if sure := [band for band in bands if band.interval and band.interval[0] > 0]:
        first = max(sure, key=lambda band: band.fall)
        summary = (
            f"The model relies most on {first.khz} kHz. Without the information in that band, "
            f"its UAR falls by {100 * first.fall:.1f} points."
        )
    falls = {f"{band.khz} kHz": (band.fall, band.interval) for band in bands}
    draw = partial(_draw_intervals, falls, label="Fall in UAR (points)", chance=0)
    caption = "How much the UAR falls when the model can learn nothing from a band, with 95 % intervals."
    rows = [(band.khz, f"{100 * band.fall:.1f}", range_text(band.interval)) for band in bands]
    table = ReportTable("By frequency band", ("Band, kHz", "Fall in UAR, points", "95 % interval"), rows)
    sample = (
        f"The test used a sample of {intact.n:,} {item_words(scoring)}, and only the start of long ones. "
        f"Before any band was replaced, their UAR was {percent(intact.uar)}."
    )
    return Findings(summary, [picture(draw, caption)], [table], sample)


def descriptor_tables(scoring: Scoring, model: Model) -> list[ReportTable]:
    negative, positive = scoring.corpus.classes
    higher_in = {None: "", False: negative, True: positive}
    tables = []
    for member, ranked in descriptor_cues(model.scorer, scoring.items):
        title = "Leading descriptors" + (f" of the fusion's member {member}" if member else "")
        leading = [cue for cue in ranked[:_LEADING] if cue.share > 0]
        rows = [(cue.name, higher_in[cue.higher_in_positive], percent(cue.share)) for cue in leading]
        tables.append(ReportTable(title, ("Descriptor", "Higher in", "Share"), rows, text_columns=2))
    return tables


def sound_findings(scoring: Scoring, model: Model) -> Findings | None:
    if not isinstance(scorer := model.scorer, ExpertsScorer):
        return None
    counts, fell_back = sounds.frame_counts(scorer, scoring.items)
    whole, classes = sounds.overall(counts), sounds.ranked(sounds.by_class(counts))
    aligned = scorer.router.phones.startswith("textgrid")
    summary = (
        f"Over all {whole.frames:,} frames, the UAR is {with_interval(whole.uar, whole.interval)}. "
        f"The generic classifier stood in for {percent(fell_back)} of them. The phones come from "
        f"{'your alignments' if aligned else 'an automatic decoder, which makes many mistakes'}. A row has "
        f"{THIN} if either class has under {sounds.LEAST_FRAMES} frames, or if there is no interval."
    )
    header = ("Frames", "Frame UAR", "95 % interval", "Note")
    phones = [(each.name, each.macro_class, *_cells(each)) for each in sounds.ranked(sounds.by_phone(counts))]
    tables = [
        ReportTable("By class", ("Class", *header), [(each.name, *_cells(each)) for each in classes]),
        ReportTable("By phone", ("Phone", "Class", *header), phones, text_columns=2),
    ]
    return Findings(summary, [class_picture(classes)], tables)


def class_picture(classes: Sequence[sounds.SoundScore], subject: str = "Frame UAR") -> Picture:
    uars = {each.name: (each.uar, each.interval) for each in classes if each.uar is not None}
    thin = {each.name for each in classes if each.thin}
    draw = partial(_draw_intervals, uars, label="Frame UAR (%); 50 is chance", chance=50, hollow=thin)
    return picture(draw, f"{subject} by class, with 95 % intervals. A hollow dot has {THIN}.", wide=True)


def _cells(score: sounds.SoundScore) -> tuple[str, ...]:
    return f"{score.frames:,}", percent(score.uar), range_text(score.interval), THIN if score.thin else ""


def _draw_intervals(
    shares: Mapping[str, tuple[float, Interval | None]],
    axes: "Axes",
    label: str,
    chance: float,
    hollow: Container[str] = (),
) -> None:
    """Draw a dot with its interval for each name, in per cent, and a dotted line at `chance`."""
    for row, (name, (share, interval)) in enumerate(shares.items()):
        if interval:
            axes.hlines(row, 100 * interval[0], 100 * interval[1], color=INK, linewidth=1)
        axes.plot(100 * share, row, "o", color=MASK_COLOUR, mfc="white" if name in hollow else None)
    axes.axvline(chance, color=INK, linestyle=":", linewidth=1)
    axes.set_yticks(range(len(shares)), list(shares))
    axes.set(xlabel=label, ylim=(len(shares) - 0.5, -0.5))
