"""auDeep's recurrent sequence-to-sequence autoencoder, and its training."""

import logging

import numpy as np
import torch
from torch import Tensor, nn

from maskspeech.audio import Samples
from maskspeech.features.spectrograms import MEL_BANDS, MEL_FRAMES
from maskspeech.model.representations import Encoder, clipped_spectrograms
from maskspeech.research.training.torch_support import reproducible, to_graph
from maskspeech.support import progress

_LAYERS, _DIRECTIONS = 2, 2
_DROPOUT = 0.2
_LEARNING_RATE = 1e-3
_LARGEST_GRADIENT = 2
_MOST_CHECKED_CHUNKS = 512

_log = logging.getLogger(__name__)


class EncodingHalf(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.recurrent = nn.GRU(MEL_BANDS, hidden, _LAYERS, batch_first=True, dropout=_DROPOUT)
        self.bridge = nn.Linear(_LAYERS * hidden, _LAYERS * _DIRECTIONS * hidden)

    def forward(self, spectrograms: Tensor) -> Tensor:
        _, states = self.recurrent(spectrograms)
        return self.bridge(states.transpose(0, 1).flatten(1)).tanh()


class Autoencoder(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.encoder = EncodingHalf(hidden)
        self.decoder = nn.GRU(
            MEL_BANDS, hidden, _LAYERS, batch_first=True, dropout=_DROPOUT, bidirectional=True
        )
        self.dropout = nn.Dropout(_DROPOUT)
        self.output = nn.Linear(_DIRECTIONS * hidden, MEL_BANDS)

    def error(self, spectrograms: Tensor, codes: Tensor) -> Tensor:
        """Return the RMSE of decoding the input backwards from `codes`, with teacher forcing."""
        target = spectrograms.flip(1)
        previous = nn.functional.pad(target[:, :-1], (0, 0, 1, 0))
        states = codes.unflatten(1, (_LAYERS * _DIRECTIONS, -1)).transpose(0, 1).contiguous()
        decoded, _ = self.decoder(previous, states)
        return (self.output(self.dropout(decoded)).tanh() - target).square().mean().sqrt()


def fit_encoder(
    fit: Samples,
    held_out: Samples,
    threshold_db: int,
    *,
    hidden: int,
    epochs: int,
    batch: int,
    seed: int,
    device: str,
) -> Encoder:
    """Train on `fit`, and measure the error on `held_out`. Both are (n, 24, 128) arrays of `mel128`."""

    def tensor(decibels: Samples) -> Tensor:
        return torch.from_numpy(clipped_spectrograms(np.asarray(decibels), threshold_db)).to(device)

    rng, per_epoch = np.random.default_rng(seed), -(-len(fit) // batch)
    batches = [rows for _ in range(epochs) for rows in np.array_split(rng.permutation(len(fit)), per_epoch)]
    title = f"Autoencoder at −{threshold_db} dB"
    with reproducible(seed, threads=1):
        network = Autoencoder(hidden).to(device)
        adam = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
        for rows in progress.track(batches, title, len(batches)):
            spectrograms = tensor(fit[rows])
            adam.zero_grad()
            network.error(spectrograms, network.encoder(spectrograms)).backward()
            nn.utils.clip_grad_value_(network.parameters(), _LARGEST_GRADIENT)
            adam.step()
        checked = tensor(held_out[rng.permutation(len(held_out))[:_MOST_CHECKED_CHUNKS]])
        with torch.inference_mode():
            # A teacher-forced decoder can do well while ignoring its code; then the two errors are the same.
            codes = network.eval().encoder(checked)
            rmse, swapped = (round(network.error(checked, c).item(), 4) for c in (codes, codes.roll(1, 0)))
        graph = to_graph(network.encoder, torch.zeros(1, MEL_FRAMES, MEL_BANDS))
    message = "%s: %d updates; held-out RMSE %.3f, and %.3f with codes swapped between chunks"
    _log.info(message, title, len(batches), rmse, swapped)
    facts = {"updates": len(batches), "rmse": rmse, "rmse_with_swapped_codes": swapped}
    return Encoder(graph, threshold_db, codes.shape[1], facts)
