import numpy as np
import pytest
from voices import RATE, voice

import maskspeech
from maskspeech.features.sets import feature_set
from maskspeech.model.calibration import Calibrator
from maskspeech.model.file import Model, load_model, save_model
from maskspeech.model.frame_network import FrameNetworkScorer
from maskspeech.model.fusion import FusionScorer


def constant(softmax):
    calibrators = {"mean": Calibrator()}
    return FrameNetworkScorer(
        lambda frames: np.full(len(frames), softmax), "bands", False, "mean", calibrators
    )


@pytest.fixture(scope="module")
def bundled():
    return load_model().scorer


@pytest.fixture(scope="module")
def features():
    chunks = np.vstack([voice(3).reshape(3, RATE), np.zeros((1, RATE), np.float32)])
    return {"bands": feature_set("bands").compute(chunks)}


def posteriors(scorer, features, referenced=False):
    sums = scorer.chunk_sums(features)
    return scorer.probability(sums[:2], sums[1:3] if referenced else None)


@pytest.mark.parametrize("referenced", [False, True])
def test_the_mean_weighs_members_of_any_width(bundled, features, referenced):
    fusion = FusionScorer([bundled, FusionScorer([constant(0.9), constant(0.7)], "and")], "mean", [3, 1])
    expected = 0.75 * posteriors(bundled, features, referenced) + 0.25 * posteriors(constant(0.7), features)
    assert posteriors(fusion, features, referenced) == pytest.approx(expected)
    assert fusion.uses_reference
    assert fusion.feature_names == ("bands",)


@pytest.mark.parametrize(
    ("softmax", "masked"), [((0.6, 0.55), True), ((0.99, 0.45), False), ((0.1, 0.2), False)]
)
def test_and_says_mask_only_if_all_do(features, softmax, masked):
    assert (posteriors(FusionScorer(list(map(constant, softmax)), "and"), features)[0] >= 0.5) == masked


def test_the_first_column_stays_seconds_of_speech(bundled, features):
    seconds = FusionScorer([constant(0.6), bundled], "mean").chunk_sums(features)[:, 0]
    assert seconds == pytest.approx(bundled.chunk_sums(features)[:, 0])
    assert seconds[-1] == 0


def test_a_saved_fusion_detects_as_its_members_do(bundled, tmp_path):
    fusion = FusionScorer([bundled, bundled], "mean", [2, 5])
    save_model(Model(fusion, load_model().manifest), tmp_path / "fused.model")
    assert load_model(tmp_path / "fused.model").scorer.weights == [2, 5]
    fused, single = (
        maskspeech.load(model).detect((voice(4), RATE)) for model in (tmp_path / "fused.model", None)
    )
    assert fused.p_mask == pytest.approx(single.p_mask, abs=1e-4)


@pytest.mark.parametrize(
    ("count", "rule", "weights", "cause"),
    [
        (2, "or", None, "a known rule"),
        (0, "mean", None, "needs members"),
        (2, "and", [1, 1], "only the rule mean"),
        (2, "mean", [1], "2 members, but 1 weights"),
        (2, "mean", [1, float("nan")], "above 0"),
    ],
)
def test_a_senseless_fusion_is_refused(count, rule, weights, cause):
    with pytest.raises(ValueError, match=cause):
        FusionScorer([constant(0.5)] * count, rule, weights)
