"""`maskspeech compare`."""

import json
import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from maskspeech.cli.options import Alphabet, TextGrids, Tier

_log = logging.getLogger(__name__)


def compare(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="CLEAR MASKED...",
            help="A recording or folder without a mask, then one for each mask. Or a study's manifest or "
            "folder. Or tables of curves and typical masks: surgical, ffp2, n95, cloth, transparent.",
        ),
    ],
    control: Annotated[
        str | None,
        typer.Option(
            metavar="CLEAR2", help="A second clear recording, to show which confusions arise without a mask."
        ),
    ] = None,
    audiogram: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|NAME",
            help="The listener's dB HL by frequency, as CSV or xlsx, or a typical audiogram: very-mild, "
            "mild, moderate, moderately-severe, severe, very-severe, profound, steep-very-mild, steep-mild "
            "or steep-severe.",
        ),
    ] = None,
    listener: Annotated[str, typer.Option(metavar="NAME", help="The listener's name, for the report.")] = "",
    aids: Annotated[
        bool,
        typer.Option(help="With an audiogram, add the SII with hearing aids, and gain for a mask program."),
    ] = True,
    speech_level: Annotated[
        float,
        typer.Option(
            metavar="DB",
            help="The level of speech with no mask at the listener, in dB SPL. A normal voice at 1 m has 62.",
        ),
    ] = 62.35,
    snr: Annotated[
        float,
        typer.Option(metavar="DB", help="How far speech without a mask lies above the noise, for the SII."),
    ] = 5.0,
    phones: Annotated[
        bool, typer.Option(help="Add the slow measures: confusions, classes of sound and STOI.")
    ] = True,
    textgrids: TextGrids = True,
    tier: Tier = "",
    alphabet: Alphabet = "auto",
    output_format: Annotated[
        Literal["text", "json", "csv"], typer.Option("--format", case_sensitive=False, help="What to print.")
    ] = "text",
    measures: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE.csv",
            help="Write Praat's measures of each recording, and test their changes. Needs the praat extra.",
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with figures and audio.")
    ] = None,
    equaliser: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Write the curve that undoes the mask: NAME.wav (impulse response), "
            "NAME.txt (Equalizer APO) or NAME.audacity.txt. May be repeated.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let an output replace a WAV file or another table.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes to work with. Default: one per core.")
    ] = None,
) -> None:
    """Measure what a mask does to speech: how much is lost, which sounds, and which mask is best.

    Example: `maskspeech compare clear.wav masked.wav --report mask.html`
    """
    from maskspeech.comparison.hearing.listener import make_listener
    from maskspeech.comparison.pairing.inputs import match_paths
    from maskspeech.comparison.phonetic.textgrids import TextGridOptions
    from maskspeech.comparison.report.outputs import Outputs
    from maskspeech.comparison.report.spreadsheet import comparison_csv
    from maskspeech.comparison.report.tables import notices
    from maskspeech.comparison.report.text import comparison_text
    from maskspeech.comparison.run import compare_masks

    who, matched = make_listener(audiogram, snr, speech_level, aids, listener), match_paths(paths, control)
    outputs = Outputs(report, equaliser or [], measures)
    outputs.check(matched, audiogram, overwrite)
    findings = compare_masks(
        matched, who, phones, TextGridOptions(textgrids, tier, alphabet), jobs, bool(measures)
    )
    results = findings.results

    if output_format == "json":
        for result in results:
            print(json.dumps(result.to_dict(), allow_nan=False))
    elif output_format == "csv":
        print(comparison_csv(results), end="")
    else:
        print(comparison_text(results))
    if output_format != "text":  # The text holds them already.
        for notice in notices(results):
            _log.warning("%s", notice)
    failures = dict.fromkeys(failure for result in results for failure in result.failures)
    for failure in failures:
        _log.error("%s", failure)
    for name, shown in matched.report_names.items():
        if report and len(results) > 1 and shown != Path(name).name:
            _log.info("The report leaves out folders, and calls %s “%s”", name, shown)
    outputs.write(findings)
    if failures:
        raise typer.Exit(1)
