"""The network of section 3.2, its loss, and the keys of its recipe."""

import math
from collections import OrderedDict
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from maskspeech.features.sets import feature_set
from maskspeech.model.frame_network import Aggregation
from maskspeech.research.training.job import ScorerSettings
from maskspeech.research.training.torch_support import has_native_bf16
from maskspeech.support.parallel.child import core_count

_SMALLEST_ERROR = 1e-12  # at 0, a γ below 1 has no finite gradient
_NARROWEST_FOR_THREADS = 512  # narrower layers gain nothing from a second thread
_Width = Annotated[int, Field(ge=1, le=4096)]


class Settings(ScorerSettings):
    features: Literal["compare130", "mfcc39", "plp18"]
    vad: bool
    filters: _Width
    hidden: Annotated[tuple[_Width, ...], Field(max_length=8)]
    dropout: tuple[Annotated[float, Field(ge=0, lt=1)], ...]
    focal_gamma: NonNegativeFloat
    learning_rate: PositiveFloat
    batch: Annotated[int, Field(ge=1, le=65_536)]
    epochs: NonNegativeInt
    validate_every: PositiveInt
    precision: Literal["auto", "fp32", "bf16"]
    trials: PositiveInt
    aggregation: Aggregation
    export: Literal["fp32", "int8"]

    @model_validator(mode="after")
    def _vad_has_its_f0(self) -> Self:
        if self.vad and self.features != "compare130":
            raise ValueError(f"vad needs the F0 of compare130, which {self.features} does not have")
        return self

    def feature_names(self) -> list[str]:
        return [self.features]

    def precision_on(self, device: torch.device) -> str:
        if self.precision != "auto":
            return self.precision
        return "bf16" if has_native_bf16(device) else "fp32"

    def threads(self) -> int:
        wide = max((self.filters, *self.hidden)) >= _NARROWEST_FOR_THREADS
        return min(core_count(), torch.get_num_threads()) if wide else 1


class Dropout(nn.Dropout):
    """This takes four draws from each random number. On a CPU, PyTorch's dropout costs more than a layer."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p and values.is_cpu):
            return super().forward(values)
        numbers = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = numbers.view(torch.int16)[: values.numel()].view(values.shape)
        kept = draws >= math.floor(self.p * 2**16) - 2**15
        return values * kept.view(torch.uint8).to(values.dtype).mul_(1 / (1 - self.p))


class LlaNetwork(nn.Module):
    """(frames, columns) → (frames,), the softmax of `mask`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        inputs = len(feature_set(settings.features).columns)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("deviation", torch.ones(inputs))
        layers: OrderedDict[str, nn.Module] = OrderedDict()
        for depth, width in enumerate((settings.filters, *settings.hidden)):
            # A convolution of width 1, over the descriptors as channels, is one linear map for every frame.
            layers[f"dense{depth}" if depth else "convolution"] = nn.Linear(inputs, width)
            layers[f"relu{depth}"] = nn.ReLU(inplace=True)
            if depth < len(settings.dropout):
                layers[f"dropout{depth}"] = Dropout(settings.dropout[depth])
            inputs = width
        layers["output"] = nn.Linear(inputs, 2)
        self.layers = nn.Sequential(layers)
        for layer in layers.values():
            if isinstance(layer, nn.Linear):
                # With PyTorch's default, the signal shrinks at each of the seven layers.
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def logits(self, frames: Tensor) -> Tensor:
        return self.layers((frames - self.mean) / self.deviation).float()

    def forward(self, frames: Tensor) -> Tensor:
        return self.logits(frames).softmax(dim=1)[:, 1]


def focal_loss(logits: Tensor, masked: Tensor, gamma: float) -> Tensor:
    """Average the paper's equation 1 over frames: −(1 − p)^γ log p, with p the softmax of the true class."""
    log_p = torch.nn.functional.logsigmoid(torch.where(masked, 1, -1) * (logits[:, 1] - logits[:, 0]))
    return -((-torch.expm1(log_p)).clamp(min=_SMALLEST_ERROR) ** gamma * log_p).mean()
