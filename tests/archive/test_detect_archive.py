import io
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from archives import recordings, results, stored, summary
from commands import run, succeed
from voices import voice, write_wav

from maskspeech import Result, Segment, load
from maskspeech.archive import run as archive_run
from maskspeech.archive.detection import result_of
from maskspeech.archive.job import settings_key
from maskspeech.archive.listing import given_paths
from maskspeech.archive.stored.opening import open_database
from maskspeech.model.file import load_model, save_model

ODD_NAMES = ["=1+1,.wav", "a.flac", "a.wav", 'b "x"\r\n.wav', os.fsdecode(b"caf\xe9.wav"), "deep/a.wav"]


pytestmark = pytest.mark.usefixtures("no_children")


def detect(*arguments):
    return run("detect", *arguments, "-o", "out", "--jobs", 1)


def test_every_recording_gets_a_row_and_its_own_result():
    recordings(Path(), *ODD_NAMES)
    Path("@empty.wav").touch()
    Path("bare").mkdir()
    result = detect(*ODD_NAMES, "./deep", "@empty.wav", "gone.wav", "bare")
    assert (result.code, result.out) == (1, "")
    assert "6 done, 0 finished earlier, 3 failed" in result.err
    assert results("out")[:6] == [load().detect(name).to_dict() for name in ODD_NAMES]
    rows = summary("out")
    assert [row["file"] for row in rows[:6]] == [
        "'=1+1,.wav",
        *ODD_NAMES[1:4],
        r"caf\udce9.wav",
        "deep/a.wav",
    ]
    assert [row["p_mask"] for row in rows[:6]] == [str(line["p_mask"] or "") for line in results("out")[:6]]
    assert [(row["status"], row["error"]) for row in rows[5:]] == [
        ("done", ""),
        ("failed", "'@empty.wav is empty"),
        ("failed", "gone.wav does not exist"),
        ("failed", "bare holds no audio files"),
    ]


def test_a_rerun_does_only_what_is_new_changed_or_failed(tmp_path):
    folder = recordings(Path("in"), "changed.wav", "removed.wav", "same.wav")
    (folder / "mended.wav").touch()
    detect("in")
    before = (folder / "changed.wav").stat()
    write_wav(folder / "changed.wav", voice(1, 9))
    os.utime(folder / "changed.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    recordings(folder, "mended.wav", "new.wav")
    (folder / "removed.wav").unlink()
    assert "3 done, 1 finished earlier, 0 failed" in detect("in").err
    assert results("out") == [load().detect(path).to_dict() for path in sorted(folder.iterdir())]

    respelt = detect(tmp_path / "in", "--format", "json")
    assert "0 done, 4 finished earlier" in respelt.err
    assert respelt.lines == results("out")
    assert respelt.lines[0]["file"] == str(tmp_path / "in" / "changed.wav")


def test_a_recording_that_arrives_during_the_run_is_judged_and_missed_once_it_has_gone(monkeypatch):
    monkeypatch.setattr(archive_run, "check_writable", lambda _: recordings(Path(), "late.wav"))
    assert detect("late.wav").code == 0
    assert results("out") == [load().detect("late.wav").to_dict()]
    monkeypatch.setattr(archive_run, "check_writable", lambda _: None)
    Path("late.wav").unlink()
    assert "0 done, 0 finished earlier, 1 failed" in detect("late.wav").err


def test_another_model_reference_or_setting_is_noticed_and_loses_nothing():
    recordings(Path(), "a.wav")
    model = load_model()
    save_model(model, Path("my.model"))
    write_wav(Path("clear.wav"), voice(4))
    call = ("a.wav", "--model", "my.model", "--reference", "clear.wav")
    detect(*call)
    first = results("out")
    changed = detect(*call, "--prior", 0.1)
    assert "other settings" in changed.err
    assert results("out")[0]["p_mask"] < first[0]["p_mask"]
    assert "0 done, 1 finished earlier" in detect(*call).err
    assert results("out") == first
    write_wav(Path("clear.wav"), voice(4, 1))
    assert "1 done" in detect(*call).err
    save_model(replace(model, speakers=("someone",)), Path("my.model"))
    assert "1 done" in detect(*call).err


def test_an_archive_that_is_away_for_a_while_keeps_its_results():
    recordings(Path("in"), "a.wav")
    detect("in/a.wav")
    Path("in").rename("away")
    assert detect("in/a.wav").code == 1
    Path("away").rename("in")
    assert "0 done, 1 finished earlier" in detect("in/a.wav").err


def test_a_long_run_says_what_is_left_and_keeps_the_summary_current(monkeypatch):
    monkeypatch.setattr(archive_run, "_LEAST_SECONDS_BETWEEN_SUMMARIES", 0)
    write, seen = archive_run.write_summary, []

    def write_and_read(*arguments):
        write(*arguments)
        seen.append(sorted(row["status"] for row in summary("out")))

    monkeypatch.setattr(archive_run, "write_summary", write_and_read)
    assert "1 of 2 recordings are left: about" in detect(recordings(Path("in"), "a.wav", "b.wav")).err
    assert seen == [["done", "pending"], ["done", "done"]]


@pytest.mark.parametrize(
    "content",
    [b"a b\n\nc", b"\xef\xbb\xbfa b\r\nc\r\n", b"a b\0c\0", "a b\r\nc\r\n".encode("utf-16")],
    ids=["plain", "notepad", "find", "powershell"],
)
def test_a_list_is_read_however_it_was_saved(content, monkeypatch):
    Path("list").write_bytes(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert given_paths(["first"], "list") == ["first", *given_paths(None, "-")] == ["first", "a b", "c"]


def test_a_list_alone_names_the_recordings():
    recordings(Path(), "a.wav")
    Path("list.txt").write_text("a.wav\n")
    assert succeed("detect", "--files-from", "list.txt", "--format", "json").lines[0]["file"] == "a.wav"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give a PATH"),
        (["--files-from", "gone.txt"], "gone.txt cannot be read"),
        (["--files-from", "summary.csv"], "lists no recordings"),
        (["--files-from", "a.wav"], "not a list of paths"),
        (["a.wav", "-o", "a.wav"], "a.wav is a file"),
        (["a.wav", "-o", "."], "summary.csv has no ledger beside it"),
        (["a.wav", "--scheduler", ""], "needs an address"),
        (["a.wav", "--scheduler", "tcp://127.0.0.1:x"], "needs an address"),
        (["a.wav", "--timeout", "0"], "more than 0 seconds"),
        (["a.wav", "--jobs", "2", "--scheduler", "tcp://127.0.0.1:0"], "not both"),
    ],
)
def test_a_wrong_call_says_why(arguments, cause):
    recordings(Path(), "a.wav")
    Path("summary.csv").touch()
    result = run("detect", *arguments)
    assert result.code == 2
    assert cause in result.err


@pytest.mark.parametrize(
    ("change", "cause"),
    [("user_version = 4", "newer archive format 4"), ("application_id = 7", "not a maskspeech ledger")],
)
def test_a_ledger_that_is_not_ours_to_write_is_left_alone(change, cause):
    shutil.copytree(Path(__file__).with_name("format-1"), "out")
    with closing(sqlite3.connect("out/ledger.sqlite")) as ledger:
        ledger.execute(f"PRAGMA {change}")
    before = Path("out/ledger.sqlite").read_bytes()
    result = detect("a.wav")
    assert result.code == 1
    assert cause in result.err
    assert Path("out/ledger.sqlite").read_bytes() == before


def test_a_damaged_ledger_is_named():
    Path("out").mkdir()
    Path("out/ledger.sqlite").write_text("not a database" * 100)
    assert "ledger.sqlite is damaged" in detect("a.wav").err


def test_a_ledger_of_format_1_opens_and_gives_its_stored_scores():
    shutil.copytree(Path(__file__).with_name("format-1"), "out")
    settings = {"model": "0" * 64, "threshold": 0.5, "maskspeech": "0.1.0"}
    with closing(open_database(Path("out"), "detect")) as ledger:
        row = ledger.get("results", settings=settings_key(settings), path="/archive/a.wav", stamp="64044 1 1")
    assert result_of("a.wav", row["json"]) == Result(
        "a.wav", "mask", 0.75, 2, 1.5, [], [Segment(0, 2, "mask", 0.75)]
    )
    assert len(stored(Path("out"))) == 1
