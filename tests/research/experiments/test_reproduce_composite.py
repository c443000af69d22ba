import csv

import numpy as np
import pytest
from backbones import tiny_baselines
from commands import run, succeed, written_since
from muffled import muffled_corpus
from scipy.signal import lfilter
from typesetting import check_reproduced_tables, needs_latex
from voices import voice, write_wav

from maskspeech.model.file import load_model
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.experiments import systems
from maskspeech.research.training.linear import autoencoder

TABLES = ("baselines", "composite", "fusions", "table-4")


def challenge_corpus(folder):
    """Masks so faint that the systems make mistakes. The test labels are withheld."""
    labels = ["file_name,label"]
    for seed, partition in enumerate(["train"] * 14 + ["devel"] * 8 + ["test"] * 4, 100):
        clear, name = voice(1, seed), f"{partition}_{seed}.wav"
        write_wav(folder / "wav" / name, lfilter([0.9], [1, -0.1], clear) if seed % 2 else clear)
        labels.append(f"{name},{'?' if partition == 'test' else ('clear', 'mask')[seed % 2]}")
    (folder / "lab").mkdir()
    (folder / "lab" / "labels.csv").write_text("\n".join(labels))
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A whole run without opensmile, and another after one trial's files are lost."""
    folder = tmp_path_factory.mktemp("composite")
    first, second = challenge_corpus(folder / "first"), muffled_corpus(folder / "second", 3, 2, seconds=1)
    with pytest.MonkeyPatch.context() as patch:
        tiny_baselines(patch, folder)
        patch.setattr(systems, "_SMALL_CLUSTERS", {256: 16, 1024: 17})
        call = ("reproduce", "composite", first, second, "-o", folder / "results")
        whole = succeed(*call)
        for path in (folder / "results" / "trials").glob("mbs-resnet*"):
            path.unlink()
        kept = written_since(folder / "results" / "trials")
        patch.setattr(autoencoder, "fit_encoder", lambda *_: pytest.fail("it is trained again"))
        return folder, whole, succeed(*call), written_since(folder / "results" / "trials", kept)


def rows(runs, name):
    return list(csv.DictReader((runs[0] / "results" / f"{name}.csv").read_text("utf-8").splitlines()))


def test_the_tables_have_every_system(runs):
    baselines, composite, fusions, table_4 = (rows(runs, name) for name in TABLES)
    assert [(row["System"], row["Values"]) for row in baselines[1:4]] == [
        ("boaw", "40"),
        ("deepspectrum", "12"),
        ("audeep", "64"),
    ]
    assert (baselines[0]["Devel"], baselines[0]["Published: devel"]) == ("skipped", "62.6")
    assert [(row["Trained on"], row["Scored on"], row["Published: devel"]) for row in composite] == [
        ("first", "first, devel", "67.4"),
        ("second", "second, devel", "88.2"),
        ("first + second", "first, devel", "68.4"),
        ("first + second", "second, devel", ""),
    ]
    assert fusions[-1]["Devel"] == table_4[1]["Devel"]
    assert table_4[3]["Members"] == "mbs-resnet + phonetic + clusters-16"
    assert "no speaker ids" in runs[1].out


def test_each_warning_is_printed_once(runs):
    warnings = [line for line in runs[1].err.splitlines() if line.startswith("warning")]
    assert any("speaker ids" in line for line in warnings)
    assert len(set(warnings)) == len(warnings)


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_a_submissions_row_and_file_show_what_its_saved_model_does(runs, number):
    model = load_model(runs[0] / "results" / f"submission-{number}.model")
    found = predict(model, load_corpus(runs[0] / "first").items[14:])
    recalls = [np.mean(found.says_mask[found.label == label] == label) for label in (0, 1)]
    assert float(rows(runs, "table-4")[number - 1]["Devel"]) == pytest.approx(100 * np.mean(recalls))
    assert rows(runs, f"submission-{number}") == [
        {"file_name": name, "prediction": ("clear", "mask")[int(says)]}
        for name, says in zip(found.name[8:], found.says_mask[8:], strict=True)
    ]


@needs_latex
def test_the_latex_tables_compile(runs, tmp_path):
    check_reproduced_tables(runs[0] / "results", tmp_path)


def test_a_rerun_does_only_what_is_missing(runs):
    _, first, second, made_again = runs
    assert made_again
    assert all(path.name.startswith("mbs-resnet") for path, _ in made_again)
    assert second.out == first.out


def test_corpora_that_would_train_on_each_others_devel_speakers_are_refused(tmp_path):
    first, second = muffled_corpus(tmp_path / "a", 3, 2, 1), muffled_corpus(tmp_path / "b", 4, 2, 1)
    result = run("reproduce", "composite", first, second, "-o", tmp_path / "results")
    assert "speaker s3 is in both" in result.err
