import csv
import io
import logging
import re
import shutil
from pathlib import Path

import pytest
from commands import run, succeed
from voices import voice, write_wav

from maskspeech.archive.answering import answer
from maskspeech.archive.exchange import outgoing
from maskspeech.archive.exchange.incoming import take_corrections
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.research.corpus.load import load_corpus
from maskspeech.support.errors import CorpusError
from maskspeech.timelines.files import read_label_file
from maskspeech.timelines.formats import FORMATS as TABLE
from maskspeech.timelines.interval import Interval

pytestmark = pytest.mark.usefixtures("no_children")

FORMATS = ["textgrid", "elan", "audacity"]


@pytest.fixture(autouse=True)
def _recordings(_in_scratch_folder):
    write_wav(Path("in/Ünal 田中.wav"), voice(4))
    write_wav(Path("in/b.wav"), voice(4, 1))


def detect(*arguments, call=succeed):
    return call("detect", "in", "--speakers", 1, "-o", "out", "--jobs", 1, *arguments)


def file_of(name, stem="Ünal 田中"):
    return Path("out", name, stem + TABLE[name].suffix)


def relabel(path, label=None):
    """Gives the one stretch another label, or `label`."""
    (old,) = {each.label for each in read_label_file(path).intervals()}
    new = label or ("clear" if old == "mask" else "mask")
    text = re.sub(rf'(text = "|<ANNOTATION_VALUE>|\t){old}!?', rf"\g<1>{new}", path.read_text("utf-8"))
    path.write_text(text, "utf-8")
    return new


def answers(stem="Ünal 田中"):
    with ResultsFolder("out") as folder:
        timeline = folder.timeline(folder.find(f"in/{stem}.wav").number)
        return [(each.start, each.end, each.label, each.source) for each in timeline if each.checked]


def review(*given):
    with ResultsFolder("out") as folder:
        answer(folder, folder.find("in/Ünal 田中.wav").number, given)


@pytest.mark.parametrize("name", FORMATS)
def test_only_what_a_person_changed_is_an_answer_and_their_file_stays(name):
    assert detect("--format", name).out == ""
    with pytest.raises(CorpusError, match="no answers"):
        load_corpus(Path("out"))
    path, other = file_of(name), file_of(name, "b")
    other.write_bytes(other.read_bytes().replace(b"\n", b"\r\n"))  # saved again, unchanged
    label = relabel(path)
    before = path.read_bytes()
    assert "left as they are" in detect("--format", name, "--threshold", 0.4).err
    assert path.read_bytes() == before
    assert (answers(), answers("b")) == ([(0, 4, label, f"{name}/{path.name}")], [])
    (item,) = load_corpus(Path("out")).items
    assert (item.path.name, item.end, item.label, item.speaker) == (
        "Ünal 田中.wav",
        4,
        label,
        "speaker 1 of Ünal 田中.wav",
    )
    path.unlink()
    detect("--format", name)
    assert [(each.label, each.checked) for each in read_label_file(path).intervals()] == [(label, True)]
    assert "Took" not in detect().err


def test_equal_names_get_files_of_their_own_which_stay_theirs():
    for seed, name in enumerate(["x/a.wav", "y/a.wav", "y/A.wave", f"y/{'é' * 124}.wav"]):
        write_wav(Path("in", name), voice(1 + seed, seed))
    detect("--format", "elan")
    write_wav(Path("in/x/a.bwf"), voice(1))
    detect("--format", "elan")
    linked = {
        path.relative_to("out/elan").as_posix(): (
            path.parent / next(iter(read_label_file(path).document.media))
        ).resolve()
        for path in Path("out/elan").rglob("*.eaf")
    }
    assert sorted(linked.values()) == sorted(path.resolve() for path in Path("in").rglob("*.*"))
    assert (linked["x/a.eaf"].name, linked["x/a.bwf.eaf"].name) == ("a.wav", "a.bwf")


@pytest.mark.parametrize("stem", ["~$a", "Zo\udceb"], ids=["like a lock file", "Latin-1"])
def test_an_oddly_named_recording_is_linked_and_its_file_is_read(stem, monkeypatch):
    # A worker of pytest cannot send a captured log that holds such a name.
    monkeypatch.setattr(logging.getLogger("maskspeech"), "propagate", False)
    write_wav(Path(f"in/{stem}.wav"), voice(2))
    detect("--format", "elan")
    path = file_of("elan", stem)
    assert (path.parent / next(iter(read_label_file(path).document.media))).is_file()
    label = relabel(path)
    detect()
    assert [each[2] for each in answers(stem)] == [label]


def test_one_recording_is_printed_too_and_several_need_a_folder():
    assert "<ANNOTATION_DOCUMENT" in succeed("detect", "in/b.wav", "--format", "elan").out
    printed = succeed("detect", "in/b.wav", "-o", "out", "--format", "textgrid").out
    assert printed == file_of("textgrid", "b").read_text()
    assert "add -o DIR" in run("detect", "in", "--format", "elan").err


def test_a_file_gives_each_answer_once_and_takes_back_only_its_own():
    detect("--format", "audacity")
    path = file_of("audacity")
    untouched, label = path.read_bytes(), relabel(path)
    detect()
    review(Interval(1, 2, "uncertain"))
    path.write_text(path.read_text() + "3\t3\tnote\n")
    detect()
    assert [each[2] for each in answers()] == [label, "uncertain", label]
    path.write_bytes(untouched)
    detect()
    assert answers() == [(1, 2, "uncertain", "review")]
    assert [each.checked for each in read_label_file(path).intervals()] == [False, True, False]


def test_an_old_copy_that_comes_back_gives_no_answer_of_the_models():
    detect("--format", "audacity", "--threshold", 0.0001, "--prior", 0.9999)
    Path("out/corrected").mkdir()
    shutil.copy(file_of("audacity"), "out/corrected/Ünal_田中 (1).txt")
    old = Path("out/corrected/Ünal_田中 (1).txt").rename("away.txt")
    detect("--format", "audacity", "--threshold", 0.9999, "--prior", 0.0001)
    assert old.read_text() != file_of("audacity").read_text()
    Path("out/corrected/Ünal_田中 (1).txt").write_text(old.read_text() + "1\t2\tno-speech\n")
    detect()
    assert [each[:3] for each in answers()] == [(1, 2, "no-speech")]


@pytest.mark.parametrize("name", ["textgrid", "elan"])
def test_a_new_name_renames_the_speaker_and_vouches_for_no_label(name):
    detect("--format", name)
    review(Interval(0, 2, "clear"))
    path = file_of(name)
    path.write_text(path.read_text("utf-8").replace("speaker 1", "Дарья"), "utf-8")
    assert [(item.end, item.speaker) for item in load_corpus(Path("out")).items] == [(2, "Дарья")]
    assert answers() == [(0, 2, "clear", "review")]


def test_a_corrected_table_comes_back_and_the_next_names_its_sources():
    header, *rows = csv.reader(io.StringIO(detect("--format", "csv").out))
    rows[0][3] = "clear!"
    Path("out/corrected").mkdir()
    Path("out/corrected/all.csv").write_text(
        "".join(";".join(row[:-1]).replace("0.", "0,") + "\n" for row in [header, *rows]), "utf-8"
    )
    printed = csv.DictReader(io.StringIO(detect("--format", "csv").out))
    assert [row["source"] for row in printed] == ["corrected/all.csv", "model"]
    assert answers("b") == [(0, 4, "clear", "corrected/all.csv")]


def test_rows_that_spell_one_recording_in_two_ways_both_count():
    detect()
    Path("out/corrected").mkdir()
    Path("out/corrected/all.csv").write_text("file,start,end,label\nin/b.wav,0,1,clear!\nB,2,3,mask!\n")
    detect()
    assert [each[:3] for each in answers("b")] == [(0, 1, "clear"), (2, 3, "mask")]


def test_a_faulty_file_is_named_each_time_and_the_others_are_taken():
    detect("--format", "textgrid")
    label = relabel(file_of("textgrid", "b"))
    review(Interval(0, 1, "clear"))
    file_of("textgrid").write_text(file_of("textgrid").read_text()[:300])
    Path("out/corrected").mkdir()
    Path("out/corrected/c.txt").write_text("0\t1\tmask\n")
    Path("out/corrected/b.txt").write_text("0\t1\tmask\n50\t60\tclear\n")
    for _ in range(2):
        result = detect("--format", "textgrid", call=run)
        assert result.code == 1
        assert "left as they are: textgrid/b.TextGrid. Their answers are kept" in result.err
        for cause in ("田中.TextGrid: it is a damaged", "no recording named 'c'", "lasts only 4 s"):
            assert cause in result.err
    assert [each[2] for each in answers("b")] == [label]
    assert len(file_of("textgrid").read_text()) == 300
    assert "3 problems" in run("inspect", "out").err


def test_files_that_cannot_hold_corrections_are_named_unless_a_program_left_them():
    detect("--format", "vtt")
    file_of("vtt", "b").write_text("WEBVTT\n")
    Path("out/corrected").mkdir()
    for name in ("b.ods", "b.pfsx", "b.eaf.001", "b.wav", ".DS_Store", "~$b.xlsx"):
        Path("out/corrected", name).write_text("something")
    assert "warning: vtt/b.vtt, corrected/b.ods: not read" in detect().err


def test_a_file_that_is_saved_during_a_review_is_taken_when_it_ends(monkeypatch):
    detect("--format", "audacity")
    monkeypatch.setattr(
        "maskspeech.server.review.app.serve", lambda *_: relabel(file_of("audacity"), "mask!")
    )
    succeed("review", "out")
    assert answers() == [(0, 4, "mask", "audacity/Ünal 田中.txt")]


def test_a_run_that_stopped_while_writing_leaves_no_file_that_passes_for_a_persons(monkeypatch):
    detect("--format", "elan")
    review(Interval(0, 4, "mask"))
    write = outgoing.write_text
    with monkeypatch.context() as patch, ResultsFolder("out") as folder:
        patch.setattr(outgoing, "write_text", lambda *arguments: (write(*arguments), 1 / 0))
        with pytest.raises(ZeroDivisionError):
            outgoing.write_label_files(folder)
    review(Interval(0, 4, "clear"))
    assert "left as they are" not in detect().err
    assert [each.label for each in read_label_file(file_of("elan")).intervals()] == ["clear"]


def test_a_file_that_was_handed_out_can_come_back():
    detect()
    Path("out/corrected").mkdir()
    with ResultsFolder("out") as folder:
        name, text = outgoing.handed_out(folder, folder.find("in/b.wav"), "elan")
        Path("out/corrected", name).write_text(text, "utf-8")
        assert (take_corrections(folder), folder.answered()) == ([], [])
        label = relabel(Path("out/corrected", name))
        assert take_corrections(folder) == []
    assert answers("b") == [(0, 4, label, "corrected/b.eaf")]


@pytest.mark.parametrize("name", FORMATS)
def test_the_label_files_are_a_corpus_where_they_lie_and_beside_the_recordings(name):
    detect("--format", name)
    relabel(file_of(name), "mask")
    relabel(file_of(name, "b"), "clear")
    shutil.copytree(Path("out", name), "in", dirs_exist_ok=True)
    for path in (Path("out", name), Path("in")):
        assert [(item.path.stem, item.label) for item in load_corpus(path).items] == [
            ("b", "clear"),
            ("Ünal 田中", "mask"),
        ]
    assert [item.label for item in load_corpus(file_of(name)).items] == ["mask"]
