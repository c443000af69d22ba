"""`maskspeech inspect`."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from maskspeech.cli.options import Positive


def inspect(
    path: Annotated[
        Path,
        typer.Argument(metavar="CORPUS_OR_MODEL", help="A folder, a manifest, a model file, or `bundled`."),
    ],
    positive: Positive = None,
) -> None:
    """Show what a corpus holds and whether anything gives its labels away, or how a model was made.

    Example: `maskspeech inspect my-corpus`
    """
    from maskspeech.model.file import load_model, names_model
    from maskspeech.research.reports.inspection import corpus_tables, model_tables
    from maskspeech.support.reports.terminal import tables_text

    if not path.is_dir() and names_model(path):
        print(tables_text(model_tables(load_model(path))))
        return
    from maskspeech.research.corpus.load import load_corpus
    from maskspeech.research.corpus.splits import check_partitions
    from maskspeech.research.corpus.survey import survey

    corpus = load_corpus(path, positive)
    seconds, shortcuts = survey(corpus)
    print(tables_text(corpus_tables(corpus, seconds, shortcuts)), flush=True)
    if not sys.stdout.isatty():  # Otherwise they are on the screen already.
        for shortcut in shortcuts:
            logging.getLogger(__name__).warning("%s", shortcut)
    check_partitions(corpus)
