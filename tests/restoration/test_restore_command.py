import json
import os
from pathlib import Path

import numpy as np
import pytest
from commands import run, succeed, written_since
from voices import RATE, voice, write_wav

import maskspeech
from maskspeech.archive.restoration import entries_with_outputs
from maskspeech.audio import Recording, find_audio, read, resample
from maskspeech.audio.writer import closest_encoding, encode, write_blocks
from maskspeech.simulation.channels import filtered, rms
from maskspeech.simulation.masks import NAMED_CURVES

WHOLE = ("--whole", "--mask", "cloth")


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_talk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(Path("talk.wav"), voice(3))


def samples_of(path):
    return np.hstack(list(Recording(path).source_blocks()))


def write_mp3(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        encode(file, samples, RATE, "mp3", "libmp3lame")


def test_it_prints_what_it_did_where():
    printed = succeed("restore", "talk.wav", "-o", "new/out.wav", *WHOLE).out
    assert "talk.wav: restored 3.0 of 3.0 s, in new/out.wav" in printed
    assert "+2.8 dB at 2 kHz" in printed
    assert "0:00.0 to    0:03.0" in printed


def test_python_gives_the_commands_result_and_audio():
    [printed] = succeed("restore", "talk.wav", "-o", "a.wav", "--format", "json", *WHOLE).lines
    written = samples_of("a.wav")[0]
    assert (
        maskspeech.restore("talk.wav", "a.wav", overwrite=True, mask="cloth", whole=True).to_dict() == printed
    )
    np.testing.assert_array_equal(maskspeech.restore("talk.wav", mask="Cloth", whole=True).samples, written)
    assert (written != samples_of("talk.wav")).mean() > 0.5


@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, 1), (2, -1), (-1, 2)])
def test_an_array_keeps_its_shape_and_type_and_is_not_changed(shape):
    mono = voice(2).astype(float)
    array = {(2, -1): np.stack([mono, mono]), (-1, 2): np.c_[mono, mono]}.get(shape, mono.reshape(shape))
    before = array.copy()
    restored = maskspeech.restore((array, RATE), mask="cloth", whole=True).samples
    assert (restored.shape, restored.dtype) == (array.shape, array.dtype)
    assert np.corrcoef(restored.ravel(), array.ravel())[0, 1] > 0.9
    assert restored.std() > array.std()
    np.testing.assert_array_equal(array, before)


@pytest.mark.parametrize("name", ["out.wav", "out.flac"])
def test_the_rate_channels_length_and_depth_are_kept_and_so_is_the_reference_span(name):
    mono = resample(voice(9), RATE, 44_100)[:-77]
    with Path("in.flac").open("wb") as file:
        encoding = closest_encoding("in.flac", 44_100, 2, np.dtype("i4"), 24)
        write_blocks(file, [np.stack([mono, mono / 2])], encoding)
    succeed("restore", "in.flac", "-o", name, "--reference-span", "0:6", *WHOLE)
    before, after = samples_of("in.flac"), samples_of(name)
    assert (Recording(name).header()[0], Recording(name).bit_depth(), after.shape) == (
        44_100,
        24,
        before.shape,
    )
    assert 6 <= np.nonzero(before != after)[1].min() / 44_100 < 6.3
    np.testing.assert_allclose(after[0] / 2**31, after[1] / 2**30, atol=1e-4)


def test_a_chosen_channel_is_the_only_one_that_changes():
    write_wav(Path("two.wav"), np.c_[voice(2), voice(2, 1)])
    [printed] = succeed(
        "restore", "two.wav", "-o", "out.wav", "--channel", 2, "--format", "json", *WHOLE
    ).lines
    assert {stretch["channel"] for stretch in printed["stretches"]} == {2}
    assert (samples_of("out.wav") != samples_of("two.wav")).any(axis=1).tolist() == [False, True]


def test_with_one_person_on_each_channel_each_speaker_has_their_channel():
    first, second = np.pad(voice(3), (0, 3 * RATE)), np.pad(voice(3, 1), (3 * RATE, 0))
    stereo = np.stack([first + 0.1 * second, second + 0.1 * first])
    result = maskspeech.restore((stereo, RATE), speakers="channels", whole=True)
    assert {(each.speaker, each.channel) for each in result.stretches} == {("channel 1", 1), ("channel 2", 2)}


def test_real_speech_is_found_and_restored_with_no_reference(data):
    speech = np.concatenate([read(path) for path in find_audio(data / "english-long" / "1993")])[: 45 * RATE]
    masked, dulled = speech.copy(), slice(15 * RATE, 30 * RATE)
    masked[dulled] = filtered(speech, NAMED_CURVES["cloth"])[dulled]
    restored = maskspeech.restore((masked, RATE)).samples
    assert rms(restored - speech) < 0.6 * rms(masked - speech)


def test_with_nothing_to_restore_it_says_so_and_writes_a_copy():
    write_wav(Path("room.wav"), np.random.default_rng(0).normal(0, 0.01, 2 * RATE))
    assert "Nothing to restore: no speech" in succeed("restore", "room.wav", "-o", "out.flac", *WHOLE).out
    np.testing.assert_array_equal(samples_of("out.flac"), samples_of("room.wav"))


def test_floats_beyond_full_scale_are_turned_down_for_a_format_that_would_clip():
    loud = 1.5 * voice(2) / np.abs(voice(2)).max()
    result = maskspeech.restore((loud, RATE), "out.flac", mask="cloth", whole=True)
    assert "turned down by 3.7 dB" in " ".join(result.warnings)
    assert 0.9 < np.abs(Recording("out.flac").read()).max() < 0.99


@pytest.mark.parametrize("output", ["talk.wav", "./new/../talk.wav", "soft.wav", "hard.wav", ".", "own.wav"])
def test_an_input_is_never_overwritten(output):
    Path("soft.wav").symlink_to("talk.wav")
    os.link("talk.wav", "hard.wav")
    write_wav(Path("own.wav"), voice(1))
    before = [path.read_bytes() for path in sorted(Path().iterdir())]
    refused = run("restore", "talk.wav", "-o", output, "--reference", "own.wav", "--overwrite", *WHOLE)
    assert (refused.code, "would overwrite the input" in refused.err) == (2, True)
    assert [path.read_bytes() for path in sorted(Path().iterdir())] == before
    if output != ".":
        with pytest.raises(maskspeech.UsageError, match="would overwrite"):
            maskspeech.restore("talk.wav", output, reference="own.wav", overwrite=True)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("talk.wav", "-o", "out.avi"), 2, "out.avi cannot be written; end its name in one of .wav"),
        (
            ("talk.wav", "-o", "out.wav", "--mask", "scarf"),
            2,
            "no mask 'scarf', nor such a file; choose from",
        ),
        (("gone.wav", "-o", "out.wav"), 1, "gone.wav does not exist"),
        ((".", "-o", "out.wav"), 2, "give a folder"),
        ((".", "-o", "."), 2, "is the input folder"),
    ],
)
def test_a_wrong_call_names_its_cause_and_writes_nothing(arguments, code, message):
    refused = run("restore", *arguments)
    assert (refused.code, message in refused.err) == (code, True)
    assert list(Path().iterdir()) == [Path("talk.wav")]


def test_a_folder_keeps_its_tree_and_one_bad_file_fails_alone():
    write_wav(Path("in/day/a.wav"), voice(2))
    write_mp3(Path("in/day/A.mp3"), voice(2, 1))
    write_mp3(Path("in/b.mp3"), voice(2, 2))
    Path("in/bad.flac").write_text("not audio")
    done = run("restore", "in", "-o", "in/restored", "--format", "json", "--jobs", 1, *WHOLE)
    assert (done.code, "bad.flac is not audio" in done.err) == (1, True)
    assert {line["file"]: line.get("output") for line in done.lines} == {
        "in/b.mp3": "in/restored/b.wav",
        "in/bad.flac": None,
        "in/day/A.mp3": "in/restored/day/A.mp3.wav",
        "in/day/a.wav": "in/restored/day/a.wav",
    }
    assert len([path for path in Path("in/restored").rglob("*") if path.is_file()]) == 3
    again = entries_with_outputs(["in"], "in/restored", (), overwrite=False)
    assert [entry.name for entry in again] == [line["file"] for line in done.lines]


def test_a_recording_is_replaced_only_when_that_is_asked_for():
    other = write_wav(Path("other.wav"), voice(1, 1)).read_bytes()
    refused = run("restore", "-o", "other.wav", "talk.wav")  # as the shell expands `-o *.wav`
    assert (refused.code, "--overwrite" in refused.err) == (2, True)
    with pytest.raises(maskspeech.UsageError, match=r"other\.wav exists"):
        maskspeech.restore((voice(1), RATE), "new/../other.wav")
    assert Path("other.wav").read_bytes() == other
    succeed("restore", "talk.wav", "-o", "other.wav", "--overwrite")
    assert samples_of("other.wav").shape == (1, 3 * RATE)


def test_a_rerun_skips_only_what_came_from_the_same_input_and_options():
    for seed, card in enumerate(("day1", "day2")):
        write_wav(Path(card, "ZOOM0001.wav"), voice(2, seed))
    succeed("restore", "day1", "-o", "out", *WHOLE)
    Path("day1").rename("moved")
    before = written_since(Path())
    assert "restored earlier" in succeed("restore", "moved", "-o", "out", *WHOLE).out
    for call in (
        "moved -o day2 --whole --mask cloth",
        "day2 -o out --whole --mask cloth",
        "moved -o out --whole",
    ):
        refused = run("restore", *call.split())
        assert (refused.code, "ZOOM0001.wav exists already" in refused.err) == (1, True)
    assert not written_since(Path(), before)
    succeed("restore", "day2", "-o", "out", "--overwrite", *WHOLE)
    assert [path for path, _ in written_since(Path(), before)] == [Path("out/ZOOM0001.wav")]


def test_with_no_mask_found_the_note_leads_with_what_to_run():
    printed = succeed("restore", "talk.wav", "-o", "out.wav", "--threshold", 0.9999).out
    advice = [word for word in printed.partition(".")[0].split() if word.startswith("--")]
    assert "restored 3.0 of 3.0 s" in succeed("restore", "talk.wav", "-o", "out.wav", *advice).out


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("curve.csv", "frequency;dB\n500;0\n2000;-3,5\n6300;-9\n"),
        ("curve.json", json.dumps({"attenuation_db": {"500": 0, "2000": -3.5, "6300": -9, "8000": None}})),
    ],
)
def test_a_curve_comes_from_a_file(name, content):
    Path(name).write_text(content)
    [stretch] = maskspeech.restore("talk.wav", mask=Path(name), whole=True).stretches
    assert [stretch.curve, *(stretch.gain_db[hz] for hz in ("2000", "6300"))] == ["given", 3.5, 9]


@pytest.mark.parametrize(
    "options", [WHOLE, ("--whole",), (*WHOLE, "--reference", "talk.wav"), (*WHOLE, "--reference-span", "0:1")]
)
def test_whole_warns_of_the_input_but_not_of_verdicts_that_it_does_not_use(options):
    write_wav(Path("call.wav"), resample(voice(4), RATE, 8000) / 1000, 8000)
    [printed] = succeed("restore", "call.wav", "-o", "a.wav", "--format", "json", *options).lines
    assert ["very quiet" in each for each in printed["warnings"]] == [True]
    assert "too weak above" in succeed("restore", "call.wav", "-o", "b.wav", "--mask", "cloth").err
