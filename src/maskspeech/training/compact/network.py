"""The compact network. Its encoder sees one chunk at a time, and its heads see only sums."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from maskspeech.features.bands import BANDS

SOUND_CLASSES = 8  # attention maps, each free to settle on a kind of sound
VALUES_PER_CLASS = 8
VALUES = SOUND_CLASSES * VALUES_PER_CLASS
EVIDENCE_SIZE = 1 + SOUND_CLASSES + VALUES  # seconds of speech, Σ weight, Σ weight · value
_SUMMARY_SIZE = VALUES + SOUND_CLASSES + 1
_HEAD_WIDTH = 96
_FLOOR_DB = -48.0  # what lies below is mostly quantisation noise, which depends on gain and depth
_UNCHANGED_SCORE = -2.5  # give or take 1
_EMPTY_WEIGHT = 0.02  # pulls the mean of a sound that was hardly heard towards zero


class Encoder(nn.Module):
    """Band features (n, frames, 41) → evidence (n, EVIDENCE_SIZE)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.near = nn.Conv1d(BANDS + 1, width, 3, padding=1)
        self.far = nn.Conv1d(width, width, 3, padding=2, dilation=2)
        self.attention = nn.Conv1d(width, SOUND_CLASSES, 1)
        self.values = nn.Conv1d(width + BANDS + 1, VALUES, 1)

    def forward(self, features: Tensor) -> Tensor:
        speech = features[:, :, BANDS].mean(dim=1, keepdim=True)
        db = 4 * functional.softplus((features[:, :, :BANDS].transpose(1, 2) - _FLOOR_DB) / 4)
        level = db.mean(dim=1, keepdim=True)
        frames = torch.cat([(db - level) / 10, (level - 15) / 10], dim=1)
        hidden = self.near(frames).relu()
        hidden = hidden + self.far(hidden).relu()
        weights = self.attention(hidden).sigmoid()
        values = self.values(torch.cat([hidden, frames], dim=1)).unflatten(
            1, (SOUND_CLASSES, VALUES_PER_CLASS)
        )
        weighted = (weights.unsqueeze(2) * values).mean(dim=3).flatten(1)
        return torch.cat([speech, speech * weights.mean(dim=2), speech * weighted], dim=1)


def _summary(sums: Tensor) -> Tensor:
    """Sums → mean values, each sound's share of the speech, and how short the speech is."""
    seconds, weights = sums[:, :1], sums[:, 1 : 1 + SOUND_CLASSES]
    weighted = sums[:, 1 + SOUND_CLASSES :].unflatten(1, (SOUND_CLASSES, VALUES_PER_CLASS))
    means = (weighted / (weights.unsqueeze(2) + _EMPTY_WEIGHT)).flatten(1)
    # Beyond the lengths that training shows, more speech must not move the input any further.
    shortness = (2 / (1 + seconds)).clamp(min=0.35)
    return torch.cat([means, weights / (seconds + _EMPTY_WEIGHT), shortness], dim=1)


def _perceptron(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, 1))


class BlindHead(nn.Module):
    """Sums (n, EVIDENCE_SIZE) → scores (n,)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = _perceptron(_SUMMARY_SIZE)

    def forward(self, sums: Tensor) -> Tensor:
        return self.layers(_summary(sums))[:, 0]


class ReferencedHead(nn.Module):
    """Sums beside the reference's (n, 2 × EVIDENCE_SIZE) → scores (n,)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = _perceptron(2 * _SUMMARY_SIZE)

    def forward(self, both: Tensor) -> Tensor:
        speech, reference = _summary(both[:, :EVIDENCE_SIZE]), _summary(both[:, EVIDENCE_SIZE:])
        changed = self.layers(torch.cat([reference, 2 * (speech - reference)], dim=1))
        unchanged = self.layers(torch.cat([reference, 0 * reference], dim=1))
        # Speech that sounds like its reference is clear, however strange the voice or the microphone.
        return (changed - unchanged + unchanged.tanh() + _UNCHANGED_SCORE)[:, 0]


class Network(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder, self.blind, self.referenced = Encoder(width), BlindHead(), ReferencedHead()
