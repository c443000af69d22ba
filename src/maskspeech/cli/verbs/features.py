"""`maskspeech features`: recordings → tables of frames."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from maskspeech.cli.options import DEFAULT_TIMEOUT_SECONDS, FilesFrom, Jobs, Scheduler, Timeout
from maskspeech.support.errors import UsageError
from maskspeech.support.storage import only_writer


def features(
    name: Annotated[
        str, typer.Option("--features", metavar="NAME", help="The feature set, such as compare130 or phones.")
    ],
    output: Annotated[
        str,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE|DIR",
            help="A .csv, .parquet, .npz or .arff file; for phones, .csv or .TextGrid. "
            "A folder gets a table for each recording, and a rerun skips what is done.",
        ),
    ],
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="For features that are learnt, such as boaw: the model that learnt them.",
        ),
    ] = None,
    table_format: Annotated[
        Literal["csv", "parquet", "npz", "arff", "textgrid"] | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="The format of the tables, if -o is a folder. Default: csv.",
        ),
    ] = None,
    files_from: FilesFrom = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT_SECONDS,
) -> None:
    """Write a feature set as a table: a row for each frame, with its file, chunk and time.

    Example: `maskspeech features interviews/ --features compare130 -o frames.parquet`

    For an archive: `maskspeech features recordings/ --features compare130 -o frames/`
    """
    from maskspeech.archive.dispatch import Resources
    from maskspeech.archive.extraction import ExtractionJob, ExtractionRun, chosen_features, export_features
    from maskspeech.archive.job import ModelFile
    from maskspeech.archive.listing import given_paths, list_entries

    given, target = given_paths(paths, files_from), Path(output)
    if output.endswith(("/", os.sep)) or target.is_dir() or not target.suffix:
        resources = Resources(jobs, scheduler, timeout)
        job = ExtractionJob.of(name, model, table_format or "csv", target)
        with ExtractionRun.completed(job, list_entries(given), target, resources) as run:
            failed = bool(run.errors)
    elif table_format or scheduler is not None or (jobs or 1) > 1 or timeout != DEFAULT_TIMEOUT_SECONDS:
        raise UsageError(
            f"--format, --jobs, --scheduler and --timeout need a folder for -o, and {output} names one table"
        )
    else:
        chosen = chosen_features(name, ModelFile.of(model) if model else None)
        with only_writer(target):
            failed = bool(export_features(given, chosen, target))
    if failed:
        raise typer.Exit(1)
