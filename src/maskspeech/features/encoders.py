"""A pretrained speech encoder: the mean and the deviation over time of what some of its layers give.

The feature set is `encoder:BACKBONE:LAYERS`, as in `encoder:openai/whisper-tiny:0-2`. Layers are numbered as
transformers numbers its `hidden_states`: 0 is the input to the first transformer layer.
"""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, RATE, Samples
from maskspeech.features.backbones import PREPROCESSING, Backbone, find_backbone
from maskspeech.features.networks import Embedder, Loaded, load_network
from maskspeech.features.sets import FeatureSet
from maskspeech.support.errors import ModelError, UsageError, require_extra

DEFAULT_ENCODER = "openai/whisper-tiny"
_LAST_USUAL_LAYER = 6
_BATCH = 16  # chunks
_WAVEFORM_BATCH = 4  # convolutions on samples give such large arrays that more chunks at once are slower
_LAYERS = re.compile(r"\d{1,3}(-\d{1,3})?(,\d{1,3}(-\d{1,3})?)*")
# Each family of models has its own names for these settings. The encoder's own come first.
_DEPTH_KEYS = ("encoder_layers", "encoder_num_hidden_layers", "num_hidden_layers")
_DECODER_DEPTH_KEYS = ("decoder_layers", "decoder_num_hidden_layers")
_WIDTH_KEYS = ("d_model", "hidden_size")
_UNUSED_PARTS = ("decoder.", "masked_spec_embed", "pooler")
_UNFIT = "cannot be used as a speech encoder"

_call = threading.local()  # It holds what the hooks have read. The server scores on several threads.


def split_layers(options: str) -> tuple[str, tuple[int, ...]]:
    """Split a name into the backbone and the layers. Either may be missing.

    >>> split_layers("openai/whisper-tiny:4,0-2"), split_layers("C:/whisper")
    (('openai/whisper-tiny', (0, 1, 2, 4)), ('C:/whisper', ()))
    """
    backbone, _, layers = options.rpartition(":")
    if not _LAYERS.fullmatch(layers := layers.replace(" ", "")):
        return options, ()
    spans = [sorted(map(int, span.split("-"))) for span in layers.split(",")]
    return backbone, tuple(sorted({layer for span in spans for layer in range(span[0], span[-1] + 1)}))


def encoder_name(backbone: str, layers: Sequence[int]) -> str:
    return f"encoder:{backbone}:{','.join(map(str, layers))}".removesuffix(":")


def single_layers(name: str) -> dict[int, str]:
    """From a feature set's full name, name a set for each of its layers alone. Only encoders have any."""
    family, _, options = name.partition(":")
    backbone, layers = split_layers(options)
    return {layer: encoder_name(backbone, [layer]) for layer in layers if family == "encoder"}


def named(name: str) -> FeatureSet:
    require_extra("train", "torch", "transformers")
    source, layers = split_layers(name.partition(":")[2])
    backbone = find_backbone(source or DEFAULT_ENCODER)
    _check_hears_speech(backbone)
    depth = backbone.stated(_DEPTH_KEYS, _UNFIT, "number of layers")
    if layers and layers[-1] > depth:
        raise UsageError(f"{backbone.source} has the layers 0 to {depth}, and no layer {layers[-1]}")
    layers = layers or tuple(range(min(depth, _LAST_USUAL_LAYER) + 1))
    places = product(layers, ("mean", "std"), range(backbone.stated(_WIDTH_KEYS, _UNFIT, "width")))
    columns = tuple(f"layer{layer}_{statistic}_{unit}" for layer, statistic, unit in places)
    embedder = _SpeechEmbedder(backbone, len(columns), layers)
    return FeatureSet(encoder_name(backbone.name, layers), 1, columns, 1, 1.0, embedder)


def _check_hears_speech(backbone: Backbone) -> None:
    if not (backbone.folder / PREPROCESSING).is_file():
        raise ModelError(
            f"{backbone.source} has no {PREPROCESSING}, which says how a speech encoder takes its audio; "
            "in Python, the feature extractor's `save_pretrained(FOLDER)` writes it"
        )
    if (rate := backbone.settings(PREPROCESSING).get("sampling_rate")) is None:
        raise ModelError(f"{backbone.source} is not for speech: its {PREPROCESSING} has no sampling rate")
    if rate != RATE:
        raise ModelError(f"{backbone.source} takes audio at {rate} Hz, and only encoders for {RATE} Hz work")


class _LastLayerReachedError(Exception):
    """This is raised to leave a network's `forward`, which has no other way to stop early."""


@dataclass(frozen=True)
class _SpeechEmbedder(Embedder):
    takes = "speech"
    layers: tuple[int, ...]  # ascending

    def load(self) -> Loaded:
        """Only the layers up to the last that is wanted are loaded and run. Hooks read their outputs."""
        import torch
        from transformers import AutoFeatureExtractor

        config, depth = self.backbone.settings(), max(1, self.layers[-1])
        changes = {key: depth for key in _DEPTH_KEYS if key in config}
        changes |= {key: 0 for key in _DECODER_DEPTH_KEYS if key in config}
        network = load_network(self.backbone, _UNUSED_PARTS, changes)
        encoder = network.get_encoder() if network.config.is_encoder_decoder else network
        extractor = AutoFeatureExtractor.from_pretrained(self.backbone.folder, trust_remote_code=False)
        extractor.dither = 0.0
        options = _without_padding(encoder) if config["model_type"] == "whisper" else {}
        stack = _transformer_layers(encoder, depth)
        for layer in self.layers:
            if layer:
                stack[layer - 1].register_forward_hook(self._pool_output)
            else:
                stack[0].register_forward_pre_hook(self._pool_input, with_kwargs=True)

        def embed(chunks: Samples) -> Samples:
            with np.errstate(all="ignore"):  # Some extractors divide digital silence by its deviation.
                inputs = extractor(list(chunks), sampling_rate=RATE, return_tensors="pt", **options)
            _call.pooled = []
            try:
                with torch.inference_mode():
                    encoder(**{name: values.nan_to_num(0, 0, 0) for name, values in inputs.items()})
            except _LastLayerReachedError:
                return np.hstack(_call.pooled)
            raise ValueError("some of its layers are never run")

        return embed, _WAVEFORM_BATCH if extractor.feature_size == 1 else _BATCH

    def _pool_input(self, layer: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self._pool_output(layer, arguments, arguments or keywords["hidden_states"])

    def _pool_output(self, layer: Any, arguments: tuple[Any, ...], output: Any) -> None:
        states = (output[0] if isinstance(output, tuple) else output).numpy()  # (chunks, frames, width)
        _call.pooled.append(np.hstack([states.mean(axis=1), states.std(axis=1)]))
        if len(_call.pooled) == len(self.layers):
            raise _LastLayerReachedError


def _without_padding(whisper: Any) -> dict[str, int]:
    """Make Whisper accept 1 s in place of 30 s, by keeping only the first second's position embeddings.

    Return the options that its feature extractor then needs.
    """
    import torch

    positions = whisper.config.max_source_positions = 50
    whisper.embed_positions = torch.nn.Embedding.from_pretrained(whisper.embed_positions.weight[:positions])
    return {"max_length": CHUNK_SAMPLES}


def _transformer_layers(encoder: Any, depth: int) -> Any:
    """Find the list of transformer layers by its contents, since each family names it differently."""
    import torch

    for part in encoder.modules():
        listed = isinstance(part, torch.nn.ModuleList) and len(part) == depth
        if listed and any("Attention" in type(inner).__name__ for inner in part[0].modules()):
            return part
    raise ValueError("it has no transformer layers")
