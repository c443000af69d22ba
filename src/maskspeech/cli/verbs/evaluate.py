"""`maskspeech evaluate`."""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import maskspeech
from maskspeech.cli.console import each_warning_once

_log = logging.getLogger(__name__)


@each_warning_once()
def evaluate(
    path: Annotated[Path, typer.Argument(metavar="CORPUS", help="A folder or a manifest, with labels.")],
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="A model file. Give it several times to compare models in one table. "
            "Default: the bundled model.",
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="The model that the others are compared with. Default: the first --model."
        ),
    ] = None,
    partition: Annotated[
        Literal["train", "devel", "test", "all"] | None,
        typer.Option(
            case_sensitive=False,
            help="The part of the corpus to score. Default: test if it has labels, else devel, else all, "
            "leaving out the recordings that a model was trained on.",
        ),
    ] = None,
    unit: Annotated[
        Literal["row", "chunk"],
        typer.Option(
            case_sensitive=False, help="Score each recording or span whole (row), or each second (chunk)."
        ),
    ] = "row",
    blind: Annotated[
        bool, typer.Option("--blind", help="Do not use the reference recordings that the corpus names.")
    ] = False,
    output_format: Annotated[
        Literal["text", "json", "latex"],
        typer.Option(
            "--format",
            case_sensitive=False,
            help="Print tables, a JSON line for each model, or a LaTeX table.",
        ),
    ] = "text",
    predictions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv",
            help="Write the model's answer for each item. For the ComParE and Kaggle corpora, this is the "
            "file to submit.",
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with the scores and figures.")
    ] = None,
    no_cues: Annotated[
        bool,
        typer.Option(
            "--no-cues",
            help="Leave out the report's slowest part, which finds the frequencies that a model relies on.",
        ),
    ] = False,
) -> None:
    """Score one or several models on a labelled corpus, with 95 % intervals.

    Example: `maskspeech evaluate my-corpus --model mine.model --report report.html`

    To compare models: `maskspeech evaluate my-corpus --model a.model --model b.model --format latex`
    """
    result = maskspeech.evaluate(
        path,
        models or None,
        against=against,
        partition=partition,
        unit=unit,
        blind=blind,
        predictions=predictions,
        report=report,
        no_cues=no_cues,
    )
    if output_format == "json":
        print(*(json.dumps(each, allow_nan=False) for each in result.to_dicts()), sep="\n")
    else:
        print(result.to_latex().rstrip() if output_format == "latex" else result.to_text())
    if output_format != "text" or not sys.stdout.isatty():  # Otherwise they are on the screen already.
        for warning in result.warnings:
            _log.warning("%s", warning)
