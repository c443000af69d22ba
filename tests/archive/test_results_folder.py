import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from archives import recordings, results, stored
from commands import run, succeed
from voices import voice, write_wav

from maskspeech import load
from maskspeech.archive import detection
from maskspeech.archive.answering import answer, reassign, rename, undo
from maskspeech.archive.order import Progress
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.detection.answers import Correction, corrected_speakers
from maskspeech.detection.speakers.spans import numbered_speakers
from maskspeech.model.file import load_model, save_model
from maskspeech.support.errors import AudioError, UsageError
from maskspeech.timelines.interval import Interval

pytestmark = pytest.mark.usefixtures("no_children")


def detect(*arguments):
    return succeed("detect", *arguments, "-o", "out", "--jobs", 1)


def shown(folder, number):
    return [(each.start, each.end, each.speaker, each.source) for each in folder.timeline(number)]


@pytest.fixture
def folder():
    write_wav(Path("talk.wav"), voice(12))
    detect("talk.wav", "--speakers", 1)
    with ResultsFolder("out") as opened:
        yield opened


@pytest.fixture
def no_decoding(monkeypatch):
    return lambda: monkeypatch.setattr(detection, "read", lambda *_: pytest.fail("a recording was decoded"))


def test_a_folder_lists_its_latest_run_and_numbers_stay():
    recordings(Path(), "a.wav", "b.wav", "Ç.wav")
    detect("a.wav", "b.wav")
    with ResultsFolder("out") as folder:
        number = folder.find("b.wav").number
        run("detect", "Ç.wav", "gone.wav", "b.wav", "-o", "out", "--channel", 1)
        assert [(each.name, each.channel) for each in folder.recordings()] == [("Ç.wav", 1), ("b.wav", 1)]
        assert [each.number for each in folder.recordings(1)] == [number]
        assert [each.name for each in folder.search("ç", 0, 5)] == ["Ç.wav"]
        assert (len(folder), folder.find("a.wav").in_latest_run) == (2, False)
        assert folder.failures() == [("gone.wav", "gone.wav does not exist")]
        assert folder.result(number) == load().detect("b.wav")
        assert len(folder.evidence(number).rows) == 1
        folder.check_sound(folder.recording(number))
        write_wav(Path("b.wav"), voice(2))
        with pytest.raises(AudioError, match="no longer the sound"):
            folder.check_sound(folder.recording(number))


def test_a_search_reads_no_further_than_its_last_hit():
    detect(recordings(Path("in"), "a.wav", "b.wav", "c.wav", "d.wav"))
    with ResultsFolder("out") as folder:
        read = []
        folder.database.connection.row_factory = lambda _, row: read.append(row) or row
        assert [each.name for each in folder.search("", 0, 1)] == ["in/a.wav"]
    assert "in/d.wav" not in str(read)


def test_answers_lie_over_the_labels_and_can_be_undone(folder, no_decoding):
    no_decoding()
    before = folder.result(1)
    answer(folder, 1, [Interval(2.5, 8, "mask", "speaker 1")])
    answer(folder, 1, [Interval(7, 99, "uncertain"), Interval(3, 4, None)], "talk.eaf")
    checked = [(each.start, each.end, each.label, each.source) for each in folder.timeline(1) if each.checked]
    assert checked == [(2.5, 3, "mask", "review"), (4, 7, "mask", "review"), (7, 12, "uncertain", "talk.eaf")]
    assert all(each.p_mask is not None for each in folder.result(1).segments)
    assert undo(folder).corrections[0].source == "talk.eaf"
    assert [(each.start, each.end) for each in folder.timeline(1) if each.checked] == [(2.5, 8)]
    assert undo(folder)
    assert (undo(folder), folder.answered()) == (None, [])
    assert folder.result(1) == before


def test_an_answer_teaches_the_speakers_other_speech(folder):
    answer(folder, 1, [Interval(0, 5, "clear")])
    clear = folder.result(1)
    answer(folder, 1, [Interval(0, 5, "mask")])
    masked = folder.result(1)
    assert {each.basis for each in clear.speakers + masked.speakers} == {"reference"}
    assert clear.p_mask < 0.5 < masked.p_mask
    folder.refresh()
    assert results("out") == [masked.to_dict()]


def test_answers_and_names_outlast_a_kill_a_rerun_and_a_new_model(folder):
    rename(folder, 1, "speaker 1", "Zoë")
    with ResultsFolder("out") as killed:  # It is saved, but not yet judged.
        killed.log.add(killed.recording(1).sound, [Correction([(0, 5)], "review", "clear")])
    assert folder.result(1).speakers[0].basis == "reference"
    before, rows = shown(folder, 1), stored(Path("out"))
    save_model(replace(load_model(), speakers=("someone",)), Path("new.model"))
    detect("talk.wav", "--speakers", 1, "--model", "new.model")
    assert shown(folder, 1) == before == [(0, 5, "Zoë", "review"), (5, 12, "Zoë", "model")]
    assert results("out")[0]["speakers"][0]["name"] == "Zoë"
    assert stored(Path("out"))[:1] == rows


def test_a_folder_whose_model_is_gone_still_takes_answers():
    save_model(replace(load_model(), speakers=("someone",)), Path("my.model"))
    detect(recordings(Path("in"), "a.wav"), "--model", "my.model")
    Path("my.model").unlink()
    with ResultsFolder("out") as folder:
        answer(folder, 1, [Interval(0, 1, "mask")])
        assert ([each.label for each in folder.timeline(1)], folder.model) == (["mask"], None)


def test_another_setting_is_judged_from_the_kept_evidence(folder, no_decoding):
    no_decoding()
    detect("talk.wav", "--reference-span", "0:4", "--prior", 0.2)
    assert results("out") == [load().detect("talk.wav", reference_span=(0, 4), prior=0.2).to_dict()]


def test_the_note_on_tiers_outlasts_an_answer_and_tiers_can_be_named(folder):
    Path("a.rttm").write_text(
        "".join(f"SPEAKER a 1 0 12 <NA> <NA> {who} <NA> <NA>\n" for who in ("SPEECH", "A"))
    )
    detect("talk.wav", "--speakers", "a.rttm")
    answer(folder, 1, [Interval(0, 5, "clear")])
    assert any("Passed over: 'SPEECH'" in each for each in folder.result(1).warnings)
    detect("talk.wav", "--speakers", "a.rttm", "--tiers", "speech")
    assert [each["name"] for each in results("out")[0]["speakers"]] == ["SPEECH"]


def test_names_follow_times_when_another_model_numbers_the_voices_otherwise():
    renamed = Correction([(3, 7)], "review", speaker="Ann", renames=True)
    merged = Correction([(8, 10)], "review", speaker="speaker 1", speaks_at=(1, 3), renames=True)
    spans = numbered_speakers(np.array([5, 0, 0, 1, 1, 1, 1, 1, 2, 2]), np.zeros(10, bool))
    spans, _ = corrected_speakers(spans, [renamed, merged])
    assert [spans.names[each] for each in spans.speaker[1:]] == [
        *["speaker 2"] * 2,
        *["Ann"] * 5,
        *["speaker 2"] * 2,
    ]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (Interval(0, 1, "maybe"), "one of clear, mask"),
        (Interval(12, 13, "mask"), "lasts 12 s"),
        (Interval(float("nan"), 1, "mask"), "no stretch"),
        (Interval(0, 1, "mask", " "), "name needs"),
        (Interval(0, 1, "mask", "Ann \ud83d"), "valid Unicode"),
    ],
)
def test_a_wrong_answer_saves_none_of_its_step(folder, given, cause):
    with pytest.raises(UsageError, match=cause):
        answer(folder, 1, [Interval(0, 1, "clear"), given])
    assert folder.answered() == []


def test_a_folder_without_results_says_what_to_run():
    with pytest.raises(UsageError, match="maskspeech detect RECORDINGS -o nowhere"):
        ResultsFolder("nowhere")


def test_a_ledger_of_format_1_takes_answers_and_keeps_its_rows():
    shutil.copytree(Path(__file__).with_name("format-1"), "out")
    rows = stored(Path("out"))
    with ResultsFolder("out") as folder:
        (listed,) = folder.recordings()
        assert (listed.name, folder.evidence(1)) == ("/archive/a.wav", None)
        assert folder.result(1).p_mask == 0.75
        rename(folder, 1, "speaker 1", "Ann")
        answer(folder, 1, [Interval(0, 1, "clear")])
        folder.refresh()
    with ResultsFolder("out") as folder:
        assert shown(folder, 1) == [(0, 1, "Ann", "review"), (1, 2, "Ann", "model")]
    detect(recordings(Path("in"), "b.wav"))
    assert stored(Path("out"))[:1] == rows
    with closing(sqlite3.connect("out/ledger.sqlite")) as ledger:
        assert ledger.execute("PRAGMA user_version").fetchone() == (3,)


def test_the_rest_of_a_second_that_an_answer_reaches_into_keeps_its_speaker(folder):
    answer(folder, 1, [Interval(1.4, 4.6, "mask", "Ann")])
    rename(folder, 1, "Ann", "Bo")
    assert [each[:3] for each in shown(folder, 1)] == [
        (0, 1.4, "speaker 1"),
        (1.4, 4.6, "Bo"),
        (4.6, 12, "speaker 1"),
    ]


def test_speech_goes_to_another_person_and_only_what_was_checked_stays_checked(folder):
    answer(folder, 1, [Interval(2, 4, "mask"), Interval(10, 12, "clear", "Bo")])
    reassign(folder, 1, [Interval(0, 4), Interval(6, 8)], "Bo")
    seconds = [each for each in folder.timeline(1) for _ in range(int(each.start), int(each.end))]
    assert "".join(each.speaker[0] for each in seconds) == "BBBBssBBssBB"
    assert [at for at, each in enumerate(seconds) if each.checked] == [2, 3, 10, 11]


def test_a_folder_counts_the_time_that_is_checked_and_the_doubtful_time_that_is_left(folder):
    detect("talk.wav", "--speakers", 1, "--prior", 1 - folder.result(1).p_mask)
    assert folder.totals() == Progress(0, 12, 0, 12)
    answer(folder, 1, [Interval(0, 3, "uncertain")])
    assert (folder.totals(), folder.totals().is_settled) == (Progress(0, 12, 3, 9), False)
    answer(folder, 1, [Interval(3, 12, "mask")])
    assert (folder.recording(1).progress, folder.totals().is_settled) == (Progress(0, 12, 12, 0), True)


def test_a_folder_of_format_2_opens_with_its_evidence_and_answers():
    shutil.copytree(Path(__file__).with_name("format-2"), "out")
    with ResultsFolder("out") as folder:
        assert (folder.recording(1).microphone, folder.evidence(1).rows.shape) == ("hall", (4, 141))
        assert shown(folder, 1)[0] == (0, 1.5, "Zoë", "review")
        assert [(each.end, each.p_mask) for each in folder.timeline(1)] == [(1.5, None), (4, 0.9703)]
        undo(folder)
        assert shown(folder, 1) == [(0, 1.5, "Ann", "review"), (1.5, 4, "Ann", "model")]
