"""A study's speakers and paired changes, as tables, and as files for a paper."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from maskspeech.comparison.jackknife import RISK
from maskspeech.comparison.report import figures, tables
from maskspeech.comparison.report.words import ABSENT, number, span
from maskspeech.comparison.result import Comparison, MeasureChange
from maskspeech.comparison.study.table import MEASURES
from maskspeech.support.reports.latex import latex_table
from maskspeech.support.reports.tables import ReportTable

METHOD = (
    "Each change is masked minus clear, by a paired t-test over the speakers' means. The effect size dz is "
    "the mean change over its standard deviation. Holm's method corrects p for the number of tests, but not "
    "the intervals."
)
_COLUMNS = 6  # So many measures fit side by side.
MAIN_MEASURES = [*MEASURES][:_COLUMNS]
_HEADER = ("Measure", "Speakers", "Clear", "Masked", "Change", "95 % interval", "dz", "p, Holm")


def changes_tables(results: Sequence[Comparison]) -> list[ReportTable]:
    """For each mask, a table of the whole recordings and one of the classes of sound that changed."""
    found = [table(result) for result in results for table in (_changes_table, class_changes_table)]
    return [table for table in found if table.rows]


def _title(result: Comparison) -> str:
    return f"Paired changes with {result.mask}{' (simulated)' * result.simulated}"


def _changes_table(result: Comparison) -> ReportTable:
    rows = [_row(each) for each in result.changes if not each.sound_class]
    return tables.without_empty_columns(ReportTable(_title(result), _HEADER, rows))


def class_changes_table(result: Comparison, every_test: bool = False) -> ReportTable:
    rows = [
        (each.sound_class, *_row(each))
        for each in result.changes
        if each.sound_class and (every_test or (each.p_holm is not None and each.p_holm < RISK))
    ]
    which = "" if every_test else f", where the corrected p is below {RISK}"
    return ReportTable(f"{_title(result)}, by class of sound{which}", ("Sounds", *_HEADER), rows, 2)


def _digits(measure: str) -> int:
    return 0 if measure.endswith(("_hz", "_ms")) and not measure.startswith("f0") else 2


def _row(change: MeasureChange) -> tuple[str, ...]:
    digits, p = _digits(change.measure), change.p_holm
    return (
        MEASURES[change.measure],
        str(change.n_speakers),
        *(number(value, digits) for value in (change.clear, change.masked, change.change)),
        span(change.change_interval, digits),
        number(change.effect_size, 2),
        ABSENT if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}",
    )


def speaker_tables(result: Comparison) -> list[ReportTable]:
    """Each speaker's loss, then their change in each measure."""
    pairs = defaultdict(list)
    for pair in result.pairs:
        if pair.speaker is not None:
            pairs[pair.speaker].append((pair.depth_db, pair.level_db))
    rows = [
        (speaker, str(len(own)), *(_mean(values) for values in zip(*own, strict=True)))
        for speaker, own in pairs.items()
    ]
    header = ("Speaker", "Pairs", "Loss 4–7 kHz, dB", "Change of level, dB")
    found = [ReportTable(f"Each speaker with {result.mask}", header, rows if len(rows) > 1 else [])]
    whole = [each for each in result.changes if not each.sound_class]
    speakers = list(dict.fromkeys(speaker for each in whole for speaker in each.by_speaker))
    for at in range(0, len(whole), _COLUMNS) if len(speakers) > 1 else ():
        some = whole[at : at + _COLUMNS]
        rows = [
            (speaker, *(number(each.by_speaker.get(speaker), _digits(each.measure)) for each in some))
            for speaker in speakers
        ]
        header_of_some = ("Speaker", *(MEASURES[each.measure] for each in some))
        found.append(ReportTable(f"Each speaker's change with {result.mask}", header_of_some, rows))
    return [tables.without_empty_columns(table) for table in found if table.rows]


def _mean(values: Sequence[float | None]) -> str:
    known = [value for value in values if value is not None]
    return number(float(np.mean(known))) if known else ABSENT


def paper_files(results: Sequence[Comparison]) -> dict[str, str]:
    """The text of each file by its name: the figures as SVG, and the tables of changes as LaTeX."""
    pictures = {measure: figures.changes_picture(results, measure) for measure in MEASURES}
    pictures["attenuation"] = figures.curves_picture(tables.of_masks(results), legend=True)
    pictures |= {f"sounds-{place}": figures.sounds_picture(each) for place, each in enumerate(results, 1)}
    sources = {f"{name}.svg": each.source for name, own in pictures.items() for each in own}
    files = {name: b64decode(source.partition(",")[2]).decode() for name, source in sources.items()}
    latex = [
        latex_table(table, METHOD, label=f"changes-{place}")
        for place, table in enumerate(map(_changes_table, results), 1)
        if table.rows
    ]
    return files | {"changes.tex": "\n".join(latex)}
