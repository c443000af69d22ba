"""`maskspeech features`: recordings → a table of frames."""

from pathlib import Path
from typing import Annotated

import typer


def features(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")],
    name: Annotated[
        str, typer.Option("--features", metavar="NAME", help="The feature set, such as compare130 or phones.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .csv, .parquet, .npz or .arff file; for phones, .csv or .TextGrid.",
        ),
    ],
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="MODEL", help="The model whose boaw, audeep or backbone to use."),
    ] = None,
) -> None:
    """Write a feature set as a table: a row for each frame, with its file, chunk and time.

    Example: `maskspeech features interviews/ --features compare130 -o frames.parquet`
    """
    from maskspeech.features.export import export_features
    from maskspeech.features.sets import feature_set
    from maskspeech.model.file import load_model
    from maskspeech.model.fitted_features import fitted_features

    chosen = fitted_features(load_model(model), name) if model else feature_set(name)
    if export_features(paths, chosen, output):
        raise typer.Exit(1)
