import io

import pytest
from praatio import textgrid
from pympi.Elan import Eaf

from maskspeech.audio.reader import Upload
from maskspeech.support.errors import MaskSpeechError
from maskspeech.timelines.interval import Interval
from maskspeech.timelines.turns import read_speakers

TURNS = [Interval(0, 2, speaker="Jürgen"), Interval(2, 4.5, speaker="李"), Interval(5, 7, speaker="Jürgen")]
FIRST, SECOND = [(0, 2, "guten Tag"), (2, 5, "sil"), (5, 7, "ja")], [(2, 4.5, "你好")]
NAMED = [(0, 2, "Jürgen"), (2, 4.5, "李"), (4.5, 5, "<p:>"), (5, 7, " jürgen")]
WORDS = [(0, 1, "guten"), (1, 2, "Tag"), (5, 7, "ja")]


def speakers(content, recording="talk.wav", tiers=None):
    content = content.encode() if isinstance(content, str) else content
    return read_speakers(Upload("turns", io.BytesIO(content), 60), recording, tiers)


def turns(content, recording="talk.wav"):
    return speakers(content, recording).turns


def rttm(recording):
    return "".join(
        f"SPEAKER {recording} 1 {turn.start} {turn.end - turn.start} <NA> <NA> {turn.speaker} <NA> <NA>\n"
        for turn in TURNS
    )


def grid(folder, tiers, form="long_textgrid"):
    made = textgrid.Textgrid()
    made.addTier(textgrid.PointTier("bell", [(1, 'item [1]: "IntervalTier" 3')], 0, 9))
    for name, intervals in tiers.items():
        made.addTier(textgrid.IntervalTier(name, intervals, 0, 9))
    made.save(str(folder / "a.TextGrid"), form, includeBlankSpaces=True)
    return (folder / "a.TextGrid").read_text("utf-8")


@pytest.mark.parametrize(
    ("written", "recording"),
    [
        ("talk", "some/where/talk.wav"),
        ("my_talk", "my talk.wav"),
        ("Talk.wav", r"C:\a\talk.wav"),
        ("/data/talk.wav", "talk.wav"),
        ("day.1", "day.1.flac"),
    ],
)
def test_rttm_gives_the_turns_of_the_named_recording(written, recording):
    other = ";; a comment\nSPKR-INFO other 1 <NA>\nSPEAKER other 1 0 9 <NA> <NA> Zoe <NA>\n"
    assert turns(other + rttm(written), recording) == TURNS


def test_the_only_recording_of_an_rttm_is_taken_and_a_missing_one_is_named():
    assert turns(rttm("another")) == TURNS
    with pytest.raises(MaskSpeechError, match=r"no turns for talk.wav: .*\(a, b\) has the id talk"):
        turns(rttm("a") + rttm("b"))


def test_rttm_as_people_type_it():
    typed = rttm("talk").replace(" ", "\t").replace(".", ",").replace("\n", "\r\n\r\n")
    assert turns(typed.encode("utf-16")) == TURNS
    assert turns("SPEAKER a 1 0 1 <NA> <NA> Anna Berg <NA> <NA>") == [Interval(0, 1, speaker="Anna Berg")]


@pytest.mark.parametrize(
    "tiers",
    [
        {"Jürgen": FIRST, "李": SECOND, "comments": [(0, 9, "a door")], "Zoe": []},
        {"Jürgen - words": WORDS, "Jürgen - phones": [(0, 1, "g")], "李 - words": SECOND},
        {"Jürgen": FIRST, "李": SECOND, "words": WORDS, "ORT-MAU": WORDS},
        {"Speaker": NAMED, "Satz": FIRST},
        {"tier 1": NAMED, "words": WORDS},
        {"transcript": [(0, 2, "Jürgen: guten Tag"), (2, 4.5, "李: 你好"), (5, 7, "Jürgen: ja")]},
    ],
)
def test_textgrids_as_people_lay_them_out(tmp_path, tiers):
    assert turns(grid(tmp_path, tiers)) == TURNS


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_way_of_saving_a_textgrid(tmp_path, form, encoding):
    assert turns(grid(tmp_path, {"Jürgen": FIRST, "李": SECOND}, form).encode(encoding)) == TURNS


def test_a_lone_tier_of_sentences_is_one_speaker_and_a_label_can_name_two(tmp_path):
    assert turns(grid(tmp_path, {"Anna": [(1, 2, "how are you today")]})) == [Interval(1, 2, speaker="Anna")]
    both = turns(grid(tmp_path, {"speaker": [(0, 1, "A"), (1, 2, "A+B"), (2, 3, "B")]}))
    assert both == [Interval(0, 2, speaker="A"), Interval(1, 3, speaker="B")]


def test_a_tier_named_participant_can_be_one_of_two_people(tmp_path):
    found = turns(grid(tmp_path, {"Participant": FIRST, "Interviewer (mask)": SECOND}))
    assert [turn.speaker for turn in found] == ["Participant", "Interviewer (mask)", "Participant"]


def test_a_textgrid_that_names_nobody_is_refused(tmp_path):
    with pytest.raises(MaskSpeechError, match="does not say who speaks: its tiers are 'words', 'phones'"):
        turns(grid(tmp_path, {"words": WORDS, "phones": WORDS}))


def elan(folder, document):
    document.to_file(str(folder / "a.eaf"))
    return read_speakers(folder / "a.eaf", "my talk.wav").turns


def test_elan_speakers_are_participants_and_their_other_tiers_add_nothing(tmp_path):
    document = Eaf()
    document.add_linguistic_type("gloss", "Symbolic_Association", False)
    for name, participant in (("A", "Jürgen"), ("B", "李"), ("A gesture", "Jürgen"), ("scene", None)):
        document.add_tier(name, part=participant)
    document.add_tier("English", "gloss", parent="A", part="the translator")
    for name, start, end, text in [
        *(("A", 0, 2000, "guten Tag"), ("B", 2000, 4500, ""), ("A", 5000, 7000, "ja")),
        *(("A gesture", 2000, 4000, "nods"), ("scene", 0, 9000, "kitchen"), ("B", 8000, 9000, "[cough]")),
    ]:
        document.add_annotation(name, start, end, text)
    document.add_ref_annotation("English", "A", 1000, "good day")
    assert elan(tmp_path, document) == TURNS


@pytest.mark.parametrize("name", ["SPEECH", "noise", "whatever"])
def test_a_class_that_lies_over_everyone_is_passed_over_by_name(name):
    found = speakers(f"SPEAKER talk 1 0 8 <NA> <NA> {name} <NA> <NA>\n{rttm('talk')}")
    assert found.turns == TURNS
    assert f"taken from 'Jürgen', '李'. Passed over: '{name}'." in found.warnings[0]


def test_a_long_turn_is_still_a_person_though_two_others_put_in_a_word(tmp_path):
    found = speakers(
        grid(tmp_path, {"Ann": [(0, 9, "a lecture")], "Bo": [(1, 2, "mhm")], "Cy": [(5, 6, "ja")]})
    )
    assert ([turn.speaker for turn in found.turns], found.warnings) == (["Ann", "Bo", "Cy"], [])


def test_sampling_tiers_are_passed_over_and_a_speaker_needs_no_participant(tmp_path):
    document = Eaf()
    for name, participant in (("A", "Jürgen"), ("B", "李"), ("MA1", None), ("code", None), ("context", None)):
        document.add_tier(name, part=participant)
    for name, start, end in [("A", 0, 2), ("B", 2, 4), ("MA1", 5, 7), ("code", 1, 6), ("context", 0, 9)]:
        document.add_annotation(name, 1000 * start, 1000 * end, "")
    assert [turn.speaker for turn in elan(tmp_path, document)] == ["Jürgen", "李", "MA1"]


def test_shared_speech_is_warned_of_and_tiers_can_be_named(tmp_path):
    text = grid(tmp_path, {"Ann - words": WORDS, "Satz": FIRST, "code": SECOND})
    assert "100 % of the speech" in speakers(text).warnings[-1]
    named = speakers(text, tiers=("ann", "code"))
    assert ([turn.speaker for turn in named.turns], named.warnings) == (["Ann", "code", "Ann"], [])
    assert "no tier named 'Bo'" in speakers(text, tiers=("Ann", "Bo")).warnings[0]
    with pytest.raises(MaskSpeechError, match=r"no tier named 'Bo'; its tiers are .*'Satz'"):
        speakers(text, tiers=("Bo",))


def test_elan_speakers_on_a_dependent_tier_and_with_a_time_origin(tmp_path):
    document = Eaf()
    document.add_linked_file("file:///a/my%20talk.wav", time_origin="500")
    document.add_linguistic_type("who", "Symbolic_Association", False)
    document.add_tier("speaker", "who", parent="default")
    for start, name in ((0, "Anna"), (2000, "Ben")):
        document.add_annotation("default", start, start + 1000, "hello")
        document.add_ref_annotation("speaker", "default", start + 500, name)
    assert elan(tmp_path, document) == [Interval(0.5, 1.5, speaker="Anna"), Interval(2.5, 3.5, speaker="Ben")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (b"RIFF\0\0\0\0WAVE", "not a file of turns"),
        (b"ooBinaryFile\x08TextGrid\0\0", "Save as text file"),
        ("<ANNOTATION_DOCUMENT><TIER", "damaged ELAN file"),
        ("\nSPEAKER a 1 nan 1 <NA> <NA> A", "line 2: the start 'nan'"),
        ("SPEAKER a 1 0 -1 <NA> <NA> A", "negative"),
        ("SPEAKER my talk 1 0 1 <NA> <NA> A <NA> <NA>", "may hold no space"),
        ("SPEAKER a 1 0 0 <NA> <NA> A", "no turns"),
        ("SPEAKER a 1 0 1 <NA> <NA> mask 0.9 <NA>", "not who speaks"),
    ],
)
def test_other_files_are_refused_with_the_cause(content, cause):
    with pytest.raises(MaskSpeechError, match=f"^turns.*{cause}"):
        turns(content)
