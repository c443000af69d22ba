import numpy as np
import pytest
from commands import run, succeed
from voices import voice, write_wav

from maskspeech.detection.link.payloads import sender_of
from maskspeech.model.calibration import sigmoid
from maskspeech.model.file import load_model
from maskspeech.research.training.calibration import fit_regression
from maskspeech.research.training.decision import scenes, takes, trainer

DECISION_ALONE = "--init", "bundled", "--set", "epochs=0"


def test_a_regression_finds_its_weights_and_keeps_their_signs():
    values = np.random.default_rng(0).normal(size=(4000, 3))
    rows = [dict(zip("abc", each, strict=True)) for each in values]
    fitted = fit_regression(rows, sigmoid(values @ (1, -0.5, 0.5) + 0.3), np.ones(4000), {"a": 1, "c": -1})
    weights = [fitted.terms[name].weight for name in "abc"]
    assert (*weights, fitted.bias) == pytest.approx((0.95, -0.48, 0, 0.3), abs=0.05)


@pytest.fixture
def speech(tmp_path):
    for speaker in range(2):
        write_wav(tmp_path / "speech" / f"s{speaker}" / "a.wav", voice(24, speaker))
    return tmp_path / "speech"


def test_training_fits_the_decision_and_keeps_the_network(speech, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "FEWEST_SPEAKERS", 2)
    monkeypatch.setattr(takes, "WHOLE_SECONDS", 20)
    monkeypatch.setattr(scenes, "_DRAWS", 4)
    succeed("train", speech, *DECISION_ALONE, "--set", "blind_thresholds=[0.1, 0.9]", "-o", tmp_path / "m")
    fitted, bundled = load_model(tmp_path / "m"), load_model()
    assert sender_of(fitted)[0] == sender_of(bundled)[0]
    assert fitted.manifest["training"]["decision"] == "fitted"
    assert fitted.task.decision.change.terms.keys() == bundled.task.decision.change.terms.keys()
    assert (
        0
        < fitted.task.decision.change.terms["dullness"].weight
        != bundled.task.decision.change.terms["dullness"].weight
    )
    assert fitted.task.thresholds["blind"] == (0.1, 0.9)
    assert fitted.task.thresholds["own-speech"] != bundled.task.thresholds["own-speech"]


@pytest.mark.parametrize(
    ("options", "cause"), [(DECISION_ALONE, "nothing to fit"), (DECISION_ALONE[2:], "--init")]
)
def test_with_nothing_to_fit_it_says_why(speech, tmp_path, options, cause):
    failed = run("train", speech, *options, "-o", tmp_path / "m")
    assert failed.code
    assert cause in failed.err
