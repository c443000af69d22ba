"""The tables about the listener: the SII with and without hearing aids, and the gain for a mask program."""

from collections.abc import Iterator, Sequence

from maskspeech.comparison.report.words import ABSENT, by_ear, listener_of, number, span
from maskspeech.comparison.result import Comparison, Intelligibility, ProgramGain, Scores
from maskspeech.support.reports.tables import ReportTable

_SCORES = (
    "In quiet, no mask",
    "In quiet, mask",
    "In noise, no mask",
    "In noise, mask",
    "95 % interval",
    "Equivalent loss in noise, dB",
    "95 % interval",
)


def sii_tables(result: Comparison) -> list[ReportTable]:
    """There is a table for the listener, and one for each ear if the audiogram gives both."""
    ears = {", better ear" if result.ears else "": result.sii}
    ears |= {f", {name} ear": ear.sii for name, ear in result.ears.items()}
    return [_sii_table(sii, ear) for ear, sii in ears.items() if sii]


def _sii_table(sii: Intelligibility, ear: str) -> ReportTable:
    columns = {"No aids" if sii.aided else "Value": _scores(sii)}
    if sii.aided:
        columns[f"With aids ({sii.aided.prescription})"] = _scores(sii.aided)
    rows = [row for row in zip(_SCORES, *columns.values(), strict=True) if set(row[1:]) != {ABSENT}]
    title = f"Speech Intelligibility Index (SII) for {listener_of(sii)}{ear}"
    return ReportTable(title, ("", *columns), rows)


def _scores(scores: Scores) -> Iterator[str]:
    for index in (scores.quiet_clear, scores.quiet_masked, scores.noise_clear, scores.noise_masked):
        yield number(index, 3)
    yield span(scores.noise_masked_interval, 3)
    yield number(scores.snr_loss_db)
    yield span(scores.snr_loss_interval_db)


def program_tables(results: Sequence[Comparison]) -> list[ReportTable]:
    """Each ear that needs an aid gets a table. Several masks stand side by side."""
    tables = []
    for ear in by_ear(results[0]):
        programs = {each.mask: program for each in results if (program := by_ear(each)[ear].mask_program)}
        if not programs:
            continue
        first = next(iter(programs.values()))
        columns = {
            "Hz": [str(each.frequency_hz) for each in first.gains],
            "Threshold, dB HL": [number(each.threshold_db_hl, 0) for each in first.gains],
            "Usual gain, dB": [number(each.prescribed_gain_db) for each in first.gains],
        }
        if len(results) == 1:
            columns["Mask loss, dB"] = [number(each.mask_loss_db) for each in first.gains]
        for mask, program in programs.items():
            heading = f"Extra, {mask}" if len(results) > 1 else "Extra gain, dB"
            columns[heading] = [*map(_extra, program.gains)]
        title = f"Gain for a mask program{f', {ear} ear' if ear else ''}, capped at {first.cap_db:g} dB"
        tables.append(ReportTable(title, [*columns], list(zip(*columns.values(), strict=True)), 0))
    return tables


def program_cautions(results: Sequence[Comparison]) -> list[str]:
    programs = (ear.mask_program for result in results for ear in by_ear(result).values())
    return next((program.cautions for program in programs if program), [])


def _extra(gain: ProgramGain) -> str:
    if not gain.audible:
        return "inaudible"
    return "not measured" if gain.mask_loss_db is None else f"+{gain.extra_gain_db:.0f}"
