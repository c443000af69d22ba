from pathlib import Path

import numpy as np
import pytest
from commands import succeed
from voices import voice, write_wav

from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.corpus.splits import training_roles
from maskspeech.support.errors import CorpusError

HEADER = "file,start,end,label,p_mask,speaker,basis,reason\n"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(Path("in/a.wav"), voice(1))


def table(path, rows, header=HEADER):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(header + rows)
    return path


def described(corpus):
    return [(item.start, item.label, item.speaker) for item in corpus.items]


def test_detects_table_is_read_without_its_undecided_rows_wherever_it_was_saved(caplog):
    rows = (
        "in/a.wav,0,1,clear,0.1,Ann,blind,\nin/a.wav,1,2,no-speech,,,,\nin/a.wav,2,3,Uncertain,0.5,Ann,blind,short\n"
        "in/a.wav,3,4,mask!,0.9,speaker 2,blind,\nin/a.wav,4,5,mask,,NA,,\n"
    )
    other = "speaker 2 of a.wav"
    assert described(load_corpus(table("out/t.csv", rows))) == [
        (0, "clear", "Ann"),
        (3, "mask", other),
        (4, "mask", other),
    ]
    assert "WARNING" not in caplog.text


def test_a_table_with_nothing_decided_says_so():
    with pytest.raises(CorpusError, match="all other rows are uncertain"):
        load_corpus(table("t.csv", "in/a.wav,0,1,uncertain,0.5,speaker 1,blind,short\n"))


def test_automatic_names_are_other_people_in_each_recording_and_stay_on_one_side(caplog):
    for number in range(5):
        write_wav(Path(f"{number}/talk.wav"), voice(2, number))
        table(
            f"{number}/t.csv",
            "talk.wav,0,1,clear,0.1,speaker 1,blind,\ntalk.wav,1,2,mask,0.9,speaker 2,blind,\n",
        )
    corpus = load_corpus([f"{number}/t.csv" for number in range(5)])
    assert len({item.speaker for item in corpus.items}) == 10
    assert "such as an interviewer" in caplog.text
    for seed in range(4):
        roles = training_roles(corpus, seed)
        sides = [{item.path for item in side} for side in (roles.fit, roles.select, roles.test)]
        assert [len(side) for side in sides] == [3, 1, 1]


def test_in_a_users_own_manifest_speaker_1_is_one_person():
    write_wav(Path("in/b.wav"), voice(1))
    path = table("t.csv", "in/a.wav,clear,speaker 1\nin/b.wav,mask,speaker 1\n", "file,label,speaker\n")
    assert {item.speaker for item in load_corpus(path).items} == {"speaker 1"}


def test_transcripts_beside_recordings_are_no_labels():
    Path("in/a.txt").write_text("0\t1\tthe\n1\t2\tmask\n2\t3\tis\n3\t4\ton\n")
    Path("in/README.txt").write_text("Clear speech, with no mask.")
    Path("in/a.TextGrid").write_text(
        '"ooTextFile" "TextGrid" 0 1 <exists> 1 "IntervalTier" "words" 0 1 1 0 1 "clear"'
    )
    Path("in/b.TextGrid").write_text("damaged")
    assert load_corpus("in").layout == "speech"


def test_tracks_take_speaker_and_partition_from_their_folders(caplog):
    for name in ("train/ann/a", "test/bo/a", "test/bo/bare"):
        write_wav(Path(f"c/{name}.wav"), voice(1))
    Path("c/train/ann/a.txt").write_text("0\t0.5\tclear\n0.5\t1\tuncertain\n")
    Path("c/test/bo/A.wav.txt").write_text("0.25\t1\tmask\n")
    corpus = load_corpus("c")
    assert described(corpus) == [(0.25, "mask", "bo"), (0, "clear", "ann")]
    assert [item.partition for item in corpus.items] == ["test", "train"]
    assert "left out: test/bo/bare.wav" in caplog.text


def test_label_files_that_disagree_or_have_no_recording_are_problems():
    Path("in/a.txt").write_text("0\t1\tclear\n")
    Path("in/a.wav.txt").write_text("0\t1\tmask\n")
    Path("in/b.txt").write_text("0\t1\tmask\n")
    with pytest.raises(CorpusError, match=r"(?s)2 problems.*different labels.*b\.txt: it has no recording"):
        load_corpus("in")


@pytest.mark.parametrize(("name", "channels"), [("elan", [1, 2]), ("audacity", [None])])
def test_label_files_of_a_run_by_channel_give_each_speakers_own_channel(name, channels):
    one, other = voice(4), voice(4, 1)
    write_wav(Path("in/a.wav"), np.column_stack([np.append(one, one / 3), np.append(one / 3, other)]))
    says_mask = "--threshold", 0.0001, "--prior", 0.9999
    succeed("detect", "in", "--speakers", "channels", "--format", name, "-o", "out", "--jobs", 1, *says_mask)
    assert [item.channel for item in load_corpus(f"out/{name}").items] == channels
