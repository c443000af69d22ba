"""The HTML report of a comparison."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from maskspeech.audio.reader import Upload
from maskspeech.comparison.hearing.listener import Listener
from maskspeech.comparison.pairs import Excerpt
from maskspeech.comparison.report import figures, listener_tables, study, tables, words
from maskspeech.comparison.report.players import players_of
from maskspeech.comparison.result import WRONG_PAIRS, Comparison
from maskspeech.comparison.run import Findings
from maskspeech.support.reports.page import render_page
from maskspeech.support.reports.tables import renamed
from maskspeech.support.version import __version__

_MOST_MASKS_ACROSS = 5


def report_html(findings: Findings) -> str:
    """The recordings are read again, for the players."""
    results, listener = without_folders(findings), findings.listener
    examples = [findings.examples.get(result.mask) for result in findings.results]
    several = len(results) > 1
    return render_page(
        Path(__file__).with_name("comparison.html"),
        f"What {len(results)} masks do to speech" if several else "What the mask does to speech",
        date=date.today().isoformat(),
        clear_name=findings.matched.clear_name,
        ranking=words.ranking_conclusion(results) if several else None,
        verdicts=words.verdicts(results),
        listener=listener,
        left_out=words.left_out(results) if several else [],
        ranking_tables=tables.ranking_tables(results) if several else [],
        warnings=tables.warnings_of(results),
        all_bands=[*map(tables.all_bands_table, _in_groups(tables.of_masks(results)))] if several else [],
        curves=figures.curves_picture(tables.of_masks(results) if several else results),
        audiogram=figures.audiogram_picture(listener.audiogram) if any(each.sii for each in results) else [],
        masks=[_section(*each, listener) for each in zip(results, examples, strict=True)],
        program_tables=[
            each for some in _in_groups(results) for each in listener_tables.program_tables(some)
        ],
        program_cautions=listener_tables.program_cautions(results),
        changes=study.changes_tables(results),
        class_changes=[study.class_changes_table(result, every_test=True) for result in results],
        method=study.METHOD,
        change_pictures=[
            each for name in study.MAIN_MEASURES for each in figures.changes_picture(results, name)
        ],
        speakers=[table for result in results for table in study.speaker_tables(result)],
        files=tables.files_table(results),
        version=__version__,
    )


def _in_groups(results: list[Comparison]) -> list[list[Comparison]]:
    """Splits the masks evenly into groups whose columns fit across a printed page."""
    count = math.ceil(len(results) / _MOST_MASKS_ACROSS)
    return [results[at * len(results) // count : (at + 1) * len(results) // count] for at in range(count)]


def _section(result: Comparison, example: Sequence[Excerpt] | None, listener: Listener) -> dict[str, object]:
    wrong_pair = result.verdict in WRONG_PAIRS
    confusions = None if wrong_pair else result.confusions
    return {
        "result": result,
        "wrong_pair": wrong_pair,
        "details": words.details(result),
        "sii_tables": listener_tables.sii_tables(result),
        "program_sentence": words.program_sentence(result),
        "sounds_picture": figures.sounds_picture(result),
        "sounds_table": tables.sounds_table(result),
        "confusion_pictures": figures.confusion_pictures(confusions),
        "confusion_tables": tables.confusion_tables(confusions),
        "players": players_of(result, example, listener) if example else None,
        "figures_table": tables.figures_table(result),
        "tables": [table(result) for table in (tables.about_table, tables.bands_table, tables.missing_table)],
    }


def without_folders(findings: Findings) -> list[Comparison]:
    """A folder's name may identify a patient, so files are named alone, or with their speaker in a study."""
    matched = findings.matched
    paths = [path for job in matched.jobs for path in job.paths]
    paths += [each.name for job in matched.jobs for each in job.sides if isinstance(each, Upload)]
    names = {path: Path(path).name for path in paths}
    is_study = len({job.speaker for job in matched.jobs}) > 1
    for take in matched.listed:
        names[str(take.source)] = Path(str(take.source)).name + f" ({take.speaker})" * is_study
    short = partial(renamed, names=names)
    return [
        replace(
            result,
            mask=matched.report_names.get(result.mask) or short(result.mask),
            warnings=[*map(short, result.warnings)],
            failures=[*map(short, result.failures)],
            unmatched=[*map(short, result.unmatched)],
            not_available={key: short(reason) for key, reason in result.not_available.items()},
        )
        for result in findings.results
    ]
