import os
from pathlib import Path

import pytest
from archives import recordings, summary
from commands import run, succeed
from praatio import textgrid

BANDS = ("--features", "bands")


pytestmark = pytest.mark.usefixtures("no_children")


def extract(*arguments):
    return run("features", *arguments, "-o", "out", "--jobs", 1)


def tables():
    return {row["file"]: Path("out", row["table"]) for row in summary("out") if row["table"]}


def test_names_that_collide_get_a_table_each():
    names = [
        "a.wav",
        "a.flac",
        "deep/a.wav",
        "a?.wav",
        "a*.wav",
        "ü" * 125 + ".wav",
        os.fsdecode(b"\xe9.wav"),
    ]
    recordings(Path(), *names)
    Path("empty.wav").touch()
    assert extract(*names, "empty.wav", *BANDS).code == 1
    for name, table in zip(names, tables().values(), strict=True):
        succeed("features", name, *BANDS, "-o", "alone.csv")
        assert table.read_bytes() == Path("alone.csv").read_bytes()
    assert [(row["rows"], row["error"]) for row in summary("out")[-2:]] == [
        ("49", ""),
        ("", "empty.wav is empty"),
    ]


def test_a_rerun_mends_lost_tables_and_another_format_overwrites_none():
    extract(recordings(Path("in"), "cut.wav", "kept.wav", "lost.wav"), *BANDS)
    whole = {path: path.read_bytes() for path in tables().values()}
    cut, _, lost = whole
    cut.write_text("file,")
    litter = lost.rename(lost.with_name(".0123.partial"))
    assert "2 done, 1 finished earlier" in extract("in", *BANDS).err
    assert not litter.exists()
    assert "3 done" in extract("in", *BANDS, "--format", "npz").err
    assert {path.suffix for path in tables().values()} == {".npz"}
    assert {path: path.read_bytes() for path in whole} == whole
    assert "holds the results of `features`" in run("detect", "in", "-o", "out").err
    assert "holds the results of `features`" in run("review", "out").err


def test_a_corrected_alignment_is_noticed():
    recordings(Path(), "a.wav")
    for phone in ("s", "m"):
        grid = textgrid.Textgrid()
        grid.addTier(textgrid.IntervalTier("phones", [(0, 1, phone)]))
        grid.save("a.TextGrid", "long_textgrid", includeBlankSpaces=True)
        assert "1 done" in extract("a.wav", "--features", "textgrid:ipa", "--format", "textgrid").err
        assert f'text = "{phone}"' in tables()["a.wav"].read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "one.csv", "--jobs", 2], "need a folder"),
        (["-o", "out", "--format", "textgrid"], "choose csv,"),
    ],
)
def test_a_wrong_call_says_why(arguments, cause):
    result = run("features", "a.wav", *BANDS, *arguments)
    assert result.code == 2
    assert cause in result.err
