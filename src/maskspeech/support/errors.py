"""The exceptions that users see. Each message names the file and the cause."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class MaskSpeechError(Exception):
    """Base of every error that maskspeech raises on purpose."""


class AudioError(MaskSpeechError):
    """A recording cannot be read."""


class TooLongError(AudioError):
    """Audio runs past a limit on its duration."""


class CorpusError(MaskSpeechError):
    """A corpus is malformed, or unfit for what was asked of it."""


class ModelError(MaskSpeechError):
    """A model file is missing, damaged or of a newer format."""


class UsageError(MaskSpeechError, ValueError):
    """The call itself is wrong: an argument, a recipe or a setting."""


class MissingExtraError(MaskSpeechError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def errors_in(place: object, kind: type[Exception] = ValueError) -> Iterator[None]:
    """Raises a parser's ValueError again as `kind`, with the file or the row in front of its cause."""
    try:
        yield
    except ValueError as error:
        raise kind(f"{place}: {error}") from error


def first_line(error: Exception) -> str:
    """Shortens another library's error, so that one of ours can quote it."""
    return str(error).strip().partition("\n")[0][:200]


def require_extra(extra: str, *modules: str) -> None:
    """Fail with the install command unless all of `modules` can be imported."""
    for module in modules:
        if find_spec(module) is None:
            # This Python's own pip extends what is installed. Another would seek the name on PyPI.
            python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
            raise MissingExtraError(
                f'this needs {module}; run: {python} -m pip install "maskspeech[{extra}]"'
            )
