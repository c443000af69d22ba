"""`maskspeech review`."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from maskspeech.support.errors import require_extra

_log = logging.getLogger(__name__)


def review(
    results: Annotated[Path, typer.Argument(metavar="RESULTS_DIR", help="The folder of `detect -o`.")],
    port: Annotated[
        int, typer.Option(min=0, max=65_535, help="The port to listen on, or 0 for any free one.")
    ] = 8001,
) -> None:
    """Check an archive's labels by ear, in your browser. Your answers improve the other labels.

    Example: `maskspeech review results/`
    """
    require_extra("live", "fastapi", "fastapi_offline", "uvicorn", "python_multipart", "websockets")
    from maskspeech.archive.answering import warn_of_unused_answers
    from maskspeech.archive.exchange import exchange
    from maskspeech.archive.exchange.incoming import take_corrections
    from maskspeech.archive.results_folder import ResultsFolder
    from maskspeech.archive.run import only_run
    from maskspeech.server.review.app import serve

    with ResultsFolder(results) as folder:
        take_corrections(folder)
        warn_of_unused_answers(folder)
        # Ctrl-C and SIGTERM are how a review is meant to end.
        with suppress(KeyboardInterrupt, SystemExit):
            serve(folder, port)
        _log.info("Your answers are saved. Bringing the tables in %s up to date", results)
        with only_run(results):
            exchange(folder)
