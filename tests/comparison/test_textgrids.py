"""`compare` and `reproduce intelligibility` with phones from TextGrids."""

import csv
import shutil

import pytest
from commands import run, succeed
from replays import replay
from textgrids import write_textgrid
from voices import voice, write_wav

import maskspeech
from maskspeech.comparison.phonetic import transcripts
from maskspeech.features.phones.inventory import PHONES

SECONDS, DELAY = 2, 0.5
SAID = "y: C t y: n y: C t y: n y: C"
HEARD = "@ C t @ n y: s t @ n y: C"


def label(recording, phones, delay=0.0, tier="phones", before=""):
    """The phones fill the speech evenly."""
    step = SECONDS / len(phones.split())
    spoken = [(delay + at * step, delay + (at + 1) * step, each) for at, each in enumerate(phones.split())]
    intervals = [(round(start, 4), round(end, 4), each) for start, end, each in spoken]
    return write_textgrid(recording, [(0, 0.2, before)] * bool(before) + intervals, tier)


@pytest.fixture
def pair(tmp_path):
    speech = voice(SECONDS)
    clear = write_wav(tmp_path / "corpus" / "clear" / "a.wav", speech)
    masked = write_wav(tmp_path / "corpus" / "mask" / "a.wav", *replay(speech, delay=DELAY))
    label(clear, SAID)
    label(masked, HEARD, DELAY, before="m")  # which comes before the playback, and is not compared
    return clear, masked


@pytest.fixture
def decoded(monkeypatch):
    """The pieces that went to the decoder, which here hears /s/ throughout."""
    pieces = []

    def decode(samples):
        pieces.append(samples)
        return [PHONES.index("s")] * -(-len(samples) // 160)

    monkeypatch.setattr(transcripts, "decode_frames", decode)
    return pieces


def test_german_vowels_are_counted_as_written(pair, decoded):
    result = maskspeech.compare(*pair)
    masked, [leading] = result.confusions.masked, result.confusions.leading
    assert (result.from_textgrids, decoded) == (["sound_classes", "confusions"], [])
    assert (masked.aligned, masked.within_class, masked.between_classes, masked.insertions) == (12, 1, 3, 0)
    assert (leading.clear, leading.heard, leading.count, leading.of) == ("y", "ə", 3, 5)
    assert (
        {"front vowels"}
        <= {each.name for each in result.sound_classes}
        <= {
            "front vowels",
            "unvoiced fricatives",
            "unvoiced plosives",
            "nasals",
        }
    )


def test_without_a_control_none_is_shown(pair, tmp_path):
    text = succeed("compare", *pair, "--report", tmp_path / "report.html").out
    page = (tmp_path / "report.html").read_text("utf-8")
    for shown in (" ".join(text.split()), page):
        assert "In the TextGrids, 33" in shown
        assert "there is no control" in shown
        assert "In the control" not in shown
        assert "A speech recogniser" not in shown
    rows = {row[1]: row for row in csv.reader(succeed("compare", *pair, "--format", "csv").out.splitlines())}
    assert (rows["confusion_rate"][3], rows["confusion_rate_control"][3]) == ("0.3333", "")


def test_a_recorded_control_brings_its_own_textgrid(pair, tmp_path, decoded):
    control = shutil.copy(pair[0], tmp_path / "again.wav")
    label(control, SAID.replace("y:", "@", 1))
    confusions = maskspeech.compare(*pair, control).confusions
    assert (confusions.control_kind, confusions.difference, decoded) == ("recording", 0.25, [])
    assert confusions.leading[0].control_count == 1


def test_the_clear_sides_textgrid_alone_gives_the_classes(pair, decoded):
    pair[1].with_suffix(".TextGrid").unlink()
    result = maskspeech.compare(*pair)
    assert (result.from_textgrids, result.warnings) == (["sound_classes"], [])
    assert "front vowels" in [each.name for each in result.sound_classes]
    assert result.confusions.masked.counts == {"s": {"s": 1}}


def test_textgrids_can_be_left_unread(pair, decoded):
    result = maskspeech.compare(*pair, textgrids=False)
    assert (result.from_textgrids, result.confusions.masked.counts) == ([], {"s": {"s": 1}})


def test_the_same_phones_on_both_sides_are_questioned(pair):
    label(pair[1], SAID, DELAY)
    assert "an aligner made them from the text" in maskspeech.compare(*pair).warnings[0]


@pytest.mark.parametrize(
    ("side", "spoil", "cause", "left"),
    [
        (0, lambda path: label(path, "guten Tag"), "symbols that are not phones", []),
        (0, lambda path: path.with_suffix(".TextGrid").unlink(), "no TextGrid of the same name", []),
        (1, lambda path: label(path, HEARD), "ends at 2 s, before its recording", ["sound_classes"]),
    ],
)
def test_a_textgrid_of_no_use_is_named_and_is_an_error_if_asked_for(pair, decoded, side, spoil, cause, left):
    spoil(pair[side])
    result = maskspeech.compare(*pair)
    [warning] = result.warnings
    assert (result.from_textgrids, result.confusions.control_kind) == (left, "delayed copy")
    assert cause in warning
    assert str(pair[side].with_suffix("")) in warning
    asked = run("compare", *pair, "--tier", "phones")
    assert (asked.code, asked.out, cause in asked.err) == (1, "", True)


def test_an_ambiguous_alphabet_can_be_named(pair, decoded):
    label(pair[0], "Q a Q a")
    assert "say which with --alphabet" in maskspeech.compare(*pair).warnings[0]
    assert "ʔ" in maskspeech.compare(*pair, alphabet="SAMPA-de").confusions.masked.counts
    assert run("compare", *pair, "--alphabet", "german").code == 2


def test_reproduce_follows_the_textgrids(pair, tmp_path):
    def leading():
        succeed("reproduce", "intelligibility", tmp_path / "corpus", "-o", tmp_path / "results")
        text = (tmp_path / "results" / "leading-confusions.csv").read_text("utf-8")
        return list(csv.reader(text.splitlines()))[1][:6]

    assert leading() == ["y/ə", "60", "3", "5", "y/ə", "13"]
    label(pair[1], HEARD.replace("@", "y:", 1), DELAY)
    assert leading()[:4] == ["y/ə", "40", "2", "5"]
