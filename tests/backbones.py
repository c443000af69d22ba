"""A tiny image network with random weights, in place of a download."""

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
