import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from voices import voice, write_wav

from maskspeech.features.phones.inventory import CLASSES
from maskspeech.model.file import Model, load_model, save_model
from maskspeech.research.corpus.items import Item
from maskspeech.research.training.recipe import load_recipe
from maskspeech.support.errors import CorpusError, UsageError

pytest.importorskip("sklearn")
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from maskspeech.research.training.experts import ExpertTrainer
from maskspeech.research.training.frames import LabelledChunks, LabelledFrames

ONE_CLASS, THIN, UNSEEN = 8, 9, 10  # macro-classes
C = 0.01


def frames(chunks, seed):
    """A mask moves even sounds one way and odd sounds the other, which one linear expert cannot follow."""
    rng = np.random.default_rng(seed)
    masked = (np.arange(chunks) % 3 > 0)[:, None].repeat(96, axis=1)
    sound = rng.integers(4, size=(chunks, 12)).repeat(8, axis=1)
    values = rng.normal(size=(chunks, 96, 130)) + 3 * np.random.default_rng(0).normal(size=(4, 130))[sound]
    values[..., :8] += ((masked - 0.5) * (sound % 2 - 0.5) * 2)[..., None]
    values[..., 129] = 7  # a constant column
    sound[:, 5] = np.where(masked[:, 5], ONE_CLASS, sound[:, 5])
    sound[:6, 6] = THIN
    phones = np.pad(np.stack([sound, sound], axis=-1), ((0, 0), (0, 4), (0, 0)))
    features = {"compare130": (values * 50 + 9).astype(np.float32), "phones": phones.astype(np.float32)}
    return LabelledFrames(features, "compare130", np.arange(chunks * 96), masked.ravel())


FIT, SELECT, TEST = frames(60, 1), frames(30, 2), frames(30, 3)
TEST.features["phones"][:, 7] = UNSEEN


def fitted(system, fit=FIT, select=SELECT, **overrides):
    return ExpertTrainer(load_recipe(system, {"complexity": C} | overrides).settings, fit, select, 0).model()


@pytest.fixture(scope="module")
def systems():
    return {name: fitted(name) for name in ("generic", "phonetic", "clusters")}


def scikit_learns_posteriors(router):
    """The whole pipeline again, with nothing of the product's but the centres."""
    scaler = StandardScaler().fit(FIT.features["compare130"].reshape(-1, 130).astype(float))

    def routed(part):
        inputs = scaler.transform(part.features["compare130"].reshape(-1, 130).astype(float))
        if router.centres is None:
            return inputs, part.features["phones"][:, :96, 1].ravel() * bool(router.phones)
        z = inputs.reshape(-1, 96, 130)
        pairs = np.concatenate([z[:, :-1], z[:, 1:]], axis=2)[:, [*range(95), 94]].reshape(-1, 260)
        return pairs, pairwise_distances_argmin(pairs, router.centres)

    (x, route), (held, held_route), (test, test_route) = map(routed, (FIT, SELECT, TEST))
    weights = compute_sample_weight("balanced", FIT.masked)
    held_margins, margins = np.full(len(held), np.nan), np.full(len(test), np.nan)
    for at in (route == each for each in np.unique(route)):
        if np.bincount(FIT.masked[at], minlength=2).min() >= 25:
            svm = LinearSVC(C=C, dual=False, tol=0.01).fit(x[at], FIT.masked[at], weights[at])
            held_margins = np.where(held_route == route[at][0], svm.decision_function(held), held_margins)
            margins = np.where(test_route == route[at][0], svm.decision_function(test), margins)
    own = np.isfinite(held_margins)
    held_weights = compute_sample_weight("balanced", SELECT.masked)
    isotonic = IsotonicRegression(out_of_bounds="clip")
    isotonic.fit(held_margins[own], SELECT.masked[own], held_weights[own])
    return np.where(np.isnan(margins), np.nan, isotonic.predict(np.nan_to_num(margins)))


@pytest.mark.parametrize("name", ["generic", "phonetic", "clusters"])
def test_the_saved_model_gives_scikit_learns_posteriors(systems, name, tmp_path):
    save_model(Model(systems[name].scorer, {}), tmp_path / "a.model")
    scorer = load_model(tmp_path / "a.model").scorer
    verdicts, expected = scorer.frame_verdicts(TEST.features), scikit_learns_posteriors(scorer.router)
    np.testing.assert_array_equal(verdicts.p_mask, systems[name].scorer.frame_verdicts(TEST.features).p_mask)
    own = ~verdicts.fell_back.ravel()
    np.testing.assert_array_equal(own, np.isfinite(expected))
    assert own.mean() > 0.9
    np.testing.assert_allclose(verdicts.p_mask.ravel()[own], expected[own], atol=1e-3)


def test_routes_find_what_one_expert_cannot(systems):
    right = {
        name: np.mean((each.scorer.frame_verdicts(TEST.features).p_mask.ravel() >= 0.5) == TEST.masked)
        for name, each in systems.items()
    }
    assert min(right["phonetic"], right["clusters"]) > 0.75 > right["generic"]


def test_thin_and_one_class_routes_are_the_generic_expert(systems):
    generic, phonetic = (
        systems[name].scorer.frame_verdicts(TEST.features) for name in ("generic", "phonetic")
    )
    assert set(phonetic.route[phonetic.fell_back]) == {ONE_CLASS, THIN, UNSEEN}
    np.testing.assert_allclose(
        phonetic.p_mask[phonetic.fell_back], generic.p_mask[phonetic.fell_back], atol=1e-9
    )
    assert systems["phonetic"].manifest["routes"] == len(CLASSES) == 11
    assert systems["phonetic"].manifest["fallback_share"] == pytest.approx((40 + 6) / len(FIT), abs=1e-6)


def test_a_model_whose_clusters_all_fall_back_is_the_generic_one():
    few = replace(FIT, rows=FIT.rows[:576], masked=FIT.masked[:576])
    clusters, generic = fitted("clusters", few, clusters=128), fitted("generic", few)
    assert clusters.manifest["fallback_share"] == 1
    ours, expected = (
        each.scorer.frame_verdicts(TEST.features).p_mask[:, :95] for each in (clusters, generic)
    )
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_evidence_adds_up_to_the_mean_of_the_frames(systems):
    scorer = systems["clusters"].scorer
    p_mask, sums = scorer.frame_verdicts(TEST.features).p_mask, scorer.chunk_sums(TEST.features)
    np.testing.assert_allclose(scorer.probability(sums), p_mask.mean(axis=1))
    spans = np.array([sums.sum(axis=0), np.zeros(3)])
    np.testing.assert_allclose(scorer.probability(spans), [p_mask.mean(), 0.5])
    alone = scorer.chunk_sums({"compare130": TEST.features["compare130"][11:12]})
    np.testing.assert_allclose(alone, sums[11:12], atol=1e-3)


def test_the_number_of_cores_changes_nothing(systems, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    arrays = fitted("clusters").scorer.parts().arrays
    for name, values in systems["clusters"].scorer.parts().arrays.items():
        np.testing.assert_array_equal(arrays[name], values)


def test_clusters_are_chosen_among_those_that_the_corpus_can_fill(systems):
    assert systems["clusters"].manifest["routes"] == 16
    facts = fitted("clusters", frames(100, 1), clusters=[16, 18, 64]).manifest
    assert [tried["routes"] for tried in facts["tried"]] == [18, 16]
    assert facts["validation"]["chunk_auc"] == max(each["validation"]["chunk_auc"] for each in facts["tried"])


def test_complexity_is_chosen_on_the_held_out_frames():
    fit = frames(60, 1)
    # The first column alone parts the classes in all frames; a strong penalty hides it behind the second.
    rng = np.random.default_rng(0)
    select = frames(30, 2)
    for part in (fit, select):
        values = part.features["compare130"]
        values[..., 1] = rng.normal(size=(len(values), 1))
        values[..., 0] = values[..., 1] + 0.05 * part.masked.reshape(-1, 96)
    facts = fitted("generic", fit, select, complexity=(1e-6, 1)).manifest
    assert (facts["complexity"], facts["validation"]["chunk_auc"]) == (1, 1)


def test_too_little_data_is_refused(tmp_path):
    with pytest.raises(CorpusError, match="speech of both classes"):
        LabelledChunks.of([Item(write_wav(tmp_path / "a.wav", voice(1)), "a", "mask")], ())
    with pytest.raises(CorpusError, match="576 training frames are too few for 1024"):
        fitted("clusters", replace(FIT, rows=FIT.rows[:576], masked=FIT.masked[:576]), clusters=1024)


@pytest.mark.parametrize(
    ("system", "overrides", "message"),
    [
        ("clusters", {"clusters": 8}, "greater than or equal to 16"),
        ("clusters", {"clusters": 2048}, "less than or equal to 1024"),
        ("generic", {"clusters": 16}, "used by no other"),
        ("generic", {"complexity": 0}, "greater than 0"),
        ("clusters", {"alignments": True}, "for the phonetic system"),
        ("phonetic", {"tier": "MAU"}, "need alignments = true"),
        ("phonetic", {"alignments": True, "alphabet": "klingon"}, "choose from auto, ipa"),
        ("phonetic", {"alignments": True, "acoustic_model": "de"}, "not from both"),
    ],
)
def test_wrong_settings(system, overrides, message):
    with pytest.raises(UsageError, match=message):
        load_recipe(system, overrides)


def test_scoring_needs_no_training_library(systems, tmp_path):
    save_model(Model(systems["clusters"].scorer, {}), tmp_path / "a.model")
    script = (
        "import sys, numpy, maskspeech;"
        "noise = numpy.random.default_rng(0).normal(size=24000) / 9;"
        "result = maskspeech.load(sys.argv[1]).detect((noise, 16000));"
        "print(result.speech_seconds, {'sklearn', 'torch', 'pocketsphinx'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.model"], text=True)
    assert output.strip() == "1.5 set()"
