"""What an experiment gives back, written as one page, and each table as CSV and as LaTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from maskspeech.research.evaluation.scores import SIMULATED_WARNING
from maskspeech.research.experiments.study import Study
from maskspeech.research.reports.inspection import corpus_facts
from maskspeech.support.reports.latex import latex_table
from maskspeech.support.reports.page import Picture, write_page
from maskspeech.support.reports.tables import ReportTable, facts_table
from maskspeech.support.storage import write_text
from maskspeech.support.tables.csv_text import csv_text
from maskspeech.support.version import __version__

PAGE = "index.html"
SKIPPED = "skipped"
SELECTED = "*"  # marks a column whose data were also used to choose a model
_PAPERS_NUMBER = re.compile(r"(?P<place>(Table|Figure|Section) [\d.]+)\. (?P<title>.+)")


@dataclass(frozen=True)
class Spread:
    """Mean ± standard deviation over trials."""

    mean: float
    deviation: float | None
    digits: int = 1

    @classmethod
    def of(cls, values: Sequence[float], digits: int = 1) -> Self:
        return cls(float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None, digits)


Cell = str | float | Spread | None


@dataclass(frozen=True)
class Sheet:
    """A table of numbers. The heading of a column that quotes a paper starts with "Published: "."""

    name: str  # of its CSV and LaTeX files
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    pictures: Sequence[Picture] = ()
    text_columns: int = 1
    digits: Mapping[str, int] = field(default_factory=dict)  # Decimals by heading. The default is 1.

    def table(self, simulated: bool) -> ReportTable:
        digits = [self.digits.get(heading, 1) for heading in self.header]
        rows = [list(map(_text, row, digits)) for row in self.rows]
        title = f"{self.title} (ours on simulated masks)" if simulated else self.title
        return ReportTable(title, self.header, rows, self.text_columns)


def _text(cell: Cell, digits: int) -> str:
    """
    >>> [_text(cell, 1) for cell in (Spread.of([60, 61, 65]), None, 1e-6, 1200, np.float32(0.7))]
    ['62.0 ± 2.6', '–', '< 0.1', '1,200', '0.7']
    """
    if isinstance(cell, Spread):
        parts = (part for part in (cell.mean, cell.deviation) if part is not None)
        return " ± ".join(f"{part:.{cell.digits}f}" for part in parts)
    if cell is None or isinstance(cell, str):
        return "–" if cell is None else cell
    if isinstance(cell, int | np.integer):
        return f"{cell:,}"
    least = 10.0**-digits
    return f"< {least:.{digits}f}" if 0 < cell < least / 2 else f"{cell:,.{digits}f}"


@dataclass(frozen=True)
class Results:
    title: str
    source: str  # the paper, and the corpus of its published figures
    sheets: Sequence[Sheet]
    warnings: Sequence[str] = ()
    summary: str = ""  # the main result, in plain sentences


def in_percent(*shares: float | None) -> list[float | None]:
    return [None if share is None or np.isnan(share) else 100 * share for share in shares]


def uar_summary(system: str, part: str, uar: float | None, published: float) -> str:
    """
    >>> uar_summary("The fused network", "the test half", 0.6426, 69.1)[:73]
    'The fused network told masked from clear speech 64.3 % of the time, on 1-'
    """
    if uar is None or np.isnan(uar):
        return f"{system} has no score, since {part} lacks clear or masked speech."
    return (
        f"{system} told masked from clear speech {100 * uar:.1f} % of the time, on 1-s chunks of {part}, "
        f"with both classes weighing alike. The paper reports {published} % on its own corpus."
    )


def warnings_of(results: Results, study: Study) -> list[str]:
    return [*([SIMULATED_WARNING] if study.corpus.simulated else []), *results.warnings]


def write_results(results: Results, study: Study, experiment: str = "") -> None:
    """The name of the `experiment` keeps its LaTeX labels apart from those of the others."""
    corpus = study.corpus
    for sheet in results.sheets:
        write_text(study.folder / f"{sheet.name}.csv", _csv(sheet, corpus.simulated))
        write_text(study.folder / f"{sheet.name}.tex", _latex(sheet, corpus.simulated, results, experiment))
    facts = {"Corpus": corpus.name, **corpus_facts(corpus), "Scale": study.scale, "Seed": str(study.seed)}
    write_page(
        study.folder / PAGE,
        Path(__file__).with_name("reproduction.html"),
        f"{results.title}, on {corpus.name}",
        summary=results.summary,
        simulated=corpus.simulated,
        source=results.source,
        warnings=warnings_of(results, study),
        sheets=[(sheet, sheet.table(corpus.simulated)) for sheet in results.sheets],
        provenance=facts_table("This run", facts | {"maskspeech": __version__}),
    )


def _latex(sheet: Sheet, simulated: bool, results: Results, experiment: str) -> str:
    """LaTeX numbers the table itself, so the paper's number moves to the end of the caption."""
    table, notes = sheet.table(simulated), [sheet.note]
    if any(heading.endswith(SELECTED) for heading in sheet.header):
        notes.append(f"Columns marked {SELECTED} are optimistic, since they include the validation half.")
    if any(heading.startswith("Published: ") for heading in sheet.header):
        notes.append(f"Published figures are from {results.source}.")
    if numbered := _PAPERS_NUMBER.fullmatch(table.title):
        table = replace(table, title=numbered["title"])
        notes.append(f"This corresponds to {numbered['place']} of the paper.")
    return latex_table(table, *notes, label=f"{experiment} {sheet.name}")


def _csv(sheet: Sheet, simulated: bool) -> str:
    """Numbers stay numbers, so a standard deviation has a column of its own."""
    columns: list[list[object]] = []
    for heading, *cells in zip(sheet.header, *sheet.rows, strict=True):
        columns.append([heading, *(cell.mean if isinstance(cell, Spread) else cell for cell in cells)])
        if any(isinstance(cell, Spread) for cell in cells):
            deviations = (cell.deviation if isinstance(cell, Spread) else None for cell in cells)
            columns.append([f"{heading}, SD", *deviations])
    columns.append(["Our masks", *["simulated" if simulated else "not stated"] * len(sheet.rows)])
    return csv_text((map(_csv_cell, row) for row in zip(*columns, strict=True)), "\r\n")


def _csv_cell(cell: object) -> object:
    return f"{cell:.6g}" if isinstance(cell, float) else cell
