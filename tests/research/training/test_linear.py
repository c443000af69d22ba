import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from backbones import TINY_COMPOSITE, set_flags, tiny_backbone
from commands import run, succeed
from muffled import muffled_corpus
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC
from voices import RATE, voice, write_wav

from maskspeech.features.spectrograms import mel128
from maskspeech.model.file import load_model, save_model
from maskspeech.model.representations import AudioWords
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.corpus.splits import training_roles
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.training.linear import autoencoder
from maskspeech.research.training.linear.autoencoder import EncodingHalf, fit_encoder
from maskspeech.research.training.linear.trainer import best_classifier
from maskspeech.research.training.recipe import load_recipe
from maskspeech.research.training.train import TrainingOptions, train
from maskspeech.support.errors import UsageError


@pytest.fixture(scope="module", autouse=True)
def _one_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return muffled_corpus(tmp_path_factory.mktemp("corpus"), devel=2)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return TINY_COMPOSITE | {"backbone": str(tiny_backbone(tmp_path_factory.mktemp("backbone")))}


@pytest.fixture(scope="module")
def composite(corpus, settings, tmp_path_factory):
    """As it was trained, and its file."""
    trained = train(load_recipe("mbs", settings), load_corpus(corpus), TrainingOptions())
    path = tmp_path_factory.mktemp("models") / "mbs.model"
    save_model(trained.model, path)
    return trained, path


def test_the_recipes_have_the_papers_dimensions():
    widths = {"deepspectrum:timm/densenet201.tv_in1k": 1920, "deepspectrum:microsoft/resnet-50": 2048}

    def dimensions(system):
        settings = load_recipe(system).settings
        books = np.zeros((2, settings.words, 65))
        own = {"boaw": AudioWords(None, None, books).width, **widths}
        return sum(own.get(name, code_width(settings.hidden)) for name in settings.representations)

    def code_width(hidden):
        return EncodingHalf(hidden).bridge.out_features

    systems = ["boaw", "audeep", "deepspectrum", "mbs", "mbs-resnet"]
    assert list(map(dimensions, systems)) == [2000, 4096, 2048, 8016, 10064]


def test_the_composite_finds_deep_masks(composite):
    trained, _ = composite
    assert trained.model.manifest["training"]["dimensions"] == 4 * 16 + 40 + 12
    assert trained.scores.uar == 1


def test_the_saved_composite_gives_the_scores_of_training(corpus, composite):
    trained, path = composite
    items = load_corpus(corpus).items
    scores = [predict(model, items, "chunk").p_mask for model in (trained.model, load_model(path))]
    assert np.array_equal(*scores)


def test_a_new_process_gives_the_scores_of_training(corpus, settings, tmp_path):
    recipe, path = load_recipe("mbs", settings | {"features": ["audeep", "boaw"]}), tmp_path / "a.model"
    trained = train(recipe, load_corpus(corpus), TrainingOptions())
    save_model(trained.model, path)
    items = training_roles(load_corpus(corpus), 0).fit
    command = [
        sys.executable,
        "-m",
        "maskspeech",
        "detect",
        "--model",
        path,
        "--format",
        "json",
        "--jobs",
        "1",
    ]
    done = subprocess.run([*command, *(item.path for item in items)], capture_output=True, check=True)
    found = [json.loads(line)["p_mask"] for line in done.stdout.splitlines()]
    assert found == pytest.approx(predict(trained.model, items).p_mask, abs=1e-3)


def test_the_backbone_is_named_and_not_copied(composite, settings):
    name = next(name for name in load_model(composite[1]).manifest["features"] if "deepspectrum" in name)
    assert name.rpartition("@")[0] == f"deepspectrum:{settings['backbone']}"


def test_what_is_fitted_sees_the_training_audio_alone(corpus, settings, tmp_path):
    def fitted(folder):
        recipe = load_recipe("mbs", settings | {"features": ["boaw", "audeep-60"]})
        scorer = train(recipe, load_corpus(folder), TrainingOptions()).model.scorer
        words, encoder = scorer.representations
        return words.digest, encoder.encoder.serialised, scorer.classifier.span.tobytes()

    altered = shutil.copytree(corpus, tmp_path / "altered")
    roles = training_roles(load_corpus(altered), 0)
    for seed, item in enumerate(roles.select + roles.test, 100):
        write_wav(item.path, voice(2, seed))
    assert fitted(altered) == fitted(corpus)
    write_wav(roles.fit[0].path, voice(2, 99))
    assert all(one != other for one, other in zip(fitted(altered), fitted(corpus), strict=True))


def test_another_system_reuses_what_is_fitted(corpus, settings, composite, tmp_path, monkeypatch):
    monkeypatch.setattr(autoencoder, "fit_encoder", lambda *_, **__: pytest.fail("it is trained again"))
    succeed("train", corpus, "--system", "audeep", *set_flags(settings), "-o", tmp_path / "a.model")
    ours = load_model(tmp_path / "a.model").scorer.representations
    assert [each.digest for each in ours] == [
        each.digest for each in composite[0].model.scorer.representations[:4]
    ]


def test_each_frame_counts_for_its_ten_nearest_words(corpus, composite):
    words = composite[0].model.scorer.representations[4]
    frames = chunk_table(load_corpus(corpus).items[:5], ["compare130"]).features["compare130"]
    scores = (frames[9] - words.mean) / words.scale
    counts = [
        np.bincount(cdist(half, book).argsort(axis=1)[:, :10].ravel(), minlength=20)
        for half, book in zip(np.hsplit(scores, 2), words.codebooks, strict=True)
    ]
    assert words(frames)[9] == pytest.approx(np.log10(np.concatenate(counts) + 1), abs=1e-6)


def test_the_autoencoder_learns():
    spectrograms = mel128(voice(12).reshape(12, RATE))
    untrained, trained = (
        fit_encoder(
            spectrograms[:8], spectrograms[8:], 45, hidden=16, epochs=epochs, batch=8, seed=0, device="cpu"
        )
        for epochs in (0, 25)
    )
    assert trained.facts["rmse"] < 0.8 * untrained.facts["rmse"]
    assert not np.allclose(trained(spectrograms), untrained(spectrograms), atol=0.01)


@pytest.mark.parametrize("width", [10, 200])
def test_the_svm_is_scikit_learns_on_scaled_values(width):
    rng = np.random.default_rng(0)
    masked = np.arange(120) % 3 == 0
    vectors = ((rng.normal(size=(120, width)) + masked[:, None] / 2) * rng.uniform(1, 1e4, width)).astype(
        "f4"
    )
    vectors[:, 0] = 7
    classifier, *_ = best_classifier((vectors[:60], masked[:60]), (vectors[60:], masked[60:]), [0.1])
    svm = LinearSVC(C=0.1, class_weight="balanced")
    make_pipeline(MinMaxScaler(), StandardScaler(with_std=False), svm).fit(vectors[:60], masked[:60])
    assert classifier.weights == pytest.approx(svm.coef_[0], abs=0.01)
    posteriors = classifier.posteriors(vectors)
    vectors[:, 0] = 1e30
    assert classifier.posteriors(vectors) == pytest.approx(posteriors)


@pytest.mark.parametrize(
    ("name", "width"), [("boaw", 40), ("audeep", 64), ("audeep-45", 16), ("deepspectrum", 12)]
)
def test_a_models_representations_can_be_exported(corpus, composite, tmp_path, name, width):
    item, scorer = load_corpus(corpus).items[0], composite[0].model.scorer
    succeed("features", item.path, "--features", name, "--model", composite[1], "-o", tmp_path / "x.npz")
    features = chunk_table([item], scorer.feature_names).features
    expected = np.hstack(
        [each.vectors(features) for each in scorer.representations if each.name.startswith(name)]
    )
    assert expected.shape == (2, width)
    assert np.load(tmp_path / "x.npz")["values"] == pytest.approx(expected, abs=1e-5)


def test_exporting_what_is_fitted_needs_a_model_that_holds_it(corpus, composite, tmp_path):
    call = ("features", corpus, "-o", tmp_path / "x.csv", "--features")
    assert "give --model" in run(*call, "boaw").err
    assert "choose from audeep-30" in run(*call, "functionals", "--model", composite[1]).err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": ["audep"]}, "did you mean 'audeep'"),
        ({"features": "boaw,audeep"}, "give a list"),
        ({"features": []}, "at least 1"),
        ({"words": 9}, "greater than or equal to 10"),
        ({"words": 300, "precomputed": True}, "has no files of these"),
    ],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(UsageError, match=message):
        load_recipe("boaw", changes)
