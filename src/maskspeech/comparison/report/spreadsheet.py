"""A comparison as CSV, with a row for each figure."""

from collections.abc import Iterator, Sequence

from maskspeech.comparison.report.words import KINDS, listener_of
from maskspeech.comparison.result import Comparison, Ear, Scores
from maskspeech.support.intervals import Interval
from maskspeech.support.tables.csv_text import csv_text

_Row = tuple[str, str, float | None, Interval | None, str]  # measure, Hz, value, interval and note


def comparison_csv(results: Sequence[Comparison]) -> str:
    """The verdict is a word, so it stands under `note`, and `value` holds only numbers."""
    rows: list[Sequence[object]] = [("mask", "measure", "frequency_hz", "value", "low", "high", "note")]
    for result in results:
        texts = [("verdict", result.verdict), ("headline", result.headline), ("advice", result.advice)]
        texts += [("ranking_note", result.ranking_note), *(("warning", each) for each in result.warnings)]
        for measure, text in texts:
            if text:
                rows.append((result.mask, measure, "", "", "", "", text))
        for measure, hz, value, interval, note in _rows(result):
            notes = "; ".join(filter(None, (note, "simulated mask" * result.simulated)))
            rows.append((result.mask, measure, hz, value, *(interval or ("", "")), notes))
    return csv_text(rows, printed=True)


def _rows(result: Comparison) -> Iterator[_Row]:
    for hz, db in result.attenuation_db.items():
        gap = result.unmeasured_bands.get(hz, "")
        yield "attenuation_db", hz, db, result.attenuation_interval_db[hz], gap
    yield "mask_effect", "", int(result.mask_effect), None, KINDS[result.kind]
    missing = result.not_available
    yield "depth_db", "", result.depth_db, result.depth_interval_db, missing.get("depth_db", "")
    yield "mid_loss_db", "", result.mid_loss_db, result.mid_loss_interval_db, ""
    yield "level_db", "", result.level_db, result.level_interval_db, ""
    yield from _listener_rows(Ear(result.sii, result.mask_program), missing.get("snr_loss_db"))
    for name, ear in result.ears.items():
        yield from ((f"{name}_{row[0]}", *row[1:]) for row in _listener_rows(ear, None))
    yield "stoi", "", result.stoi, result.stoi_interval, missing.get("stoi", "")
    yield "extended_stoi", "", result.extended_stoi, result.extended_stoi_interval, missing.get("stoi", "")
    for each in result.sound_classes:
        yield f"loss_db_{each.name.replace(' ', '_')}", "", each.loss_db, each.loss_interval_db, ""
    if confusions := result.confusions:
        yield "confusion_rate", "", confusions.masked.rate, confusions.masked.rate_interval, ""
        control, difference = confusions.control.rate, confusions.difference
        if confusions.control_kind == "none":
            for name in ("confusion_rate_control", "confusion_difference"):
                yield name, "", None, None, "there is no control"
        else:
            yield "confusion_rate_control", "", control, confusions.control.rate_interval, ""
            note = "" if confusions.distinguishable else "not distinguishable"
            yield "confusion_difference", "", difference, confusions.difference_interval, note
    for change in result.changes:
        name = "_".join(["change", change.measure, *change.sound_class.split()])
        note = "" if change.p_holm is None else f"p (Holm) {change.p_holm:.3g}"
        yield name, "", change.change, change.change_interval, note
    for key in ("rank_by_depth", "rank_by_sii", "rank_by_aided_sii"):
        if rank := getattr(result, key):
            note = f"tied with {', '.join(rank.tied_with)}" if rank.tied_with else ""
            yield key, "", rank.best, (rank.best, rank.worst), note


def _listener_rows(ear: Ear, no_loss: str | None) -> Iterator[_Row]:
    """`frequency_hz` stays empty, since `simulate` and `restore` read every row that has one as the curve."""
    if (sii := ear.sii) is None:
        return
    listener = f"for {listener_of(sii)}"
    yield from _scores("", sii, listener, no_loss)
    if sii.aided:
        yield from _scores("aided_", sii.aided, listener, None)
    if program := ear.mask_program:
        for each in program.gains:
            note = "not measured" if each.mask_loss_db is None else "an estimate to verify, not a fitting"
            note = note if each.audible else "inaudible even with a hearing aid"
            yield f"extra_gain_db_{each.frequency_hz}", "", each.extra_gain_db, None, note
        yield "program_sii_quiet", "", program.sii_quiet, None, listener
        yield "program_sii_noise", "", program.sii_noise, None, listener


def _scores(prefix: str, scores: Scores, listener: str, no_loss: str | None) -> Iterator[_Row]:
    yield f"{prefix}snr_loss_db", "", scores.snr_loss_db, scores.snr_loss_interval_db, no_loss or listener
    yield f"{prefix}sii_quiet_clear", "", scores.quiet_clear, None, listener
    yield f"{prefix}sii_quiet_masked", "", scores.quiet_masked, None, listener
    yield f"{prefix}sii_noise_clear", "", scores.noise_clear, None, listener
    yield f"{prefix}sii_noise_masked", "", scores.noise_masked, scores.noise_masked_interval, listener
