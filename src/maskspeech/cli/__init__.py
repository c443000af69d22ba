"""The command line: parse, call the library, print.

Each verb imports the library only when it runs, so that `detect` starts fast and needs no extra.
"""

import atexit
import errno
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from maskspeech import __version__
from maskspeech.cli.console import log_to_stderr, progress_display, tolerate_any_text
from maskspeech.cli.signals import stopping_cleanly
from maskspeech.support import progress
from maskspeech.support.errors import MaskSpeechError, UsageError

# Each is a function of that name, in a module of that name.
VERBS = (
    "detect",
    "simulate",
    "train",
    "evaluate",
    "inspect",
    "features",
    "compare",
    "restore",
    "review",
    "reproduce",
    "listen",
    "serve",
    "encode",
)
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

_log = logging.getLogger(__name__)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"maskspeech {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Hear whether a speaker wears a face mask, and measure what a mask does to speech."""


def _with_a_place(error: Exception) -> str:
    """Our own writers name their file, so a nameless full disk was met in one of the other places."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT) and not error.filename:
        return f"cannot write standard output, or a temporary file: {error.strerror}"
    return str(error)


def app_with(verbs: Sequence[str] = VERBS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
    app.callback()(_options)
    for verb in verbs:
        app.command()(getattr(import_module(f"maskspeech.cli.verbs.{verb}"), verb))
    return app


def _shorten_start_and_exit() -> None:
    """A process that runs one command needs few searches for garbage, and none for pydantic plugins."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0 if all was done, 1 if some input failed, and 2 if the call was wrong."""
    tolerate_any_text()
    if arguments is None:
        _shorten_start_and_exit()
    # Building the options of all verbs would take longer than judging a clip.
    called = [word for word in (sys.argv[1:] if arguments is None else arguments)[:1] if word in VERBS]
    with stopping_cleanly(), log_to_stderr(), progress.shown_by(progress_display):
        try:
            app_with(called or VERBS)(arguments, prog_name="maskspeech")
        except (MaskSpeechError, OSError) as error:
            _log.error("%s", _with_a_place(error))
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except Exception as error:
            _log.error("unexpected %s: %s. This is a bug; please report it", type(error).__name__, error)
            if sys.flags.dev_mode:
                raise
            sys.exit(1)
