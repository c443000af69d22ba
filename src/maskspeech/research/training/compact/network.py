"""The compact network. Its encoder sees one chunk at a time, and its heads see only sums."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from maskspeech.features.bands import BANDS, FRAMES
from maskspeech.research.training.torch_support import has_native_bf16

SOUND_CLASSES = 12  # attention maps, each free to settle on a kind of sound
VALUES_PER_CLASS = 6  # in a new network; few enough for a packet of 300 bytes
_STEPS = FRAMES // 2  # of 40 ms, each of which sees three frames
_REACHES = (1, 2)  # how many steps to either side each further layer looks
_HEAD_WIDTH = 96
_FLOOR_DB = -48.0  # what lies below is mostly quantisation noise, which depends on gain and depth
_UNCHANGED_SCORE = -2.5  # give or take 1
_EMPTY_WEIGHT = 0.02  # pulls the mean of a sound that was hardly heard towards zero
_HALF_TRUSTED_WEIGHT = 0.15


class StepLayer(nn.Linear):
    """It takes the steps as rows of a plain matrix, so that the weights keep their names in ONNX."""

    def forward(self, steps: Tensor) -> Tensor:
        return super().forward(steps.reshape(-1, self.in_features)).reshape(-1, _STEPS, self.out_features)


def in_threes(frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the frames before, at and after each step."""
    return frames[:, :-2:2], frames[:, 1:-1:2], frames[:, 2::2]


def with_neighbours(hidden: Tensor, reach: int) -> Tensor:
    padded = functional.pad(hidden, (0, 0, reach, reach))
    return torch.cat([padded[:, : -2 * reach], hidden, padded[:, 2 * reach :]], dim=2)


class EvidenceEncoder(nn.Module):
    """Band features (n, frames, 41) → evidence: seconds of speech, Σ weight, Σ weight · value."""

    def __init__(self, width: int, values_per_class: int) -> None:
        super().__init__()
        self.near = StepLayer(3 * (BANDS + 1), width)
        self.far = nn.ModuleList(StepLayer(3 * width, width) for _ in _REACHES)
        self.attention = StepLayer(width, SOUND_CLASSES)
        pooled = width + BANDS + 1
        self.values = nn.Parameter(torch.randn(SOUND_CLASSES, pooled, values_per_class) / (3 * pooled) ** 0.5)

    def forward(self, features: Tensor) -> Tensor:
        speech = features[:, :, BANDS].mean(dim=1, keepdim=True)
        db = features[:, :, :BANDS].clamp(min=_FLOOR_DB)
        level = db.mean(dim=2, keepdim=True)
        frames = torch.cat([(db - level) / 10, (level - 15) / 10], dim=2)
        before, middle, after = in_threes(frames)
        device = features.device
        with torch.autocast(device.type, torch.bfloat16, enabled=self.training and has_native_bf16(device)):
            hidden = self.near(torch.cat([before, middle, after], dim=2)).relu()
            for layer, reach in zip(self.far, _REACHES, strict=True):
                hidden = hidden + layer(with_neighbours(hidden, reach)).relu()
            attention = self.attention(hidden)
        weights = attention.float().sigmoid()
        # The values are linear, so pooling first gives the same sums for far less work.
        heard = torch.cat([hidden.float(), (before + after) / 4 + middle / 2], dim=2)
        pooled = weights.transpose(1, 2) @ heard / _STEPS
        weighted = (pooled.transpose(0, 1) @ self.values).transpose(0, 1).flatten(1)
        return torch.cat([speech, speech * weights.mean(dim=1), speech * weighted], dim=1)


def _weights(sums: Tensor) -> Tensor:
    return sums[:, 1 : 1 + SOUND_CLASSES] + _EMPTY_WEIGHT


def _evidence_size(values_per_class: int) -> int:
    return 1 + SOUND_CLASSES * (1 + values_per_class)


class Head(nn.Module):
    """Sums (n, evidence) → scores (n,). By itself it judges blind."""

    def __init__(self, values_per_class: int, inputs: int) -> None:
        super().__init__()
        self.values_per_class = values_per_class
        self.layers = nn.Sequential(nn.Linear(inputs, _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, 1))

    def forward(self, sums: Tensor) -> Tensor:
        return self.layers(self.summary(sums))[:, 0]

    def summary(self, sums: Tensor) -> Tensor:
        """Compute the mean values, each sound's share of the speech, and how short the speech is."""
        seconds, weights = sums[:, :1], _weights(sums)
        means = sums[:, 1 + SOUND_CLASSES :] / weights.repeat_interleave(self.values_per_class, dim=1)
        # Beyond the lengths that training shows, more speech must not move the input any further.
        shortness = (2 / (1 + seconds)).clamp(min=0.3)
        return torch.cat([means, weights / (seconds + _EMPTY_WEIGHT), shortness], dim=1)


class ReferencedHead(Head):
    """Sums beside the reference's (n, 2 × evidence) → scores (n,)."""

    def forward(self, both: Tensor) -> Tensor:
        each = self.values_per_class
        size, values = _evidence_size(each), SOUND_CLASSES * each
        sums, reference_sums = both[:, :size], both[:, size:]
        # A sound can be compared only as far as both sides hold it.
        shared = 1 / (1 / _weights(sums) + 1 / _weights(reference_sums))
        trust = shared / (shared + _HALF_TRUSTED_WEIGHT)
        reference = self.summary(reference_sums)
        change = self.summary(sums) - reference
        trusted = 3 * trust.repeat_interleave(each, dim=1) * change[:, :values]
        change = torch.cat([trusted, 2 * change[:, values:]], dim=1)
        changed = self.layers(torch.cat([reference, change, trust], dim=1))
        unchanged = self.layers(torch.cat([reference, 0 * change, trust], dim=1))
        # Speech that sounds like its reference is clear, however strange the voice or the microphone.
        return (changed - unchanged + unchanged.tanh() + _UNCHANGED_SCORE)[:, 0]


class CompactNetwork(nn.Module):
    def __init__(self, width: int, values_per_class: int = VALUES_PER_CLASS) -> None:
        super().__init__()
        self.evidence_size = _evidence_size(values_per_class)
        self.encoder = EvidenceEncoder(width, values_per_class)
        self.blind = Head(values_per_class, self.evidence_size)
        self.referenced = ReferencedHead(values_per_class, 2 * self.evidence_size + SOUND_CLASSES)

    def hidden_matrices(self) -> list[Tensor]:
        layers = (self.encoder.near, *self.encoder.far, self.blind.layers[0], self.referenced.layers[0])
        return [layer.get_parameter("weight") for layer in layers]
