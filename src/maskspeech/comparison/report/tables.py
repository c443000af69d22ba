"""A comparison as tables, for the terminal and the page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from maskspeech.comparison.report import words
from maskspeech.comparison.report.words import ABSENT, number, place, span
from maskspeech.comparison.result import WRONG_PAIRS, Comparison, ConfusionCounts, Confusions, decimal
from maskspeech.comparison.spectrum.bands import BAND_HZ
from maskspeech.comparison.spectrum.curve import BEYOND
from maskspeech.support.reports.tables import ReportTable, percent

_INTERVAL = "95 % interval"
_SOUND_ONLY = "lip-reading is left out"
_BY_THE_DECODER = "in a recogniser's phones, which blur the differences between kinds"
_MEASURES = {
    "attenuation_db": "Attenuation",
    "depth_db": "Loss from 4 to 7 kHz",
    "sii": "SII",
    "snr_loss_db": "Equivalent loss in noise",
    "mask_program": "Gain for a mask program",
    "sound_classes": "Loss by kind of sound",
    "stoi": "STOI",
    "confusions": "Phone confusions",
}
_CONTROLS = {
    "recording": "a second clear recording",
    "delayed copy": "the clear side with the masked side's delay, drift and noise",
    "both": "a second clear recording where there is one, else a delayed copy",
    "none": "none; give a second clear recording, with its TextGrid, as --control",
}


def of_masks(results: Sequence[Comparison]) -> list[Comparison]:
    """Leaves out the results whose verdict says that their curve is no mask's."""
    return [result for result in results if result.verdict not in WRONG_PAIRS]


def warnings_of(results: Sequence[Comparison]) -> list[str]:
    """Lists each warning once, and names its masks unless it holds for all of them."""
    masks = defaultdict(list)
    for result in results:
        for warning in dict.fromkeys(each for each in result.warnings if each != result.headline):
            masks[warning].append(result.mask)
    return [text if len(own) == len(results) else f"{', '.join(own)}: {text}" for text, own in masks.items()]


def notices(results: Sequence[Comparison]) -> list[str]:
    """What a person should hear of when the results go to a program."""
    wrong = [f"{each.mask}: {each.headline}" for each in results if each.verdict in WRONG_PAIRS]
    unmatched = dict.fromkeys(file for result in results for file in result.unmatched)
    return [*wrong, *warnings_of(results), *(f"{file} has no partner of the same name" for file in unmatched)]


def without_empty_columns(table: ReportTable) -> ReportTable:
    """A mask with no recordings, or a single speaker, has no intervals."""
    kept = [at for at in range(len(table.header)) if any(row[at] != ABSENT for row in table.rows)]
    header, *rows = ([row[at] for at in kept] for row in (table.header, *table.rows))
    return replace(table, header=header, rows=rows)


def _side_by_side(title: str, corner: str, columns: Mapping[str, Mapping[str, str]]) -> ReportTable:
    """Each column gives its cells by the name of their row."""
    names = next(iter(columns.values()), {})
    rows = [(name, *(column[name] for column in columns.values())) for name in names]
    return ReportTable(title, (corner, *columns), rows)


def about_table(result: Comparison) -> ReportTable:
    rows = []
    if result.pairs:
        measured = f"{result.speech_seconds:,.0f} s of speech"
        if len(result.pairs) > 1:
            measured += f", in {result.n_pairs:,} of {len(result.pairs):,} pairs"
        parts = result.interval_unit.replace("stretches", "parts of the speech")
        rows += [("Kind of pair", words.KINDS[result.kind]), ("Measured", measured)]
        rows.append(("Intervals", f"from how the {parts} differ"))
    if len(result.pairs) == 1 and (pair := result.pairs[0]).delay_seconds is not None:
        drift = "too short to tell" if pair.drift_ppm is None else f"{decimal(pair.drift_ppm, 0)} ppm"
        rows += [("Delay", f"{decimal(pair.delay_seconds, 4)} s"), ("Clock drift", drift)]
    if sii := result.sii:
        rows += [
            ("Listener", sii.audiogram),
            ("Speech level", f"{sii.speech_level_db:.0f} dB SPL at the listener, without a mask"),
            ("Noise", f"steady, shaped like speech, at a signal-to-noise ratio of {sii.snr_db:+g} dB"),
        ]
    if result.from_textgrids:
        rows.append(("From TextGrids", ", ".join(_MEASURES[key].lower() for key in result.from_textgrids)))
    if result.confusions:
        rows.append(("Control", _CONTROLS[result.confusions.control_kind]))
    return ReportTable("The recordings" if result.pairs else "The setting", (), rows, text_columns=2)


def figures_table(result: Comparison) -> ReportTable:
    figures = (
        ("Loss from 4 to 7 kHz, dB", result.depth_db, result.depth_interval_db, 1),
        ("Loss from 2 to 3.5 kHz, dB", result.mid_loss_db, result.mid_loss_interval_db, 1),
        ("Change of level, 200 to 800 Hz, dB", result.level_db, result.level_interval_db, 1),
        ("STOI", result.stoi, result.stoi_interval, 3),
        ("Extended STOI", result.extended_stoi, result.extended_stoi_interval, 3),
    )
    rows = [
        (name, decimal(value, digits), span(interval, digits))
        for name, value, interval, digits in figures
        if value is not None
    ]
    return without_empty_columns(ReportTable("Main figures", ("", "Value", _INTERVAL), rows))


def shown_bands(results: Sequence[Comparison]) -> list[str]:
    """The bands are shown up to the first one that lies beyond the bandwidth of every mask."""
    measured = [result for result in results if set(result.attenuation_db.values()) != {None}]
    bands = [*map(str, BAND_HZ)]
    within = [hz for each in measured for hz in bands if each.unmeasured_bands.get(hz) != BEYOND]
    return bands[: max(map(bands.index, within)) + 2] if within else []


def bands_table(result: Comparison) -> ReportTable:
    db = {hz: number(value) for hz, value in result.attenuation_db.items()} | result.unmeasured_bands
    rows = [(hz, db[hz], span(result.attenuation_interval_db[hz])) for hz in shown_bands([result])]
    title = "Attenuation: mask minus clear, without the level difference"
    if result.verdict in WRONG_PAIRS:
        title = "The second recording minus the first, which is not a mask's effect"
    return without_empty_columns(ReportTable(title, ("Hz", "dB", _INTERVAL), rows, 0))


def all_bands_table(results: Sequence[Comparison]) -> ReportTable:
    rows = [(hz, *(number(result.attenuation_db[hz]) for result in results)) for hz in shown_bands(results)]
    title = f"Attenuation in dB ({ABSENT}: in the noise floor or beyond the bandwidth)"
    return ReportTable(title, ("Hz", *(result.mask for result in results)), rows, 0)


def sounds_table(result: Comparison) -> ReportTable:
    rows = [
        (each.name, each.example, number(each.loss_db), span(each.loss_interval_db))
        for each in result.sound_classes
    ]
    source = "in the TextGrids' phones" if "sound_classes" in result.from_textgrids else _BY_THE_DECODER
    return ReportTable(f"Loss by kind of sound, {source}", ("Sounds", "Such as", "dB", _INTERVAL), rows, 2)


def confusion_tables(confusions: Confusions | None) -> list[ReportTable]:
    if confusions is None:
        return []
    verdict = "the mask and the control are not distinguishable"
    if confusions.control_kind == "none":
        verdict = "there is no control"
    elif confusions.distinguishable:
        points, interval = decimal(100 * confusions.difference), span(confusions.difference_interval, 1, 100)
        verdict = f"mask minus control is {points} points ({_INTERVAL} {interval})"
    sides = dict(zip(("Mask", "Control"), confusions.sides, strict=False))
    leading = []
    for each in confusions.leading:
        counts = f"{each.count} of {each.of}", str(each.control_count) if "Control" in sides else ABSENT
        leading.append((f"/{each.clear}/ as /{each.heard}/", percent(each.rate), *counts))
    header = ("Heard", "Rate", "Count", "In the control")
    return [
        _side_by_side(f"Phone confusions: {verdict}", "", {name: _totals(sides[name]) for name in sides}),
        without_empty_columns(ReportTable("Leading confusions", header, leading)),
        _side_by_side("Confusions within a class", "Class", {name: _within(sides[name]) for name in sides}),
    ]


def _totals(side: ConfusionCounts) -> dict[str, str]:
    counts = {
        "Aligned pairs": side.aligned,
        "Confused within a class": side.within_class,
        "Confused between classes": side.between_classes,
        "Inserted": side.insertions,
        "Deleted": side.deletions,
    }
    shares = {"Confusion rate": percent(side.rate), _INTERVAL: span(side.rate_interval, 1, 100)}
    return shares | {name: f"{count:,}" for name, count in counts.items()}


def _within(side: ConfusionCounts) -> dict[str, str]:
    return {name: ABSENT if rate is None else percent(rate) for name, rate in side.within_class_rates.items()}


def missing_table(result: Comparison) -> ReportTable:
    rows = [(_MEASURES[key], why) for key, why in result.not_available.items()]
    return ReportTable("Not available", (), rows, 2)


def ranking_tables(results: Sequence[Comparison]) -> list[ReportTable]:
    """Ranks the masks by their loss, then by the SII in noise without hearing aids and with them."""
    results = of_masks(results)
    rows = []
    for each in results:
        loss = number(each.depth_db), span(each.depth_interval_db)
        rows.append((each.mask, each.verdict, place(each.rank_by_depth), *loss))
    header = ("Mask", "Verdict", "Place", "Loss 4–7 kHz, dB", _INTERVAL)
    title = f"Ranking by loss ({_SOUND_ONLY}): 1 is best, and a range is a tie"
    by_loss = without_empty_columns(ReportTable(title, header, rows, 2))
    return [by_loss, *map(_sii_ranking, words.sii_rankings(results)), *_ear_tables(results)]


def _ear_tables(results: Sequence[Comparison]) -> list[ReportTable]:
    """The SII in noise of each ear alone, with and without an aid."""
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for result in results:
        for name, ear in result.ears.items():
            for how, scores in (("", ear.sii), (", aided", ear.sii.aided if ear.sii else None)):
                if scores:
                    column = columns[f"{name.capitalize()}{how}"]
                    column["no mask"] = number(scores.noise_clear, 3)
                    column[result.mask] = number(scores.noise_masked, 3)
    return [_side_by_side("SII in noise for each ear alone", "Mask", columns)] if columns else []


def _sii_ranking(ranking: words.SiiRanking) -> ReportTable:
    clear = next(iter(ranking.scores.values()))
    rows = [("no mask", "", number(clear.quiet_clear, 3), number(clear.noise_clear, 3), "")]
    for mask, scores in ranking.scores.items():
        indices = number(scores.quiet_masked, 3), number(scores.noise_masked, 3)
        rows.append((mask, place(ranking.ranks[mask]), *indices, number(scores.snr_loss_db)))
    header = ("Mask", "Place in noise", "SII in quiet", "SII in noise", "Equivalent loss, dB")
    return ReportTable(f"Ranking by SII ({_SOUND_ONLY}) for {ranking.listener}", header, rows)


def files_table(results: Sequence[Comparison], most: int | None = None) -> ReportTable:
    rows = []
    for result in results:
        cause = f"no partner in {result.mask}" if len(results) > 1 else "no partner"
        rows += [(cause, file) for file in result.unmatched]
    rows += dict.fromkeys(("failed", failure) for result in results for failure in result.failures)
    if most and len(rows) > most:
        rows[most:] = [("", f"and {len(rows) - most:,} more, which --format json lists")]
    return ReportTable("Files left out", (), rows, 2)
