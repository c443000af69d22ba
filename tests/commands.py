"""Running the command line inside the test's own process."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest
from typer.main import get_command

from maskspeech.cli import app_with, main

VERBS = get_command(app_with()).commands


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    assert "This is a bug" not in err.getvalue()
    return Run(stop.value.code, out.getvalue(), err.getvalue())


def succeed(*arguments):
    result = run(*arguments)
    assert result.code == 0, result.err
    return result


def written_since(folder, before=()):
    """Each file below `folder` with the time of its last change, but for those that are still as `before`."""
    files = {(path, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
    return files - set(before)


def parse(line):
    """Checks the flags and arguments of `maskspeech VERB ...`, and runs nothing."""
    _, verb, *arguments = shlex.split(line, comments=True)
    return VERBS[verb].make_context(verb, arguments)
