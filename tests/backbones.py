"""A tiny image network with random weights, in place of a download."""

import sys

from maskspeech.experiments.composite import protocol
from maskspeech.features import backbones

TINY_COMPOSITE = {"words": 20, "hidden": 4, "epochs": 1, "batch": 8, "complexity": [0.01, 1]}


def tiny_backbone(folder, width=12, seed=0):
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification

    config = ResNetConfig(embedding_size=4, hidden_sizes=[4, width], depths=[1, 1], layer_type="basic")
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        ResNetForImageClassification(config).save_pretrained(folder)
    return folder


def set_flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def tiny_baselines(patch, folder):
    """Makes `reproduce` small: tiny networks, one process, no Hub and no opensmile."""
    small, large = tiny_backbone(folder / "small", 6), tiny_backbone(folder / "large", 12)
    patch.setenv("LOKY_MAX_CPU_COUNT", "1")
    patch.setitem(sys.modules, "opensmile", None)
    patch.delitem(sys.modules, "maskspeech.features.functionals", raising=False)
    patch.setattr(backbones, "_from_hub", lambda source, revision: backbones.find_backbone(str(large)))
    patch.setattr(protocol, "composite_changes", lambda scale: TINY_COMPOSITE | {"backbone": str(small)})
