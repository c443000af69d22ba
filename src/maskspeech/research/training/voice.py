"""The voice network, which tells people apart within a recording, and speech from music."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from torch import Tensor, nn
from torch.nn import functional

from maskspeech.audio import CHUNK_SAMPLES, RATE, Samples, resample
from maskspeech.features.bands import FRAMES
from maskspeech.features.speech import speech_weights
from maskspeech.features.voice import MEL_BANDS, MEL_CENTRES_HZ, mel_power, relative_mel_db
from maskspeech.model.voices import EMBEDDING_SIZE, Voices
from maskspeech.research.corpus.items import Item
from maskspeech.research.training.compact.network import StepLayer, in_threes, with_neighbours
from maskspeech.research.training.optimiser import Optimiser
from maskspeech.research.training.speakers import chunk_spectra, read_voices
from maskspeech.research.training.torch_support import reproducible, to_graph
from maskspeech.simulation import channels
from maskspeech.simulation.curves import Curve, log_uniform
from maskspeech.simulation.masks import random_mask
from maskspeech.simulation.music import random_music
from maskspeech.support import progress

_WIDTH = 128
_REACHES = (1, 2)
_FLOOR_DB = -50.0
_VOICES, _CHUNKS_A_VOICE, _MUSIC_CHUNKS = 96, 2, 20  # in a batch
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.05
_SCALE, _MARGIN = 20.0, 0.15
_SPEED_RATES = (RATE, 14_400, 17_800)  # played this much slower or faster, a voice counts as another's
_LEAST_SPEECH_SHARE = 0.3
_PIECE_SECONDS, _VOICES_A_PIECE = 4, 4  # of music
_CURVES = 2000
_ENVELOPE_BINS = 5  # smoothing over these removes the harmonics


def fit_voices(items: Sequence[Item], steps: int, seed: int, device: torch.device) -> Voices:
    """The training speakers' own vectors are not kept, so the result identifies nobody."""
    with reproducible(seed, threads=1):
        examples, rng = _Examples(items, seed), np.random.default_rng(seed)
        network, speakers = VoiceNetwork(), nn.Embedding(len(examples.voices), EMBEDDING_SIZE)
        nn.init.normal_(speakers.weight, std=0.1)
        both = nn.ModuleList([network, speakers]).to(device)
        matrices = [layer.get_parameter("weight") for layer in (network.near, *network.far, network.wide)]
        optimiser = Optimiser(both, matrices, steps, _LEARNING_RATE, _WEIGHT_DECAY)
        for _ in progress.track(range(steps), "Training the voice network", steps):
            mel_db, voices = examples.draw(rng)
            outputs = network(torch.as_tensor(mel_db, dtype=torch.float32, device=device))
            optimiser.step(_loss(outputs, torch.as_tensor(voices, device=device), speakers.weight))
        return Voices(to_graph(network, torch.zeros(2, FRAMES, MEL_BANDS)))


def _loss(outputs: Tensor, voices: Tensor, speakers: Tensor) -> Tensor:
    """Add the loss of telling music from speech to an additive-margin softmax over the training speakers."""
    is_music = (torch.arange(len(outputs), device=outputs.device) >= len(voices)).float()
    cosines = outputs[: len(voices), 1:] @ functional.normalize(speakers).T
    logits = _SCALE * cosines.scatter_add(1, voices[:, None], torch.full_like(cosines[:, :1], -_MARGIN))
    music_loss = functional.binary_cross_entropy_with_logits(outputs[:, 0], is_music)
    return functional.cross_entropy(logits, voices) + 3 * music_loss


class VoiceNetwork(nn.Module):
    """Mel bands in dB (n, frames, 64) → (n, 1 + EMBEDDING_SIZE): the log odds of music, and a unit vector."""

    def __init__(self) -> None:
        super().__init__()
        self.near = StepLayer(3 * (MEL_BANDS + 1), _WIDTH)
        self.far = nn.ModuleList(StepLayer(3 * _WIDTH, _WIDTH) for _ in _REACHES)
        self.wide = StepLayer(_WIDTH, 2 * _WIDTH)
        self.attention = StepLayer(_WIDTH, 1)
        self.norm = nn.BatchNorm1d(3 * _WIDTH)
        self.embedding = nn.Sequential(
            nn.Linear(3 * _WIDTH, EMBEDDING_SIZE), nn.BatchNorm1d(EMBEDDING_SIZE, affine=False)
        )
        self.music = nn.Sequential(nn.Linear(3 * _WIDTH, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, mel_db: Tensor) -> Tensor:
        db = mel_db.clamp(min=_FLOOR_DB)
        level = db.mean(dim=2, keepdim=True)
        frames = torch.cat([(db - level) / 10, (level + 15) / 10], dim=2)
        hidden = self.near(torch.cat(in_threes(frames), dim=2)).relu()
        for layer, reach in zip(self.far, _REACHES, strict=True):
            hidden = hidden + layer(with_neighbours(hidden, reach)).relu()
        weights = self.attention(hidden).softmax(dim=1).transpose(1, 2)
        spread = (hidden - hidden.mean(dim=1, keepdim=True)).abs().mean(dim=1)
        pooled = self.norm(torch.cat([(weights @ self.wide(hidden).relu())[:, 0], spread], dim=1))
        return torch.cat([self.music(pooled), functional.normalize(self.embedding(pooled))], dim=1)


class _Examples:
    """Each chunk gets its own microphone, mask and noise, so that the network has to go by the voice."""

    def __init__(self, items: Sequence[Item], seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.voices = read_voices(_voices, items, seed)
        self._counts = np.array([len(voice) for voice in self.voices])
        self._chances = np.sqrt(self._counts) / np.sqrt(self._counts).sum()
        pieces = (random_music(rng, _PIECE_SECONDS) for _ in range(len(self.voices) // _VOICES_A_PIECE + 1))
        self._music = np.concatenate([mel_power(chunk_spectra(piece)) for piece in pieces])
        self._white = mel_power(chunk_spectra(rng.normal(size=64 * CHUNK_SAMPLES).astype(np.float32)))
        self._microphones = _gains(lambda: channels.random_microphone(rng, rng.uniform(0.2, 1.3)))
        self._masks = _gains(lambda: random_mask(rng, (2, 14)))
        self._noise_colours = _gains(lambda: channels.random_noise_colour(rng))

    def draw(self, rng: np.random.Generator) -> tuple[Samples, NDArray[np.int64]]:
        """Return the mel bands of chunks of speech and then of music, and the voice in each of the former."""

        def some(bank: Samples, count: int) -> Samples:
            return bank[rng.integers(len(bank), size=count)]

        def add(sound: Samples, rows: NDArray[np.int64], snr_db: tuple[float, float]) -> None:
            ratio = power[rows].mean(axis=(1, 2)) / (sound.mean(axis=(1, 2)) + 1e-20)
            power[rows] += sound * (ratio / 10 ** (rng.uniform(*snr_db, len(rows)) / 10))[:, None, None]

        own = rng.choice(len(self.voices), _VOICES, p=self._chances).repeat(_CHUNKS_A_VOICE)
        chunks = rng.integers(self._counts[own])
        speech = [self.voices[voice][chunk] for voice, chunk in zip(own, chunks, strict=True)]
        power = np.concatenate([speech, some(self._music, _MUSIC_CHUNKS)])
        masked, accompanied = (np.flatnonzero(rng.random(len(own)) < share) for share in (0.4, 0.12))
        power[masked] *= some(self._masks, len(masked))
        add(some(self._music, len(accompanied)), accompanied, (6, 25))
        noisy = np.flatnonzero(rng.random(len(power)) < 0.5)
        add(some(self._white, len(noisy)) * some(self._noise_colours, len(noisy)), noisy, (10, 45))
        return relative_mel_db(power * some(self._microphones, len(power))), own


def _gains(draw: Callable[[], Curve]) -> Samples:
    return np.array([draw().power_gain(MEL_CENTRES_HZ) for _ in range(_CURVES)])[:, None]


def _voices(recordings: list[Samples], rng: np.random.Generator) -> list[Samples]:
    """For each speed, give the mel power of the speech as recorded, at another pitch, and in a room."""
    joined = np.concatenate([np.zeros(0, np.float32), *recordings])
    if len(joined) < 2 * CHUNK_SAMPLES:
        return []
    voices = []
    for rate in _SPEED_RATES:
        samples = resample(joined, rate, RATE)
        room = channels.random_positions(rng)[rng.integers(2)]
        dry, wet = (
            chunk_spectra(np.roll(each, rng.integers(RATE)))
            for each in (samples, channels.reverberated(samples, room))
        )
        dry, wet = (each[speech_weights(each).mean(axis=1) > _LEAST_SPEECH_SHARE] for each in (dry, wet))
        if len(dry):
            repitched = _at_another_pitch(dry, log_uniform(rng, 0.83, 1.25))
            voices.append(mel_power(np.concatenate([dry, repitched, wet])))
    return voices


def _at_another_pitch(spectra: Samples, ratio: float) -> Samples:
    """Move the harmonics and keep the formants. A few seconds show too little of a person's range."""
    log_power = np.log(spectra + np.float32(1e-20))
    bins = np.arange(spectra.shape[-1])
    envelope = log_power @ gaussian_filter1d(np.eye(len(bins), dtype=np.float32), _ENVELOPE_BINS, axis=0).T
    stretch = np.maximum(1 - np.abs(np.minimum(bins / ratio, bins[-1]) - bins[:, None]), 0).astype(np.float32)
    return np.exp(envelope + (log_power - envelope) @ stretch)
