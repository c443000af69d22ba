"""The options that several verbs share."""

from typing import Annotated

import typer

DEFAULT_TIMEOUT_SECONDS = 120.0

ModelName = Annotated[str | None, typer.Option(help="A model file. Default: the bundled model.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
FilesFrom = Annotated[
    str | None, typer.Option(metavar="LIST", help="A file with a path on each line; - for standard input.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="Recordings to work on at once. Default: one for each core.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Do the work on the workers of this Dask scheduler.")
]
Timeout = Annotated[
    float,
    typer.Option(metavar="SECONDS", help="One of many recordings fails after so long with no progress."),
]
