import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from commands import run, succeed
from muffled import TINY_LLA, muffled_corpus
from voices import RATE, voice, write_wav

from maskspeech.features import compare130
from maskspeech.model.file import load_model
from maskspeech.research.training.lla import loop, trainer
from maskspeech.research.training.resume import load_arrays, save_arrays

WITHOUT_TORCH = """
import sys
from maskspeech.cli import main

sys.modules["torch"] = sys.modules["onnx"] = None
main(sys.argv[1:])
"""


def command(corpus, output, *more, **changes):
    settings = [f"--set={key}={json.dumps(value)}" for key, value in (TINY_LLA | changes).items()]
    return ["train", corpus, "--system", "lla", "--device", "cpu", "-o", output, *settings, *more]


def trained(corpus, output, *more, **changes):
    succeed(*command(corpus, output, *more, **changes))
    return output


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return muffled_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    return trained(corpus, tmp_path_factory.mktemp("model") / "one.model")


@pytest.fixture(scope="module")
def fused(corpus, model):
    return trained(corpus, model.with_name("fused.model"), trials=3)


@pytest.fixture(scope="module")
def features():
    return {"compare130": compare130(voice(9, seed=99).reshape(9, RATE))}


def uar(corpus, model):
    return succeed("evaluate", corpus, "--model", model, "--unit", "chunk", "--format", "json").lines[0][
        "uar"
    ]


def graph(model):
    return load_model(model).scorer.network.serialised


def test_it_learns(corpus, model):
    facts = load_model(model).manifest["training"]
    assert facts["trials"][0]["loss"][-1] < facts["trials"][0]["loss"][0]
    assert (facts["frames"], facts["updates"]) == (4 * 4 * 96, 2 * 12)
    assert uar(corpus, model) > 0.85


@pytest.mark.parametrize("changes", [{"vad": True}, {"features": "mfcc39"}, {"features": "plp18"}], ids=str)
def test_the_other_systems_learn(corpus, tmp_path, changes):
    assert uar(corpus, trained(corpus, tmp_path / "other.model", **changes)) > 0.75


def test_the_seed_fixes_the_model(corpus, model, tmp_path):
    assert trained(corpus, tmp_path / "same.model").read_bytes() == model.read_bytes()
    assert graph(trained(corpus, tmp_path / "other.model", "--seed", 1)) != graph(model)


def test_the_best_epoch_is_kept_and_not_the_last(corpus, model, tmp_path, monkeypatch):
    scores = iter([0.9, 0.6])
    monkeypatch.setattr("maskspeech.research.training.lla.loop.uar", lambda counts: next(scores))
    assert graph(trained(corpus, tmp_path / "longer.model", epochs=4)) == graph(model)


def test_the_two_best_trials_are_fused(corpus, tmp_path, monkeypatch):
    scores = iter([0.7, 0.6, 0.8])
    monkeypatch.setattr("maskspeech.research.training.lla.loop.uar", lambda counts: next(scores))
    fusion = load_model(trained(corpus, tmp_path / "fused.model", trials=3))
    assert [trial["number"] for trial in fusion.manifest["training"]["trials"]] == [3, 1]
    assert fusion.scorer.rule == "and"
    assert len({member.network.serialised for member in fusion.scorer.members}) == 2


def test_aggregation_changes_without_training(corpus, model, fused, tmp_path):
    changed = trained(corpus, tmp_path / "mean.model", "--init", model, epochs=0, aggregation="mean")
    assert load_model(changed).scorer.aggregation == "mean"
    assert graph(changed) == graph(model)
    assert load_model(changed).manifest["training"]["recipe_of_the_network"]["epochs"] == 2
    both = trained(corpus, tmp_path / "both.model", "--init", fused, epochs=0, aggregation="mean")
    assert [member.aggregation for member in load_model(both).scorer.members] == ["mean", "mean"]


def test_training_goes_on_from_a_model(corpus, model, tmp_path):
    further = trained(corpus, tmp_path / "further.model", "--init", model)
    before, after = (load_model(m).manifest["training"]["trials"][0]["loss"] for m in (model, further))
    assert after[0] < before[0] / 2


def test_int8_agrees_and_each_chunk_stands_alone(corpus, model, features, tmp_path):
    path = trained(corpus, tmp_path / "int8.model", "--init", model, epochs=0, export="int8")
    assert b"QGemm" in graph(path)
    int8 = load_model(path).scorer
    sums = int8.chunk_sums(features)
    assert sums[:, 2] == pytest.approx(load_model(model).scorer.chunk_sums(features)[:, 2], abs=1)
    alone = [int8.chunk_sums({"compare130": chunk[None]})[0] for chunk in features["compare130"]]
    np.testing.assert_allclose(alone, sums, rtol=1e-6)
    assert "is int8" in run(*command(corpus, tmp_path / "again.model", "--init", path)).err


def test_what_cannot_be_started_from_is_refused(corpus, model, fused, tmp_path):
    for more, changes, cause in [
        ((), {"epochs": 0}, "needs --init"),
        (("--init", "bundled"), {}, "is not an lla model"),
        (("--init", model), {"filters": 8}, "has filters = 16"),
        (("--init", fused), {}, "is a fusion"),
        ((), {"learning_rate": 1e30}, "diverged"),
    ]:
        result = run(*command(corpus, tmp_path / "no.model", *more, **changes))
        assert (result.code, cause in result.err) == (2, True), result.err


def test_detect_needs_no_torch(corpus, fused):
    arguments = ["detect", corpus / "devel/mask/s6/a.wav", "--model", fused, "--format", "json"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments], capture_output=True, check=True)
    assert json.loads(done.stdout)["p_mask"] > 0.5


def test_a_stopped_run_resumes_to_the_same_model(corpus, fused, tmp_path, monkeypatch):
    arguments, save = command(corpus, tmp_path / "killed.model", trials=3), loop._save_trials

    def save_and_stop(path, key, trials):
        save(path, key, trials)
        if trials[-1].number == 2:
            sys.exit(130)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_save_trials", save_and_stop)
        assert run(*arguments).code == 130
    assert [path.name for path in tmp_path.iterdir()] == ["killed.model.checkpoint"]
    assert "Resuming trial 2 after epoch 1" in succeed(*arguments).err
    assert (tmp_path / "killed.model").read_bytes() == fused.read_bytes()
    assert not (tmp_path / "killed.model.checkpoint").exists()


@pytest.mark.parametrize("change", ["nothing", "setting", "audio", "damage"])
def test_only_its_own_checkpoint_is_taken_up(corpus, tmp_path, monkeypatch, change):
    copy, output = shutil.copytree(corpus, tmp_path / "copy"), tmp_path / "a.model"
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "_calibrated", lambda *arguments: sys.exit(130))
        run(*command(corpus, output))
    if change == "audio":
        write_wav(copy / "train/clear/s0/a.wav", voice(2, seed=77))
    if change == "damage":
        checkpoint = tmp_path / "a.model.checkpoint"
        checkpoint.write_bytes(checkpoint.read_bytes()[:500])
    notes = succeed(*command(copy, output, focal_gamma=1 if change == "setting" else 2)).err
    assert ("Resuming" in notes, "done again" in notes) == (change == "nothing", change != "nothing")


def test_a_checkpoint_with_pickled_objects_is_not_opened(tmp_path):
    save_arrays(tmp_path / "state", "key", {"weights": np.array([{}], object)})
    assert load_arrays(tmp_path / "state", "key") is None
