"""Files that are written whole or not at all and known by their digest, and users' text that stays text."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from maskspeech.errors import MaskSpeechError, UsageError

SCRATCH_PATTERN = ".*.partial"


def check_writable(path: Path) -> None:
    """Make the folder of `path`, so that long work does not end at an output that cannot exist."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; give a file name")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MaskSpeechError(f"cannot write {path}: {error.strerror} ({error.filename})") from error


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block ends without an error."""
    check_writable(path)
    scratch = path.with_name(SCRATCH_PATTERN.replace("*", os.urandom(8).hex()))
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise MaskSpeechError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def file_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula.

    >>> spreadsheet_text("=1+1.wav"), spreadsheet_text("a.wav")
    ("'=1+1.wav", 'a.wav')
    """
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def printable(text: str) -> str:
    """Users' text without the control characters that would steer a terminal or break an image."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
