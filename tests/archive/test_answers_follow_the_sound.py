"""An answer belongs to the sound that it was given on, wherever that sound goes."""

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from archives import converted
from commands import run, succeed
from stored_files import STORED
from voices import RATE, voice, write_wav

from maskspeech.archive.answering import answer, undo
from maskspeech.archive.fingerprint import Fingerprinter
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.audio import Recording
from maskspeech.research.corpus.cache import fingerprints
from maskspeech.research.corpus.items import Item
from maskspeech.research.corpus.load import load_corpus
from maskspeech.timelines.interval import Interval

pytestmark = pytest.mark.usefixtures("no_children")

ONE, OTHER = voice(4), voice(4, 1)
GIVEN = [(0, 2, "mask")]
SAYS_MASK = ("--threshold", 0.0001, "--prior", 0.9999)
SAYS_CLEAR = ("--threshold", 0.9999, "--prior", 0.0001)


def detect(*arguments, source="in"):
    return succeed("detect", source, "--speakers", 1, "-o", "out", "--jobs", 1, *arguments)


def review(name, *given):
    with ResultsFolder("out") as folder:
        answer(folder, folder.find(name).number, [Interval(*each) for each in given])


def answers(name="in/a.wav", results="out"):
    with ResultsFolder(results) as folder:
        return [(s.start, s.end, s.label) for s in folder.timeline(folder.find(name).number) if s.checked]


def trained_on(results="out"):
    return [(os.path.relpath(each.path), each.start, each.end) for each in load_corpus(Path(results)).items]


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def replace_in(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


def hand_in(name, text):
    Path("out/corrected").mkdir(exist_ok=True)
    Path("out/corrected", name).write_text(text, "utf-8")


@pytest.fixture(autouse=True)
def _project(_in_scratch_folder, tmp_path, monkeypatch):
    write_wav(tmp_path / "project/in/a.wav", ONE)
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def _answered(no_children):
    detect("--format", "elan")
    review("in/a.wav", *GIVEN)


def fingerprint(samples, rate=RATE):
    return Fingerprinter(Recording((samples, rate))).fingerprint()


def test_a_fingerprint_survives_dither_and_tells_the_slightest_mask_from_none():
    noise = np.random.default_rng(0).triangular(-1, 0, 1, len(ONE))
    assert fingerprint(ONE).matches(fingerprint(np.round(ONE * 32768 + noise).astype(np.int16)))
    duller = np.convolve(ONE, [0.03, 0.94, 0.03], "same")  # It loses 0.5 dB at 4 kHz.
    for another in (duller, np.concatenate([ONE[: 3 * RATE], duller[3 * RATE :]]), np.roll(ONE, 160), OTHER):
        assert not fingerprint(ONE).matches(fingerprint(another))


@pytest.mark.usefixtures("_answered")
@pytest.mark.parametrize("name", ["b.wav", "a.flac"])
def test_answers_follow_a_recording_that_is_renamed_or_converted(name):
    converted("in/a.wav", f"in/{name}")
    Path("in/a.wav").unlink()
    assert "set aside" not in detect("--format", "elan").err
    assert (answers(f"in/{name}"), names_in("out/elan")) == (GIVEN, [f"{name[0]}.eaf"])
    assert name in Path(f"out/elan/{name[0]}.eaf").read_text()


@pytest.mark.usefixtures("_answered")
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_answers_follow_a_project_that_is_moved_or_copied(tmp_path, carry):
    os.chdir(carry(tmp_path / "project", tmp_path / "elsewhere"))
    assert trained_on() == [("in/a.wav", 0, 2)]
    detect("--format", "elan")
    assert (answers(), names_in("out/elan")) == (GIVEN, ["a.eaf"])


def test_answers_outlast_another_resampler_and_the_recording_is_decoded_once(monkeypatch):
    write_wav(Path("in/a.wav"), np.repeat(ONE, 3), 3 * RATE)
    with monkeypatch.context() as patch:
        patch.setattr(Recording, "source_blocks", lambda _: pytest.fail("it was decoded again"))
        detect()
    review("in/a.wav", *GIVEN)
    blocks = Recording.blocks
    monkeypatch.setattr(Recording, "blocks", lambda *given: (np.roll(each, 9) / 2 for each in blocks(*given)))
    Path("out/ledger.sqlite").unlink()
    detect()
    assert answers() == GIVEN


@pytest.mark.usefixtures("_answered")
@pytest.mark.parametrize("samples", [OTHER, ONE[RATE // 2 :]], ids=["replaced", "trimmed"])
def test_answers_are_set_aside_while_their_sound_is_away(samples):
    write_wav(Path("in/a.wav"), samples)
    assert "set aside: 1 answer on a.wav" in run("inspect", "out").err
    assert "set aside: 1 answer on a.wav" in detect().err
    assert (answers(), names_in("out/elan")) == ([], ["a.eaf"])
    write_wav(Path("in/a.wav"), ONE)
    assert "set aside" not in detect().err
    assert answers() == GIVEN


def test_each_channel_has_its_own_answers_and_the_mix_shares_those_by_channel():
    write_wav(Path("in/a.wav"), np.column_stack([ONE, OTHER]))
    detect("--channel", 1)
    review("in/a.wav", *GIVEN)
    for others in (("--channel", 2), ()):
        assert "set aside: 1 answer" in detect(*others).err
        assert answers() == []
    review("in/a.wav", (2, 3, "clear"))
    detect("--speakers", "channels")
    assert answers() == [(2, 3, "clear")]
    detect("--channel", 1)
    assert answers() == GIVEN


@pytest.mark.parametrize("option", [("--channel", 2), ("--speakers", "channels")])
def test_training_hears_the_channel_that_was_answered(option):
    write_wav(Path("in/a.wav"), np.column_stack([np.append(ONE, ONE / 3), np.append(ONE / 3, OTHER)]))
    detect(*option)
    review("in/a.wav", (5, 7, "mask"))
    write_wav(Path("feb/b.wav"), ONE)
    detect(source="feb")
    (item,) = load_corpus(Path("out")).items
    alone = Item(write_wav(Path("alone.wav"), OTHER), "alone", start=1, end=3)
    own, mix, expected = fingerprints([item, replace(item, channel=None), alone], 1)
    assert mix != own == expected


def test_label_files_as_a_corpus_keep_their_runs_channel():
    write_wav(Path("in/a.wav"), np.column_stack([ONE, OTHER]))
    detect("--channel", 2, "--format", "elan", *SAYS_MASK)
    assert [each.channel for each in load_corpus(Path("out/elan")).items] == [2]


def test_an_export_gives_none_of_the_models_labels_after_a_move(tmp_path):
    detect("--format", "audacity", *SAYS_CLEAR)
    exported = Path("out/audacity/a.txt").read_text()
    review("in/a.wav", *GIVEN)
    os.chdir(shutil.move(tmp_path / "project", tmp_path / "elsewhere"))
    hand_in("a.txt", exported)
    assert "Took" not in detect(*SAYS_MASK).err
    assert answers() == GIVEN


def test_a_correction_that_resembles_an_older_export_is_stored():
    detect("--format", "audacity", *SAYS_MASK)
    detect("--format", "audacity", *SAYS_CLEAR)
    replace_in("out/audacity/a.txt", "clear", "mask")
    assert "Took" in detect(*SAYS_CLEAR).err
    assert answers() == [(0, 4, "mask")]


@pytest.mark.parametrize("name", ["audacity/a.txt", "corrected/a.txt"])
def test_of_a_file_that_lost_its_mark_only_what_is_certain_is_taken(name):
    detect("--format", "audacity", *SAYS_MASK)
    detect("--format", "audacity", *SAYS_CLEAR)
    Path("out/corrected").mkdir()
    Path("out", name).write_text("0\t3\tmask\n3\t4\tclear!\n")
    assert "only those that are certainly a person's" in detect(*SAYS_CLEAR).err
    assert answers() == [(3, 4, "clear")]


def test_two_colleagues_files_of_one_name_both_hold_and_a_conflict_is_reported():
    detect("--format", "audacity", *SAYS_CLEAR)
    exported = Path("out/audacity/a.txt").read_text()
    for line in ("0\t1\tAnn: mask\n", "2\t3\tmask\n"):
        hand_in("a.txt", exported + line)
        assert "conflict" not in detect().err
    assert answers() == [(0, 1, "mask"), (2, 3, "mask")]
    assert load_corpus(Path("out")).items[0].speaker == "Ann"
    hand_in("a.txt", "0\t1\tclear!\n")
    assert "from 0 to 1 s it has clear, where corrected/a.txt had mask" in detect().err
    assert answers() == [(0, 1, "clear"), (2, 3, "mask")]


def test_a_textgrid_that_is_edited_in_a_copy_of_the_project_is_taken_there(tmp_path):
    detect("--format", "textgrid", *SAYS_CLEAR)
    os.chdir(shutil.copytree(tmp_path / "project", tmp_path / "copy"))
    replace_in("out/textgrid/a.TextGrid", '"clear"', '"mask"')
    assert trained_on() == [("in/a.wav", 0, 4)]
    assert answers("../project/in/a.wav", "../project/out") == []


def test_training_uses_the_answers_of_every_run():
    write_wav(Path("feb/a.wav"), OTHER)
    detect("--format", "audacity")
    review("in/a.wav", *GIVEN)
    assert "1 answer on a.wav" in detect(source="feb").err
    review("feb/a.wav", (1, 3, "clear"))
    with Path("out/audacity/a.txt").open("a") as file:
        file.write("3\t4\tclear!\n")
    assert trained_on() == [("in/a.wav", 0, 2), ("in/a.wav", 3, 4), ("feb/a.wav", 1, 3)]


@pytest.mark.parametrize("name", ["audacity", "csv"])
def test_a_file_that_comes_back_after_its_recording_was_replaced_waits_for_it(name):
    detect()
    review("in/a.wav", *GIVEN)
    text = detect("--format", name).out
    write_wav(Path("in/a.wav"), OTHER)
    hand_in(
        *(("a.csv", text + "in/a.wav,3,4,clear!\n") if name == "csv" else ("a.txt", text + "3\t4\tclear!"))
    )
    assert "wait until" in detect().err
    assert answers() == []
    write_wav(Path("in/a.wav"), ONE)
    detect()
    assert answers() == [*GIVEN, (3, 4, "clear")]


def test_a_copy_of_another_recordings_file_is_refused():
    write_wav(Path("in/b.wav"), OTHER)
    detect("--format", "audacity")
    hand_in("b.txt", Path("out/audacity/a.txt").read_text() + "0\t1\tmask!\n")
    assert "named for in/b.wav, but was written for in/a.wav" in run("inspect", "out").err
    assert answers() == answers("in/b.wav") == []


def test_a_file_that_could_be_of_two_runs_recordings_is_refused():
    write_wav(Path("feb/a.wav"), OTHER)
    detect()
    detect(source="feb")
    hand_in("a.txt", "0\t1\tmask!\n")
    assert "could be of" in run("inspect", "out").err
    assert answers() == answers("feb/a.wav") == []
    Path("out/corrected/in").mkdir()
    Path("out/corrected/a.txt").rename("out/corrected/in/a.txt")
    assert trained_on() == [("in/a.wav", 0, 1)]


def test_our_own_table_comes_back_whatever_the_recordings_are_called():
    names = ["in/a\\b.wav", "in/c\rd.wav"]
    for seed, name in enumerate(names, 1):
        write_wav(Path(name), voice(4, seed))
    hand_in("all.csv", detect("--format", "csv", *SAYS_CLEAR).out.replace(",clear,", ",mask,"))
    detect()
    assert [answers(name) for name in names] == [[(0, 4, "mask")]] * 2


def test_a_correction_in_elan_is_in_the_time_of_its_own_recording():
    detect("--format", "elan", *SAYS_CLEAR)
    text = (
        Path("out/elan/a.eaf").read_text().replace('"4000"', '"2000"').replace("VALUE>clear<", "VALUE>mask<")
    )
    video = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///camera.mp4"/><MEDIA_DESCRIPTOR TIME_ORIGIN="1500"'
    hand_in("a.eaf", text.replace("<MEDIA_DESCRIPTOR", video).replace("maskspeech revision", "other"))
    detect()
    assert answers() == [(1.5, 3.5, "mask")]


@pytest.fixture
def _old_project(tmp_path):
    os.chdir(shutil.copytree(STORED / "0.2/project", tmp_path / "old", copy_function=shutil.copy))
    Path("results").rename("out")


@pytest.mark.usefixtures("_old_project")
def test_an_old_folder_opens_whole_and_its_files_can_still_be_corrected():
    assert trained_on() == [("recordings/Zoë b.wav", 1, 3), ("recordings/a.wav", 0, 1.5)]
    replace_in("out/audacity/a.txt", "4.000000\tmask", "4.000000\tclear")
    assert "set aside" not in detect("--format", "elan", source="recordings").err
    assert answers("recordings/a.wav") == [(0, 1.5, "mask"), (1.5, 4, "clear")]
    assert (answers("recordings/Zoë b.wav"), names_in("out/elan")) == (
        [(1, 3, "mask")],
        ["Zoë b.eaf", "a.eaf"],
    )
    assert not Path("out/label-files.sqlite").exists()
    with ResultsFolder("out") as folder:
        assert [undo(folder).corrections[0].label for _ in range(4)] == ["clear", "mask", "mask", None]


@pytest.mark.usefixtures("_old_project")
@pytest.mark.parametrize("is_masked_version", [False, True])
def test_old_answers_wait_for_their_recording_and_pass_over_another_of_its_name(is_masked_version):
    Path("recordings/a.wav").rename("away.wav")
    masked = np.convolve(Recording("away.wav").read(), [0.1, 0.8, 0.1], "same")
    write_wav(Path("recordings/a.wav"), masked if is_masked_version else ONE)
    assert "set aside: 2 answers on a.wav" in detect(source="recordings").err
    assert answers("recordings/a.wav") == []
    converted("away.wav", "recordings/back again.flac")
    assert "set aside" not in detect(source="recordings").err
    assert answers("recordings/back again.flac") == [(0, 1.5, "mask")]


@pytest.mark.usefixtures("_old_project")
def test_answers_still_teach_in_an_old_folder_whose_recordings_are_away():
    shutil.rmtree("recordings")
    with ResultsFolder("out") as folder:
        before = folder.result(1).p_mask
        answer(folder, 1, [Interval(0, 4, "clear")])
        assert folder.result(1).p_mask < 0.5 < before


@pytest.mark.usefixtures("_old_project")
@pytest.mark.parametrize("name", ["a.wav", "renamed.wav"])
def test_the_answers_on_two_copies_in_an_old_folder_come_together(name):
    with closing(sqlite3.connect("out/ledger.sqlite")) as old:
        old.execute("ATTACH 'out/answers.sqlite' AS answers")
        ((path,),) = old.execute("SELECT path FROM steps WHERE number = 1")
        for table in ("results", "evidence", "setups"):
            for key, _, *rest in old.execute(f"SELECT * FROM {table} WHERE path = ?", (path,)).fetchall():
                old.execute(f"INSERT INTO {table} VALUES (?, ?{', ?' * len(rest)})", (key, b"/b.wav", *rest))
        old.execute("UPDATE steps SET path = ? WHERE number = 2", (b"/b.wav",))
        old.commit()
    Path("recordings/a.wav").rename(f"recordings/{name}")
    assert "set aside" not in detect(source="recordings").err
    assert answers(f"recordings/{name}") == [(0, 1.5, "mask")]
    assert "Ann" in {item.speaker for item in load_corpus(Path("out")).items}


@pytest.mark.usefixtures("_old_project")
def test_old_answers_pass_over_a_masked_version_with_the_same_name_size_and_time():
    masked = np.convolve(Recording("recordings/a.wav").read(), [0.1, 0.8, 0.1], "same")
    with closing(sqlite3.connect("out/ledger.sqlite")) as old:
        stamp = old.execute("SELECT stamp FROM results ORDER BY path DESC").fetchone()[0].split()
    assert write_wav(Path("masked/a.wav"), masked).stat().st_size == int(stamp[0])
    os.utime("masked/a.wav", ns=(int(stamp[1]),) * 2)
    detect(source="masked")
    assert answers("masked/a.wav") == []
