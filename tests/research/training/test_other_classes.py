"""`--positive`: any two classes, by their own names in every output."""

import re
import shlex

import pytest
from commands import run, succeed
from muffled import muffled_corpus
from scipy.signal import resample_poly
from voices import voice, write_wav

import maskspeech
from maskspeech.model.file import load_model
from maskspeech.research.corpus.load import load_corpus
from maskspeech.timelines.files import read_label_file

OF_MASKS = re.compile(r"mask(?!speech)|\bclear\b|duller|bandwidth|7 kHz|telephone", re.IGNORECASE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A corpus whose cold is a dull voice, a model of it, and what `train` said."""
    folder = tmp_path_factory.mktemp("colds")
    for partition in muffled_corpus(folder / "voices", train=3, devel=2).iterdir():
        (partition / "mask").rename(partition / "cold")
        (partition / "clear").rename(partition / "healthy")
    options = "--system", "generic", "--set", "complexity=0.01", "--positive", "Cold"
    trained = succeed("train", folder / "voices", *options, "-o", folder / "m")
    (folder / "said.txt").write_text(trained.out + trained.err)
    return folder


def corpus(folder, *files, rows=None):
    for file in files:
        write_wav(folder / file, voice(0.1))
    if rows:
        (folder / "manifest.csv").write_text(
            "\n".join(["file,label", *map(",".join, zip(files, rows, strict=True))])
        )
    return folder


def test_train_and_evaluate_use_the_names(folder, tmp_path):
    outputs = "--predictions", tmp_path / "p.csv", "--report", tmp_path / "r.html"
    (scores,) = succeed("evaluate", folder / "voices", "--model", folder / "m", "--format", "json").lines
    assert (scores["classes"], scores["recall"]) == (["healthy", "cold"], {"healthy": 1, "cold": 1})
    printed = succeed("evaluate", folder / "voices", "--model", folder / "m", *outputs).out
    assert re.search(r"devel/cold/s3/a.wav,.*,cold,cold,0\.[5-9]", (tmp_path / "p.csv").read_text())
    page = re.sub(
        r'<style>.*</style>|src(set)?="[^"]*"', "", (tmp_path / "r.html").read_text("utf-8"), flags=re.DOTALL
    )
    latex = maskspeech.evaluate(folder / "voices", folder / "m").to_latex()
    counted = succeed("inspect", folder / "voices", "--positive", "cold").out.lower()
    for text in (
        (folder / "said.txt").read_text(),
        printed,
        page,
        latex,
        counted,
        (tmp_path / "p.csv").read_text(),
    ):
        assert "healthy" in text
        assert not OF_MASKS.findall(text)


@pytest.mark.parametrize("name", ["text", "vtt", "rttm", "audacity", "textgrid", "elan"])
def test_detect_uses_the_names_even_on_a_telephone(folder, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    call = write_wav(tmp_path / "call.wav", resample_poly(voice(3, 9), 1, 2), 8000)
    found = succeed("detect", call.name, "--model", folder / "m", "--format", name)
    assert re.search(r"\bcold\b", found.out)
    assert not OF_MASKS.findall(found.out + found.err)
    if name in ("textgrid", "elan"):
        (tmp_path / "labels.txt").write_text(found.out, "utf-8")
        (stretch,) = read_label_file(tmp_path / "labels.txt", ("healthy", "cold")).intervals()
        assert (stretch.label, stretch.p_mask > 0.5) == ("cold", True)


def test_the_confidence_in_rttm_is_that_of_the_negative_class_too(folder):
    line = succeed(
        "detect", folder / "voices/devel/healthy/s3/a.wav", "--model", folder / "m", "--format", "rttm"
    ).out
    label, confidence = line.split()[7:9]
    assert (label, float(confidence) > 0.6) == ("healthy", True)


def test_compact_leaves_out_what_holds_for_masks_but_keeps_the_users_thresholds(folder, tmp_path):
    settings = {"epochs": 1, "steps": 2, "batch": 2, "width": 4, "reference_thresholds": [0.1, 0.2]}
    task = load_model(
        maskspeech.train(folder / "voices", tmp_path / "m", positive="healthy", settings=settings)
    ).task
    assert (task.classes, task.speech_gate, task.bandwidth_check) == (("cold", "healthy"), True, False)
    assert task.thresholds == {"blind": (0.35, 0.65), "reference": (0.1, 0.2)}


def test_models_of_other_classes_do_not_mix_with_those_of_masks(folder, tmp_path):
    voices, model, audio = folder / "voices", folder / "m", folder / "voices/devel/cold/s3/a.wav"
    for *call, cause in [
        ("evaluate", voices, "--model", model, "--against", "bundled", "cannot be compared"),
        ("evaluate", voices, "has no labels clear or mask"),
        ("evaluate", corpus(tmp_path, "a.wav", rows=["mask"]), "--model", model, "has labels such as mask"),
        ("train", voices, "--positive", "cold", "--init", "bundled", "-o", tmp_path / "m", "cannot go into"),
        ("restore", audio, "--model", model, "-o", tmp_path / "out.wav", "only for masks"),
        ("detect", audio, "--model", model, "--same-microphone", "only for masks"),
    ]:
        refused = run(*call)
        assert refused.code
        assert cause in refused.err


@pytest.mark.parametrize(
    ("files", "rows", "positive", "classes"),
    [
        (["s1/Cold/a.wav", "s2/well/a.wav"], None, "cold", ("well", "Cold")),
        (["wav/cold/s1/a.wav", "wav/well/s2/a.wav"], None, "cold", ("well", "cold")),
        (
            ["train/cold/s1/a.wav", "dev/well/s2/a.wav", "train/well/s3/a.wav", "test/s4/a.wav"],
            None,
            "cold",
            ("well", "cold"),
        ),
        (
            ["s1.wav", "s2.wav", "s3.wav", "s4.wav"],
            [" sore  throat", "NC", "nc", "?"],
            "Sore throat",
            ("NC", "sore throat"),
        ),
        (["s1.wav", "s2.wav"], ["1.0", "0.0"], 1, ("0", "1")),
        (["s1.wav", "s2.wav"], ["MASK", "Clear"], "mask", ("clear", "mask")),
    ],
)
def test_the_other_class_is_found_in_any_layout(tmp_path, files, rows, positive, classes):
    found = load_corpus(corpus(tmp_path, *files, rows=rows), positive)
    assert found.classes == classes
    items = sorted(found.items, key=lambda item: re.findall(r"s\d", item.name))
    assert [item.label for item in items] == ["mask", "clear", "clear", None][: len(files)]
    assert rows or [item.speaker for item in items] == ["s1", "s2", "s3", "s4"][: len(files)]


@pytest.mark.parametrize(
    ("rows", "positive", "cause"),
    [
        (["cold", "well"], (), "as in --positive cold"),
        (["cold", "well"], ("--positive", "flu"), "no label or folder called 'flu'; it has cold and well"),
        (["cold", "Cold"], ("--positive", "cold"), "only the class 'cold'"),
        (["mixed", "pure"], ("--positive", "pure"), "cannot be called 'mixed'"),
        (["mask", "clear"], ("--positive", "clear"), "leave out --positive"),
    ],
)
def test_a_wrong_class_is_named(tmp_path, rows, positive, cause):
    assert cause in run("inspect", corpus(tmp_path, "a.wav", "b.wav", rows=rows), *positive).err


@pytest.mark.parametrize(("listed", "positive"), [(False, ("--positive", "a")), (True, ())])
def test_three_classes_get_a_line_that_exports_the_features(tmp_path, monkeypatch, listed, positive):
    monkeypatch.chdir(tmp_path)
    three = corpus(tmp_path / "my study", "a/1.wav", "b/1.wav", "c/1.wav", rows=listed and "abc")
    refused = run("train", three, "--system", "generic", *positive, "-o", "m")
    assert (refused.code, "has 3 classes (a, b, c)" in refused.err) == (1, True)
    succeed(*shlex.split(refused.err.splitlines()[-1])[1:])
    assert len({line.split(",")[0] for line in (tmp_path / "features.csv").read_text().splitlines()[1:]}) == 3
