"""A phonetician's study: its layouts, the classes of sound, the table of measures and the paired changes."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from replays import CLOTH
from scipy import stats
from scipy.signal import lfilter
from textgrids import write_textgrid
from typesetting import needs_latex, typeset
from voices import RATE, voice, write_wav

import maskspeech
from maskspeech.comparison.hearing.listener import make_listener
from maskspeech.comparison.pairing.inputs import match_paths
from maskspeech.comparison.run import compare_masks
from maskspeech.comparison.study.table import MeasuredTake, measure_take
from maskspeech.features.phones.inventory import PHONES
from maskspeech.features.phones.segments import PhoneSegment
from maskspeech.simulation.channels import filtered

pytest.importorskip("parselmouth")
SCRIPT = Path(__file__).parents[2] / "benchmarks" / "comparison_measures.praat"


def held_vowel(hz, seconds=0.3):
    cycles = np.arange(round(seconds * RATE)) * hz / RATE
    sound = np.cos(2 * np.pi * np.outer(cycles, np.arange(1, 7500 // hz))).mean(axis=1)
    sound += 0.003 * np.random.default_rng(round(hz)).normal(size=len(sound))
    for formant in (700, 1200, 2600, 3500):
        sound = lfilter([1], [1, -1.94 * np.cos(2 * np.pi * formant / RATE), 0.9409], sound)
    return (0.1 * sound / sound.std()).astype(np.float32)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def layout(path, folder):
    def short(file):
        return file and Path(file).relative_to(folder).with_suffix("").as_posix()

    return [
        (
            job.speaker,
            short(job.clear),
            {name: short(file) for name, file in job.masked.items()},
            short(job.control),
        )
        for job in match_paths([str(path)]).jobs
    ]


@pytest.mark.parametrize(
    ("clear", "masked", "condition"),
    [
        ("s1/clear", "s1/mask", "mask"),
        ("s1/Clear/a", "s1/N95/a", "N95"),
        ("clear/s1/a", "cloth/s1/a", "cloth"),
        ("s1_no_mask_a", "s1_ffp2_a", "ffp2"),
        ("s1/nomask", "s1/clear", "clear mask"),
        ("s1/clear1", "s1/mask1", "mask"),
        ("s1/vowelClear", "s1/vowelN95", "N95"),
        ("s1/clear/ZOOM1", "s1/mask/ZOOM2", "mask"),
        ("clear/s1_clear", "mask/s1_mask", "mask"),
        ("female/s1/clear", "female/s1/mask", "mask"),
        ("day1/s1/clear", "day1/s1/mask", "mask"),
        ("wav/s1_clear", "wav/s1_mask", "mask"),
        ("s1-clear-a", "s1-mask-a", "mask"),
        ("s1 a clear", "s1 a mask", "mask"),
    ],
)
def test_a_folders_names_tell_speaker_and_condition(tmp_path, clear, masked, condition):
    touch(tmp_path, f"{clear}.wav", f"{masked}.flac")
    assert layout(tmp_path, tmp_path) == [("s1", clear, {condition: masked}, None)]


def test_a_manifest_pairs_by_item_by_name_or_in_order(tmp_path):
    touch(
        tmp_path, *(f"{name}.wav" for name in ("1", "2", "3", "4", "5", "none_a", "none_b", "n95_a", "n95_b"))
    )
    manifest = tmp_path / "study.csv"
    manifest.write_text(
        "File;Speaker;Condition;Task\n1.wav;A;No mask;x\n2.wav;A;no mask;y\n"
        "3.wav;a;N95;y\n4.wav;A;n95;x\n5.wav;A;control;x"
    )
    assert layout(manifest, tmp_path) == [("A", "1", {"N95": "4"}, "5"), ("A", "2", {"N95": "3"}, None)]
    rows = (
        "none_a.wav,A,none",
        "none_b.wav,A,none",
        "n95_b.wav,A,n95",
        "n95_a.wav,A,n95",
        "1.wav,B,none",
        "2.wav,B,n95",
    )
    manifest.write_text("\n".join(["file,speaker,condition", *rows]))
    assert [job[2]["n95"] for job in layout(manifest, tmp_path)] == ["n95_a", "n95_b", "2"]


def test_a_speaker_is_kept_whose_takes_differ_in_number_or_text(tmp_path):
    touch(tmp_path, "1.wav", "2.wav", "3.wav")
    (tmp_path / "a.csv").write_text("file,speaker,mask,text\n1.wav,A,FALSE,x\n2.wav,A,n95,y\n3.wav,A,n95,z")
    assert layout(tmp_path / "a.csv", tmp_path) == [("A", "1", {"n95": "2"}, None)]


def test_numbered_speakers_are_told_apart_and_listed_in_order(tmp_path):
    touch(tmp_path, *(f"speaker_{n}_{side}.wav" for n in (10, 2) for side in ("clear", "mask")))
    assert [job[0] for job in layout(tmp_path, tmp_path)] == ["speaker_2", "speaker_10"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,speaker,condition\n1.wav,A,clear\nx.wav,A,mask", "row 3: there is no file 'x.wav'"),
        ("file,speaker,condition\n1.wav,A,one\n2.wav,A,two", "it has one, two"),
        ("file,speaker,condition\n1.wav,A,clear\n2.wav,B,mask", "no speaker has"),
        ("file,condition\n1.wav,clear\n2.wav,mask", "no column named 'speaker'"),
        ("speaker,clear,mask\nA,1.wav,2.wav", "file"),
        ("file,speaker,condition,start\n1.wav,A,clear,3\n2.wav,A,mask,", "whole files"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, text, cause):
    touch(tmp_path, "1.wav", "2.wav")
    (tmp_path / "study.csv").write_text(text)
    with pytest.raises(maskspeech.MaskSpeechError, match=cause):
        maskspeech.compare(tmp_path / "study.csv")


@pytest.fixture(scope="module")
def vowels(tmp_path_factory):
    """Four people hold a vowel, and do so about 5 Hz higher behind the mask. Some files are of no use."""
    root = tmp_path_factory.mktemp("vowels")
    for number, rise in enumerate((4, 5, 5.5, 6)):
        hz = 110 + 25 * number
        write_wav(root / "study" / f"=s{number}" / "clear.wav", held_vowel(hz))
        write_wav(root / "study" / f"=s{number}" / "mask.wav", filtered(held_vowel(hz + rise), CLOTH))
    write_wav(root / "study" / "lone" / "mask.wav", held_vowel(100))
    write_wav(root / "study" / "mute" / "clear.wav", np.zeros(RATE))
    (root / "study" / "mute" / "mask.wav").write_text("not audio")
    outputs = "--measures", root / "t.csv", "--report", root / "r.html"
    done = run("compare", root / "study", "--no-phones", "--jobs", 1, *outputs)
    return root, done


def test_the_table_has_every_recording_whatever_the_verdict(vowels):
    root, done = vowels
    table = pd.read_csv(root / "t.csv")
    assert (done.code, done.out.split()[1]) == (1, "inconclusive.")
    assert list(table.columns[:4]) == ["file", "speaker", "condition", "sound_class"]
    assert (len(table), set(table.condition), table.sound_class.isna().all()) == (11, {"clear", "mask"}, True)
    assert set(table.dtypes.iloc[4:]) == {np.dtype(float)}
    assert table[table.speaker == "mute"].iloc[:, 4:].isna().all(axis=None)
    lone = table[table.speaker == "lone"].iloc[0]
    assert (lone.f0_hz, lone.f1_hz, lone.pause_percent) == pytest.approx((100, 700, 0), rel=0.1)
    assert lone.lh1000_db == pytest.approx(lone.level_0_1k_db - lone.level_1_8k_db, abs=0.002)
    assert table.speaker[0] == "'=s0"


def test_changes_are_a_paired_t_test_on_the_table(vowels):
    root, done = vowels
    matched = match_paths([str(root / "study")])
    [result] = compare_masks(matched, make_listener(), phones=False, workers=1, measures=True).results
    f0 = pd.read_csv(root / "t.csv").pivot(index="speaker", columns="condition", values="f0_hz").dropna()
    expected, [change] = (
        stats.ttest_rel(f0["mask"], f0["clear"]),
        [each for each in result.changes if each.measure == "f0_hz"],
    )
    assert (change.n_speakers, change.change) == (4, pytest.approx(5.125, abs=0.3))
    assert change.change_interval == pytest.approx(expected.confidence_interval(), abs=0.01)
    assert (change.p, change.effect_size) == pytest.approx(
        (expected.pvalue, expected.statistic / 2), rel=0.01
    )
    assert 5 * change.p < change.p_holm < 25 * change.p
    for output in (done.out, (root / "r.html").read_text()):
        assert all(f"=s{number}" in output for number in range(4))
        assert f"{change.change_interval[0]:.2f} to" in output
    assert "mask.wav (lone)" in (root / "r.html").read_text()
    assert "<svg" in (root / "t-figures" / "f0_hz.svg").read_text()


@needs_latex
def test_the_latex_table_compiles(vowels, tmp_path):
    assert "CPPS" in typeset([(vowels[0] / "t-figures" / "changes.tex").read_text("utf-8")], tmp_path)


@pytest.mark.skipif(not shutil.which("praat"), reason="needs the program praat")
def test_the_measures_are_those_of_praat_itself(tmp_path):
    speech = write_wav(tmp_path / "a.wav", voice(1))
    ours = measure_take(MeasuredTake(speech, "", "")).values[""]
    command = ["praat", "--run", "--no-pref-files", SCRIPT, speech]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    theirs = {name: float(value) for name, value in map(str.split, printed.splitlines())}
    # CPPS depends on Praat's release.
    assert ours["cpps_db"] == pytest.approx(theirs.pop("cpps_db"), abs=0.6)
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=0.001)


def test_a_long_recording_is_measured_in_parts(tmp_path, monkeypatch):
    parts = [held_vowel(120, 0.5), held_vowel(120, 0.5) / 2, np.zeros(RATE // 2), held_vowel(120, 0.25)]
    take = MeasuredTake(
        (np.concatenate(parts), RATE), "", "", phones=[PhoneSegment(0.6, 0.9, PHONES.index("i"))]
    )
    whole = measure_take(take)
    monkeypatch.setattr("maskspeech.comparison.study.table._PART_SECONDS", 0.5)
    in_parts = measure_take(take)
    assert (whole.warning, "means of parts" in in_parts.warning) == (None, True)
    for row in ("", "front vowels"):
        for name in ("intensity_db", "lh1000_db", "f0_hz", "centroid_hz", "f1_hz"):
            assert in_parts.values[row][name] == pytest.approx(whole.values[row][name], rel=0.01)
    assert in_parts.values[""]["speaking_s"] == pytest.approx(1.25, abs=0.05)


def test_the_table_replaces_no_other_table(vowels, tmp_path):
    (tmp_path / "notes.csv").write_text("speaker,age\ns0,40\n")
    done = run("compare", vowels[0] / "study", "--measures", tmp_path / "notes.csv")
    assert (done.code, (tmp_path / "notes.csv").read_text()) == (2, "speaker,age\ns0,40\n")


@pytest.mark.parametrize(("phone", "name"), [("f", "unvoiced fricatives"), ("i", "front vowels")])
def test_a_quieter_class_moves_its_own_row_alone(tmp_path, phone, name):
    rng, tenth = np.random.default_rng(0), RATE // 10
    phones = ["", "f", "i", "s", "a", "m", "u"] * 3
    scales = {"": 1e-4, "f": 0.005, "s": 0.03}
    parts = [
        scales[each] * rng.normal(size=tenth) if each in scales else held_vowel(rng.uniform(100, 200), 0.1)
        for each in phones
    ]
    clear = write_wav(tmp_path / "clear.wav", np.concatenate(parts))
    write_textgrid(clear, [(at / 10, (at + 1) / 10, each) for at, each in enumerate(phones)])
    changed = [part * (10**-0.5 if each == phone else 1) for part, each in zip(parts, phones, strict=True)]
    masked = write_wav(tmp_path / "mask.wav", np.pad(np.concatenate(changed) / 2, (4000, 0)))
    write_textgrid(masked, [(0.25 + at / 10, 0.25 + (at + 1) / 10, each) for at, each in enumerate(phones)])
    [result] = compare_masks(match_paths([str(clear), str(masked)]), make_listener(), measures=True).results
    losses = {each.name: each.loss_db for each in result.sound_classes}
    levels = {each.sound_class: each.change for each in result.changes if each.measure == "intensity_db"}
    assert (losses.pop(name), levels.pop(name)) == pytest.approx((10, -16), abs=0.3)
    assert [*losses.values()] == pytest.approx([0] * 5, abs=0.3)
    assert [levels[other] for other in losses] == pytest.approx([-6] * 5, abs=0.3)


def test_two_takes_are_measured_each_in_its_own_phones(tmp_path):
    takes = {"clear": (["", "s", "a", "m", "u"], 0.03), "mask": (["", "u", "m", "a", "s"], 0.01)}
    for seed, (name, (order, hiss)) in enumerate(takes.items()):
        rng, scales = np.random.default_rng(seed), {"": 1e-4, "s": hiss}
        parts = [
            scales[each] * rng.normal(size=2400)
            if each in scales
            else held_vowel(rng.uniform(115, 135), 0.15)
            for each in order * 4
        ]
        intervals = [
            (round(at * 0.15, 2), round((at + 1) * 0.15, 2), each) for at, each in enumerate(order * 4)
        ]
        write_textgrid(write_wav(tmp_path / f"{name}.wav", np.concatenate(parts)), intervals)
    result = maskspeech.compare(tmp_path / "clear.wav", tmp_path / "mask.wav", alphabet="ipa")
    assert result.kind != "replay"
    assert [each.loss_db for each in result.sound_classes] == pytest.approx([9.5, 0, 0, 0], abs=0.7)


def test_a_take_without_a_partner_is_listed_under_its_own_mask(tmp_path):
    touch(tmp_path, "s1/clear.wav", "s1/n95.wav", "s1/cloth.wav", "s2/n95.wav", "s3/clear.wav", "s3/n95.wav")
    matched = match_paths([str(tmp_path)])
    assert matched.unmatched("n95") == [str(tmp_path / "s2" / "n95.wav")]
    assert matched.unmatched("cloth") == [str(tmp_path / "s3" / "clear.wav")]
