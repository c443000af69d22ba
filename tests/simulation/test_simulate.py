import csv

import numpy as np
import pytest
from commands import run, succeed
from praatio import textgrid
from scipy.signal import welch
from voices import RATE, voice, write_wav

from maskspeech.audio import read
from maskspeech.research.corpus.load import load_corpus
from maskspeech.simulation.channels import CODECS, through_codec
from maskspeech.simulation.curves import FLAT, GRID_HZ
from maskspeech.simulation.masks import NAMED_CURVES, mask_family
from maskspeech.simulation.wearing import wear


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    for speaker in range(10):
        for take in range(2):
            write_wav(folder / f"s{speaker}" / f"{take}.wav", voice(2, 10 * speaker + take, speaker))
    return folder


def band_db(samples, low, high):
    hz, power = welch(samples, RATE, nperseg=512)
    return 10 * np.log10(power[(hz >= low) & (hz <= high)].mean())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_corpus_is_speaker_disjoint_with_each_speaker_in_both_classes(speech, tmp_path):
    succeed("simulate", speech, "-o", tmp_path)
    corpus = load_corpus(tmp_path)
    assert corpus.simulated
    assert len(corpus.items) == 40
    assert len({(item.speaker, item.label) for item in corpus.items}) == 20
    partitions = sorted(
        partition for _, partition in {(item.speaker, item.partition) for item in corpus.items}
    )
    assert partitions == ["devel"] * 2 + ["test"] * 2 + ["train"] * 6
    for item in corpus.items:
        assert item.reference.parent == tmp_path / "clear" / item.speaker
        assert item.reference.name != item.path.name


def test_a_seed_fixes_every_byte_in_one_process_or_several(speech, tmp_path, monkeypatch):
    for name, seed, jobs in (("a", 1, 1), ("b", 1, 2), ("c", 2, 1)):
        monkeypatch.setattr("maskspeech.research.simulated.api.jobs_for", lambda paths, jobs=jobs: jobs)
        succeed("simulate", speech, "-o", tmp_path / name, "--seed", seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


def test_a_pair_differs_by_its_mask_alone(speech, tmp_path):
    succeed("simulate", speech, "-o", tmp_path, "--paired", "--mask", "N95", "--no-channel")
    for row in csv.DictReader((tmp_path / "manifest.csv").read_text().splitlines()):
        if row["label"] == "mask":
            masked, clear = (
                read(tmp_path / row["file"]),
                read(tmp_path / row["file"].replace("mask", "clear")),
            )
            assert band_db(masked, 200, 600) == pytest.approx(band_db(clear, 200, 600), abs=0.2)
            loss = band_db(clear, 4000, 7000) - band_db(masked, 4000, 7000)
            assert loss == pytest.approx(float(row["depth_db"]), abs=1)


def test_both_classes_take_the_same_path(speech, tmp_path):
    succeed("simulate", speech, "-o", tmp_path, "--paired", "--mask", "none")
    assert contents(tmp_path / "clear") == contents(tmp_path / "mask")


def test_the_noise_floor_does_not_pass_through_the_mask():
    samples = np.concatenate([voice(3), np.zeros(RATE)]) + np.random.default_rng(0).normal(0, 1e-3, 4 * RATE)
    worn = wear(samples.astype(np.float32), NAMED_CURVES["transparent"])
    assert band_db(worn[-12_000:], 4000, 7000) == pytest.approx(
        band_db(samples[-12_000:], 4000, 7000), abs=0.1
    )
    assert band_db(worn, 4000, 7000) < band_db(samples, 4000, 7000) - 6


def test_a_flat_mask_changes_nothing():
    np.testing.assert_allclose(wear(voice(1.01), FLAT), voice(1.01), atol=1e-5)


@pytest.mark.parametrize("name", ["random", *NAMED_CURVES])
def test_no_two_masks_are_alike_and_all_spare_the_lows(name):
    rng = np.random.default_rng(0)
    curves = [mask_family(name)(rng) for _ in range(100)]
    assert np.std([curve.at(GRID_HZ) for curve in curves], axis=0).max() > 0.3
    assert all(2.9 < curve.depth < (10.1 if name == "random" else 16) for curve in curves)
    assert min(curve.at(500) for curve in curves) > -1.5


@pytest.mark.parametrize("codec", CODECS)
def test_codecs_keep_length_and_time(codec):
    coded = through_codec(voice(1), codec)
    assert np.corrcoef(coded, voice(1))[0, 1] > 0.8


def test_a_long_recording_is_cut_and_nothing_of_it_lost(tmp_path):
    succeed(
        "simulate",
        write_wav(tmp_path / "a.wav", np.tile(voice(5), 20)),
        "-o",
        tmp_path / "out",
        "--no-channel",
    )
    assert sorted(len(read(path)) / RATE for path in (tmp_path / "out" / "mask").iterdir()) == [40, 60]


def test_bad_and_clashing_files_cost_nothing_else(tmp_path):
    for name in ("a b.wav", "a_b.wav", "A_B.flac"):
        write_wav(tmp_path / "in" / name, voice(1))
    (tmp_path / "in" / "bad.wav").touch()
    result = run("simulate", tmp_path / "in", "-o", tmp_path / "out")
    assert result.code == 1
    assert "bad.wav is empty" in result.err
    assert "no speaker id" in result.err
    assert len(load_corpus(tmp_path / "out").items) == 6


def test_a_folder_in_use_is_left_alone(speech, tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    assert run("simulate", speech, "-o", tmp_path).code == 2
    assert (tmp_path / "manifest.csv").read_text() == "mine"


def test_the_manifests_other_columns_and_the_annotations_are_carried_over(tmp_path):
    write_wav(tmp_path / "long.wav", np.tile(voice(5), 19))
    write_wav(tmp_path / "part.wav", voice(3))
    words = textgrid.Textgrid(0, 3)
    words.addTier(textgrid.IntervalTier("words", [(0, 1.5, "so"), (1.5, 2.75, "süß")], 0, 3))
    for stem in ("long", "part"):
        words.save(str(tmp_path / f"{stem}.TextGrid"), "short_textgrid", includeBlankSpaces=True)
    (tmp_path / "long.lab").write_text("so")
    rows = 'File;speaker;start;end;Text;Age (years)\nlong.wav;a;;;"Ja; so, süß";31\npart.wav;b;1;2.5;süß;\n'
    (tmp_path / "list.csv").write_text(rows, "utf-8")
    succeed("simulate", tmp_path / "list.csv", "-o", out := tmp_path / "out", "--no-channel")
    written = list(csv.DictReader((out / "manifest.csv").read_text("utf-8").splitlines()))
    assert list(written[0])[-3:] == ["depth_db", "Text", "Age (years)"]
    assert [(row["Text"], row["Age (years)"], len(read(out / row["file"])) / RATE) for row in written] == [
        *[("Ja; so, süß", "31", 95)] * 2,
        *[("süß", "", 1.5)] * 2,
    ]
    for side in (out / "clear", out / "mask"):
        for name in ("long.TextGrid", "long.lab"):
            assert (side / "a" / name).read_bytes() == (tmp_path / name).read_bytes()
        cropped = textgrid.openTextgrid(str(side / "b" / "part.TextGrid"), includeEmptyIntervals=True)
        assert list(map(tuple, cropped.getTier("words").entries)) == [(0, 0.5, "so"), (0.5, 1.5, "süß")]
    assert len(load_corpus(out).items) == 4
