"""Tiny image networks and speech encoders with random weights, in place of downloads."""

import sys

from maskspeech.features import backbones
from maskspeech.research.experiments import systems

TINY_COMPOSITE = {"words": 20, "hidden": 4, "epochs": 1, "batch": 8, "complexity": [0.01, 1]}


def tiny_backbone(folder, width=12, seed=0):
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification

    config = ResNetConfig(embedding_size=4, hidden_sizes=[4, width], depths=[1, 1], layer_type="basic")
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        ResNetForImageClassification(config).save_pretrained(folder)
    return folder


def tiny_encoder(folder, kind):
    """Three layers of 16 units."""
    import torch
    from transformers import CONFIG_MAPPING, AutoModel, Wav2Vec2FeatureExtractor, WhisperFeatureExtractor

    if kind == "whisper":
        sizes = {"d_model": 16, "encoder_layers": 3, "encoder_attention_heads": 2, "encoder_ffn_dim": 16}
        sizes |= {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 16}
        WhisperFeatureExtractor().save_pretrained(folder)
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
        # As many convolutions as transformer layers, so that the two lists can be mistaken for each other.
        sizes |= {"conv_dim": [8] * 3, "conv_kernel": [10, 8, 8], "conv_stride": [5, 8, 8]}
        Wav2Vec2FeatureExtractor().save_pretrained(folder)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        AutoModel.from_config(CONFIG_MAPPING[kind](**sizes)).save_pretrained(folder)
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
    patch.setattr(systems, "composite_changes", lambda scale: TINY_COMPOSITE | {"backbone": str(small)})
