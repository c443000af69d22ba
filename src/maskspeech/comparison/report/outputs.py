"""`compare` as users call it: the measurement, and the files that they asked for."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, overload

from maskspeech.audio import Source
from maskspeech.comparison.hearing.audiogram import AudiogramSource
from maskspeech.comparison.hearing.listener import DEFAULT_SNR_DB, make_listener
from maskspeech.comparison.hearing.sii import NORMAL_LEVEL_DB
from maskspeech.comparison.pairing.inputs import match_inputs, match_paths
from maskspeech.comparison.pairing.matching import Matched
from maskspeech.comparison.phonetic.textgrids import TextGridOptions
from maskspeech.comparison.report.html import report_html, without_folders
from maskspeech.comparison.report.study import paper_files
from maskspeech.comparison.result import Comparison
from maskspeech.comparison.run import Findings, compare_masks, loss_curve
from maskspeech.comparison.study.table import measures_csv
from maskspeech.restoration.equaliser import check_equaliser_path, write_equaliser
from maskspeech.support.errors import MaskSpeechError, UsageError
from maskspeech.support.reports.page import check_report_path, require_reports
from maskspeech.support.storage import check_writable, write_text

FileName = str | os.PathLike[str]

_log = logging.getLogger(__name__)


@overload
def compare(clear: Source, masked: Source, control: Source | None = None, **options: Any) -> Comparison: ...
@overload
def compare(
    clear: Source | Sequence[FileName],
    masked: Mapping[str, Source] | None = None,
    control: Source | None = None,
    **options: Any,
) -> list[Comparison]: ...
def compare(  # type: ignore[misc]  # The overloads leave out the options, which are listed here.
    clear: Any,
    masked: Source | Mapping[str, Source] | None = None,
    control: Source | None = None,
    *,
    audiogram: AudiogramSource | None = None,
    listener: str = "",
    aids: bool = True,
    snr_db: float = DEFAULT_SNR_DB,
    speech_level: float = NORMAL_LEVEL_DB,
    phones: bool = True,
    textgrids: bool = True,
    tier: str = "",
    alphabet: str = "auto",
    measures: FileName | None = None,
    report: FileName | None = None,
    equaliser: FileName | Sequence[FileName] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
) -> Comparison | list[Comparison]:
    """Measure what a mask does to speech; read the result's `verdict` before its figures. Each side is a
    path or `(samples, rate)`, or all are folders. For several masks, `masked` maps their names to their
    sides. Without `masked`, `clear` is a study, or a list of typical masks and tables of curves. Those forms
    return a list, the best mask first. `audiogram` may also map Hz to dB HL or "NR", for one ear or under
    "right" and "left". `snr_db` is the command's `--snr`, and the other options are its flags.
    """
    who = make_listener(audiogram, snr_db, speech_level, aids, listener)
    if masked is None:
        paths = clear if isinstance(clear, list | tuple) else [clear]
        if not all(isinstance(each, str | os.PathLike) for each in paths):
            raise UsageError("give a masked recording after the clear one")
        matched = match_paths([*map(os.fspath, paths)], control)
    elif isinstance(masked, Mapping):
        matched = match_inputs(clear, masked, control)
    else:
        name = os.fspath(masked) if isinstance(masked, str | os.PathLike) else "the mask"
        matched = replace(match_inputs(clear, {name: masked}, control), report_names={name: Path(name).name})
    equalisers = [equaliser] if isinstance(equaliser, str | os.PathLike) else equaliser or []
    page, table = (None if name is None else Path(name) for name in (report, measures))
    outputs = Outputs(page, [*map(Path, equalisers)], table)
    outputs.check(matched, audiogram, overwrite)
    findings = compare_masks(
        matched, who, phones, TextGridOptions(textgrids, tier, alphabet), jobs, bool(table)
    )
    outputs.write(findings)
    return findings.results if masked is None or isinstance(masked, Mapping) else findings.results[0]


@dataclass(frozen=True)
class Outputs:
    report: Path | None
    equalisers: list[Path]
    measures: Path | None

    def check(self, matched: Matched, audiogram: object, overwrite: bool) -> None:
        """Refuses before the work what could not be written after it. No input is ever replaced."""
        if self.equalisers and len(matched.masks) + len(matched.given) > 1:
            raise UsageError("an equaliser undoes one mask; give only that mask")
        read = [Path(path) for job in matched.jobs for path in job.paths]
        read += [Path(each) for each in (*matched.tables, audiogram) if isinstance(each, str | os.PathLike)]
        for path in filter(None, [*self.equalisers, self.measures]):
            if path.exists() and any(each.exists() and each.samefile(path) for each in read):
                raise UsageError(f"{path} is one of the files being compared; give the output another name")
        for path in self.equalisers:
            check_equaliser_path(path, overwrite)
        if self.measures:
            _check_table_path(self.measures, overwrite)
        if self.report:
            check_report_path(self.report)

    def write(self, findings: Findings) -> None:
        if self.report:
            write_text(self.report, report_html(findings))
            _log.info("Wrote %s", self.report)
        if self.measures:
            write_text(self.measures, measures_csv(findings.takes))
            folder = self.measures.with_name(f"{self.measures.stem}-figures")
            for name, text in paper_files(without_folders(findings)).items():
                write_text(folder / name, text)
            _log.info("Wrote %s, and SVG figures and a LaTeX table in %s", self.measures, folder)
        result = findings.results[0]
        for path in self.equalisers:
            if (curve := loss_curve(result)) is None:
                raise MaskSpeechError(f"{path} was not written. {result.headline}")
            _log.info("Wrote %s: %s", path, write_equaliser(path, curve))
            if not result.mask_effect:
                _log.warning(
                    "%s undoes a difference that may be chance, since the verdict is %s", path, result.verdict
                )


def _check_table_path(path: Path, overwrite: bool) -> None:
    """An earlier table of measures may be replaced, but a manifest or somebody's notes may not."""
    if path.suffix.lower() != ".csv":
        raise UsageError(f"--measures needs a name that ends in .csv, not {path}")
    require_reports()
    check_writable(path)
    if path.is_file() and not overwrite:
        with path.open("rb") as file:
            header = file.readline(10_000)
        if header.strip() not in (b"", measures_csv([]).encode().strip()):
            raise UsageError(f"{path} is another table; give another name, or --overwrite to replace it")
