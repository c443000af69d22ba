"""A cue that is planted in one band, or in one descriptor, is found there and nowhere else."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfilt
from voices import RATE, write_wav

import maskspeech
from maskspeech.audio import read
from maskspeech.features import sets
from maskspeech.model.file import Model, save_model
from maskspeech.model.fusion import FusionScorer
from maskspeech.model.linear import Classifier, LinearScorer
from maskspeech.model.representations import Plain
from maskspeech.research.corpus.items import Item
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation import band_cues
from maskspeech.research.evaluation.descriptor_cues import descriptor_cues


def _band_levels(chunks):
    power = np.abs(np.fft.rfft(chunks)) ** 2
    low, middle, high = (power[:, start : start + 600].mean(axis=1) for start in (1200, 2700, 4700))
    return 10 * np.log10(np.stack([middle / low, high / low], axis=1)[:, None], dtype=np.float32)


FEATURE_SETS = (sets.FeatureSet("levels", 1, ("middle_db", "high_db"), 1, 1.0, _band_levels),)


@pytest.fixture(autouse=True)
def _levels(monkeypatch):
    monkeypatch.setitem(sets._MODULES, "levels", __name__)
    monkeypatch.setattr("maskspeech.model.file.FEATURE_NAMES", (*sets.FEATURE_NAMES, "levels"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """White noise, from which a mask takes all between 4.3 and 5.7 kHz."""
    folder, notch = tmp_path_factory.mktemp("noise"), butter(2, (4300, 5700), "stop", fs=RATE, output="sos")
    for number, noise in enumerate(np.random.default_rng(0).normal(0, 0.05, (24, RATE))):
        label = ("clear", "mask")[number % 2]
        samples = sosfilt(notch, noise) if label == "mask" else noise
        write_wav(folder / label / f"s{number // 6}" / f"{number}.wav", samples)
    return folder


def linear(middle, high):
    """Says mask where `high_db` is below −5, if its weight is negative."""
    centre, ends = np.array([0, -5], np.float32), np.array([0.0, 1.0])
    classifier = Classifier(
        centre, np.ones(2, np.float32), np.array([middle, high]), np.zeros(1), 2 * ends - 1, ends
    )
    return LinearScorer([Plain("levels")], classifier)


@pytest.mark.parametrize("paired", [False, True])
def test_the_uar_falls_to_chance_in_the_band_with_the_cue_and_in_no_other(folder, paired):
    items = [
        replace(item, pair=str(int(item.path.stem) // 2) if paired else None)
        for item in load_corpus(folder).items
    ]
    intact, bands = band_cues.band_cues(Model(linear(0, -1)), band_cues.sample_clips(items), "row", False)
    assert (intact.n, intact.uar) == (24, 1)
    assert [band.fall for band in bands] == [0, 0, 0, 0, 0.5, 0]
    assert bands[4].khz == "4 to 6"
    assert bands[4].interval[0] > 0.25


def test_the_sample_is_even_and_spans_are_read_from_their_own_place(tmp_path, monkeypatch):
    monkeypatch.setattr(band_cues, "MOST_SECONDS", 20)
    path = write_wav(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 60 * RATE))
    rows = [("clear", "anna")] * 6 + [("clear", "ben"), ("mask", "anna"), ("mask", "anna"), ("mask", "ben")]
    items = [Item(path, "a", *row, start=6.0 * at, end=6.0 * at + 6) for at, row in enumerate(rows)]
    clips, whole = band_cues.sample_clips(items), read(path)
    assert sorted((clip.item.label, clip.item.speaker) for clip in clips) == sorted(set(rows))
    for clip in clips:
        np.testing.assert_array_equal(clip.samples, whole[round(clip.item.start * RATE) :][: 5 * RATE])
    clear, masked = (clip for clip in clips if clip.item.speaker == "ben")
    assert np.corrcoef(clear.donor, masked.samples)[0, 1] == pytest.approx(1)


def test_a_heavy_weight_on_what_does_not_differ_does_not_lead(folder):
    fusion = FusionScorer([linear(2, -1), linear(0, -1)], "mean")
    (member, (first, second)), _ = descriptor_cues(fusion, load_corpus(folder).items)
    assert (member, first.name, first.higher_in_positive, second.name) == (1, "high_db", False, "middle_db")
    assert first.share > 0.9


def test_the_report_names_the_band_and_the_descriptor(folder, tmp_path):
    save_model(Model(linear(0, -1)), tmp_path / "m")
    maskspeech.evaluate(folder, tmp_path / "m", report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert re.search(r"most on 4 to 6 kHz[^<]* 50\.0 points", page)
    assert '>high_db</th><td>clear</td><td class="number">100.0 %' in page
