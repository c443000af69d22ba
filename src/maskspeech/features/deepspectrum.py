"""DeepSpectrum: spectrogram images through a pretrained image network, averaged over its last layer.

The feature set is `deepspectrum:BACKBONE`. Its full name ends in the backbone's revision, so that the cache
and a model both know exactly which weights it means.
"""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from maskspeech.audio import RATE, Samples
from maskspeech.features.backbones import PREPROCESSING, find_backbone
from maskspeech.features.networks import Embedder, Loaded, load_network
from maskspeech.features.sets import FeatureSet
from maskspeech.features.spectrograms import FLOOR_DB, mel_spaced_hz, power_spectra, relative_db
from maskspeech.support.errors import require_extra

SIDE = 224
_MAGMA_HEX = Path(__file__).with_name("magma.txt").read_text()
MAGMA = np.frombuffer(bytes.fromhex(_MAGMA_HEX), np.uint8).reshape(-1, 3)

_WINDOW, _HOP = 512, 256
_PIXEL_MIDDLES = (np.arange(SIDE) + 0.5) / SIDE
_BIN_OF_ROW = np.round(mel_spaced_hz(_PIXEL_MIDDLES[::-1]) * _WINDOW / RATE).astype(np.intp)
DEFAULT_BACKBONE = "microsoft/resnet-50"
_WIDTH_KEYS = ("num_features", "hidden_sizes", "hidden_size")  # of the last layer before the classifier
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_BATCH = 4  # images; with more, the first layers' outputs leave the processor's cache


def spectrogram_images(chunks: Samples, mean: ArrayLike = 0, deviation: ArrayLike = 1) -> Samples:
    """Draw (n, 224, 224, 3) images, with 8 kHz at the top. `mean` and `deviation` scale colours of 0 to 1.

    Each row shows the nearest frequency bin on a mel-spaced axis; there is no filterbank.
    """
    shares = 1 - relative_db(power_spectra(chunks, _WINDOW, _HOP)) / FLOOR_DB
    shades = np.clip(shares * len(MAGMA), 0, len(MAGMA) - 1).astype(np.uint8)
    frame_of_column = (_PIXEL_MIDDLES * shades.shape[1]).astype(np.intp)
    pixels = shades.transpose(0, 2, 1).take(_BIN_OF_ROW, axis=1).take(frame_of_column, axis=2)
    palette = (MAGMA / 255 - np.asarray(mean)) / np.asarray(deviation)
    return palette.astype(np.float32).take(pixels, axis=0)


def named(name: str) -> FeatureSet:
    backbone = find_backbone(name.partition(":")[2] or DEFAULT_BACKBONE)
    require_extra("train", "torch", "transformers")
    if backbone.is_timm():
        require_extra("timm", "timm", "torchvision")
    width = backbone.stated(_WIDTH_KEYS, "is not an image network", "width")
    columns = tuple(f"neuron_{index}" for index in range(width))
    return FeatureSet(f"deepspectrum:{backbone.name}", 1, columns, 1, 1.0, _ImageEmbedder(backbone, width))


class _ImageEmbedder(Embedder):
    takes = "images"

    def load(self) -> Loaded:
        import torch

        backbone = self.backbone
        network = load_network(backbone, ["pooler"], {}).to(memory_format=torch.channels_last)
        # These are the mean and the deviation of red, green and blue in the images that it learnt from.
        stated = backbone.settings(PREPROCESSING) if (backbone.folder / PREPROCESSING).is_file() else {}
        of_timm = backbone.settings().get("pretrained_cfg") or {}
        colours = [stated.get(f"image_{key}") or of_timm.get(key, usual) for key, usual in _IMAGENET.items()]

        @torch.inference_mode()
        def embed(chunks: Samples) -> Samples:
            images = torch.from_numpy(spectrogram_images(chunks, *colours))
            last = network(pixel_values=images.permute(0, 3, 1, 2)).last_hidden_state
            return last.mean(dim=(2, 3) if last.ndim == 4 else 1).numpy()  # a map of channels, or tokens

        return embed, _BATCH
