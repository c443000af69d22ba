"""A comparison as files, and as the page shows it. Only the background process imports this module."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from maskspeech.comparison.report import listener_tables, tables, words
from maskspeech.comparison.report.spreadsheet import comparison_csv
from maskspeech.comparison.result import Comparison
from maskspeech.comparison.run import Findings, loss_curve
from maskspeech.comparison.study.table import measures_csv
from maskspeech.restoration.equaliser import write_equaliser
from maskspeech.server.routes.downloads import Download, named_after
from maskspeech.support.errors import MaskSpeechError

# The ending picks the kind of equaliser.
_EQUALISERS = {"equaliser-apo": ".txt", "equaliser-audacity": ".audacity.txt", "equaliser-wav": ".wav"}


def described(findings: Findings) -> dict[str, Any]:
    """Gives the sentences, tables and files that the web page shows."""
    results = findings.results
    return {
        "ranking": words.ranking_conclusion(results) + words.left_out(results) if len(results) > 1 else [],
        "warnings": tables.warnings_of(results),
        "masks": [_described_mask(result) for result in results],
        "files": {kind: file_of(kind, findings).embedded() for kind in ("csv", "json")},
    }


def _described_mask(result: Comparison) -> dict[str, Any]:
    def shown(*found: Any) -> list[dict[str, Any]]:
        return [asdict(table) for table in found if table.rows]

    kinds = _EQUALISERS if loss_curve(result) else ()
    return {
        "result": result.to_dict(),
        "details": words.details(result),
        "place": words.place(result.rank_by_depth),
        "listener_tables": shown(*listener_tables.sii_tables(result)),
        "program_sentence": words.program_sentence(result),
        "program_tables": shown(*listener_tables.program_tables([result])),
        "program_cautions": listener_tables.program_cautions([result]),
        "tables": shown(
            tables.bands_table(result), tables.sounds_table(result), tables.missing_table(result)
        ),
        "equalisers": {kind: _equaliser(kind, result).embedded() for kind in kinds},
    }


def file_of(kind: str, findings: Findings) -> Download:
    results = findings.results
    if kind in _EQUALISERS:
        return _equaliser(kind, results[0])
    if kind == "report":
        from maskspeech.comparison.report.html import report_html  # Matplotlib takes long to import.

        ending, text = " report.html", report_html(findings)
    elif kind == "measures":
        ending, text = " measures.csv", measures_csv(findings.takes)
    elif kind == "csv":
        ending, text = ".csv", comparison_csv(results)
    else:
        values = [result.to_dict() for result in results]
        ending, text = ".json", json.dumps(values if len(values) > 1 else values[0], allow_nan=False)
    return Download(named_after(results[0].mask if len(results) == 1 else "masks", ending), text.encode())


def _equaliser(kind: str, result: Comparison) -> Download:
    if (curve := loss_curve(result)) is None:
        raise MaskSpeechError(f"there is no equaliser for {result.mask}. {result.headline}")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"equaliser{_EQUALISERS[kind]}")
        write_equaliser(path, curve)
        return Download(named_after(result.mask, f" {path.name}"), path.read_bytes())
