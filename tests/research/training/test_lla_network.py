import numpy as np
import pytest
import torch
from muffled import TINY_LLA, muffled_corpus

from maskspeech.model.frame_network import kept_frames
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.training.frames import LabelledChunks
from maskspeech.research.training.lla.loop import Learner
from maskspeech.research.training.lla.network import Dropout, LlaNetwork, focal_loss
from maskspeech.research.training.recipe import load_recipe
from maskspeech.research.training.torch_support import pick_device
from maskspeech.support.errors import UsageError

CPU = torch.device("cpu")


def settings(system="lla", **changes):
    return load_recipe(system, changes).settings


def test_the_network_is_the_papers():
    network = LlaNetwork(settings())
    assert sum(weights.numel() for weights in network.parameters()) == 8_068_866
    assert [layer.p for layer in network.layers if isinstance(layer, Dropout)] == [0.2, 0.5, 0.5, 0.5]


@pytest.mark.parametrize(
    ("system", "own"),
    [
        ("lla", ("compare130", False, 30)),
        ("lla-vad", ("compare130", True, 30)),
        ("lla-mfcc", ("mfcc39", False, 70)),
        ("lla-plp", ("plp18", False, 70)),
    ],
)
def test_the_recipes_are_the_papers(system, own):
    found = settings(system)
    assert (found.features, found.vad, found.epochs) == own
    assert (found.learning_rate, found.batch, found.focal_gamma, found.validate_every) == (8e-6, 1024, 2, 2)


def test_vad_needs_an_f0():
    with pytest.raises(UsageError, match="vad needs the F0"):
        settings("lla-mfcc", vad=True)


def test_focal_loss():
    logits, masked = torch.tensor([[0.2, 0.8], [0.4, 0.6]]).log(), torch.tensor([True, False])
    assert float(focal_loss(logits, masked, 2)) == pytest.approx(
        -(0.04 * np.log(0.8) + 0.36 * np.log(0.4)) / 2
    )
    assert float(focal_loss(logits, masked, 0)) == pytest.approx(-(np.log(0.8) + np.log(0.4)) / 2)
    sure = torch.tensor([[-200.0, 200.0], [-200.0, 200.0]], requires_grad=True)
    focal_loss(sure, masked, 0.5).backward()
    assert sure.grad.isfinite().all()


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_dropout_drops_its_share_in_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    ones = torch.ones(20_001, 4)
    dropped = Dropout(rate)(ones)
    assert (dropped == 0).float().mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=0.015)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.015)
    assert Dropout(rate).eval()(ones).equal(ones)


@pytest.mark.parametrize("native", [False, True])
def test_auto_takes_bf16_only_where_it_is_native(monkeypatch, native):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert settings().precision_on(CPU) == ("bf16" if native else "fp32")
    assert settings(precision="fp32").precision_on(CPU) == "fp32"


@pytest.mark.parametrize(("capability", "precision"), [((7, 5), "fp32"), ((8, 0), "bf16")])
def test_auto_takes_a_gpu(monkeypatch, capability, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    device = pick_device("auto")
    assert (device.type, settings().precision_on(device)) == ("cuda", precision)


def test_bf16_learns_and_keeps_fp32_weights():
    torch.manual_seed(0)
    learner, frames = Learner(settings(**TINY_LLA, precision="bf16"), CPU), torch.randn(64, 130)
    products = []
    learner.network.layers.output.register_forward_hook(lambda _, given, made: products.append(made.dtype))
    losses = [float(learner.update(frames, frames[:, 0] > 0)) for _ in range(20)]
    assert losses[-1] < losses[0] / 2
    assert set(products) == {torch.bfloat16}
    assert {weights.dtype for weights in learner.network.parameters()} == {torch.float32}


@pytest.mark.parametrize("vad", [False, True])
def test_shuffling_keeps_every_frame_with_its_label(tmp_path, vad):
    chunks = LabelledChunks.of(load_corpus(muffled_corpus(tmp_path, 2, 0, seconds=2.2)).items, ["compare130"])
    frames = chunks.frames("compare130", kept_frames(chunks.table.features["compare130"], vad))
    plain = frames.values(np.arange(len(frames)))
    assert len(chunks.masked) == 8  # the short tails are left out
    assert (plain[:, 0] > 0).all() == vad

    learner, batches = Learner(settings(**TINY_LLA | {"batch": 64}), CPU), []
    learner.update = lambda values, masked: batches.append((values, masked)) or 0
    learner.epoch(frames, np.random.default_rng(0), lambda count: None)
    mixed, labels = map(np.concatenate, zip(*batches, strict=True))
    assert 16 < labels[:64].sum() < 48
    assert sorted(map(bytes, plain[frames.masked])) == sorted(map(bytes, mixed[labels]))
    mean, deviation = frames.mean_and_deviation()
    assert mean == pytest.approx(plain.mean(axis=0, dtype=float))
    assert deviation == pytest.approx(plain.std(axis=0, dtype=float))
