"""The compact network's training loop."""

import copy
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from maskspeech.audio import Samples
from maskspeech.model.scorer import LEAST_SPEECH_SECONDS
from maskspeech.research.evaluation.metrics import confusion, uar
from maskspeech.research.training.compact.examples import Batch
from maskspeech.research.training.compact.network import CompactNetwork
from maskspeech.research.training.optimiser import Optimiser
from maskspeech.research.training.torch_support import epoch_line

_log = logging.getLogger(__name__)


class HeadScores(NamedTuple):
    """One head's scores for the examples that it can judge."""

    scores: Samples
    masked: Samples  # 0 or 1
    seconds: Samples
    reference_seconds: Samples

    @property
    def uar(self) -> float:
        return uar(confusion(self.masked, self.scores > 0)) or 0.0


def train_network(
    network: CompactNetwork,
    optimiser: Optimiser,
    draw: Callable[[], Batch],
    validation: Sequence[Batch],
    epochs: int,
) -> int:
    """Train in place, keep the epoch with the best validation UAR, and return its number."""
    best_uar, best_epoch, best_weights = -1.0, 0, network.state_dict()
    started = time.monotonic()
    for epoch in range(1, epochs + 1):
        network.train()
        for _ in range(optimiser.steps // epochs):
            outputs = _forward(network, draw()).values()
            if losses := [functional.binary_cross_entropy_with_logits(out[0], out[1]) for out in outputs]:
                optimiser.step(torch.stack(losses).sum())
        uars = {name: head.uar for name, head in score_batches(network, validation).items()}
        shown = ", ".join(f"{100 * each:.1f} % {name}" for name, each in uars.items())
        _log.info(epoch_line(epoch, epochs, shown, (time.monotonic() - started) / epoch))
        if (total := sum(uars.values())) >= best_uar:
            best_uar, best_epoch, best_weights = total, epoch, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_weights)
    return best_epoch


@torch.no_grad()
def score_batches(network: CompactNetwork, batches: Iterable[Batch]) -> dict[str, HeadScores]:
    """A head that met no speech of one class is left out."""
    network.eval()
    outputs = [_forward(network, batch) for batch in batches]
    heads = {}
    for name in ("blind", "referenced"):
        if own := [output[name] for output in outputs if name in output]:
            heads[name] = HeadScores(*torch.cat(own, dim=1).cpu().numpy())
    return {name: head for name, head in heads.items() if 0 < head.masked.mean() < 1}


def _forward(network: CompactNetwork, batch: Batch) -> dict[str, Tensor]:
    """For each head that can judge some examples, return their `HeadScores` as (4, examples)."""
    device = next(network.parameters()).device
    features, spans, references, masked = (torch.from_numpy(each).to(device) for each in batch.arrays())
    evidence = network.encoder(features)
    sums, reference_sums = spans @ evidence, references @ evidence
    facts = torch.stack([masked, sums[:, 0], reference_sums[:, 0]])
    speech, referenced = facts[1:] >= LEAST_SPEECH_SECONDS
    heads = {
        "blind": (network.blind(sums), speech),
        "referenced": (network.referenced(torch.cat([sums, reference_sums], dim=1)), speech & referenced),
    }
    return {
        name: torch.cat([s[None], facts])[:, usable] for name, (s, usable) in heads.items() if usable.any()
    }
