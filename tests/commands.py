"""Running the command line inside the test's own process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from maskspeech.cli import main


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
