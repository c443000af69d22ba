"""Phones on their way through `features`, `train`, `evaluate` and `detect`."""

import csv
import shutil

import numpy as np
import pytest
from praatio import textgrid
from voices import voice, write_wav

import maskspeech
from maskspeech.archive.extraction import export_features
from maskspeech.audio import read
from maskspeech.features.phones.alignment import read_alignment
from maskspeech.features.phones.decoder import decode_frames
from maskspeech.features.phones.inventory import PHONES
from maskspeech.features.phones.segments import labels_at
from maskspeech.features.sets import feature_set
from maskspeech.model.file import load_model, save_model
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.items import Item
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.training.recipe import load_recipe
from maskspeech.research.training.train import TrainingOptions, train
from maskspeech.support.errors import AudioError, CorpusError, ModelError, UsageError

pytest.importorskip("sklearn")
pocketsphinx = pytest.importorskip("pocketsphinx")


def align(recording, intervals, end):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("phones", intervals, 0, end))
    grid.save(str(recording.with_suffix(".TextGrid")), "short_textgrid", includeBlankSpaces=False)


@pytest.fixture
def folder(tmp_path):
    for speaker in range(5):
        for label, seed in (("clear", speaker), ("mask", speaker + 9)):
            samples = voice(1.6, seed, speaker)
            samples = np.convolve(samples, [0.4, 0.3, 0.3], "same") if label == "mask" else samples
            path = write_wav(tmp_path / "corpus" / label / f"s{speaker}" / "a.wav", samples)
            align(path, [(0.1, 0.7, "a:"), (0.7, 1.5, "S")], 1.6)
    return tmp_path / "corpus"


def trained(folder, **settings):
    recipe = load_recipe("phonetic", {"complexity": 0.01, **settings})
    save_model(train(recipe, load_corpus(folder), TrainingOptions()).model, folder.parent / "a.model")
    return folder.parent / "a.model"


def test_labels_as_csv_and_as_a_textgrid(tmp_path):
    path = write_wav(tmp_path / "a.wav", voice(2.5))
    expected = decode_frames(read(path))
    for name in ("a.csv", "a.TextGrid"):
        assert export_features([str(path)], feature_set("phones"), tmp_path / name) == []
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert [row["phone"] for row in rows] == [PHONES[phone] for phone in expected]
    assert (rows[-1]["chunk"], rows[-1]["time"]) == ("2", "2.49")
    assert {row["class"] for row in rows if row["phone"] == "sil"} == {"silence"}
    read_back = labels_at(read_alignment(tmp_path / "a.TextGrid"), np.arange(250) / 100 + 0.005)
    np.testing.assert_array_equal(read_back, expected)
    other = write_wav(tmp_path / "b.wav", voice(0.2))
    with pytest.raises(UsageError, match="holds one recording"):
        export_features([str(path), str(other)], feature_set("phones"), tmp_path / "b.TextGrid")


def test_alignments_follow_a_span_and_its_mirrored_fill(tmp_path):
    path = write_wav(tmp_path / "a.wav", voice(2))
    align(path, [(0.6, 1.7, "a"), (1.7, 1.9, "n")], 2)
    items = [Item(path, "a", start=0.5, end=1.9)]
    labels = chunk_table(items, ["textgrid"]).features["textgrid"][..., 0].ravel().astype(int)
    assert [PHONES[phone] for phone in labels] == ["sil"] * 10 + ["a"] * 110 + ["n"] * 40 + ["a"] * 40
    align(path, [(0.6, 1.0, "o")], 1)
    with pytest.raises(AudioError, match=r"a\.TextGrid ends at 1 s, before its recording"):
        chunk_table(items, ["textgrid"])


def test_a_model_trained_on_alignments_asks_for_them(folder):
    model, recording = trained(folder, alignments=True), folder / "mask" / "s0" / "a.wav"
    scorer, detector = load_model(model).scorer, maskspeech.load(model)
    assert (~scorer.experts.fell_back).sum() == 3
    items = [Item(recording, "a")]
    assert detector.detect(recording).p_mask == pytest.approx(
        predict(load_model(model), items).p_mask[0], abs=2e-3
    )
    recording.with_suffix(".TextGrid").unlink()
    with pytest.raises(AudioError, match=r"a\.TextGrid is missing: .* trained on alignments"):
        detector.detect(recording)
    with pytest.raises(CorpusError, match=r"a\.TextGrid is missing"):
        predict(load_model(model), items)
    with pytest.raises(UsageError, match="TextGrid beside it"):
        detector.detect((voice(1), 16_000))


def test_a_model_keeps_to_its_acoustic_model(folder, tmp_path):
    other = shutil.copytree(pocketsphinx.get_model_path("en-us/en-us"), tmp_path / "other")
    model = trained(folder, acoustic_model=str(other))
    assert maskspeech.load(model).detect(folder / "mask" / "s0" / "a.wav").p_mask > 0.5
    with (other / "feat.params").open("a") as file:
        file.write("-alpha 0.9\n")
    with pytest.raises(ModelError, match="another acoustic model than the one now in"):
        load_model(model)
    shutil.rmtree(other)
    with pytest.raises(ModelError, match="other is not a pocketsphinx acoustic model"):
        load_model(model)
