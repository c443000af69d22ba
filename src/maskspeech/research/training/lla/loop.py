"""The trials: Adam on shuffled frames, keeping the weights with the best chunk UAR on validation."""

import json
import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from maskspeech.audio import Samples
from maskspeech.model.frame_network import frame_evidence, margin
from maskspeech.model.scorer import Evidence
from maskspeech.research.evaluation.metrics import confusion, uar
from maskspeech.research.training.frames import LabelledChunks, LabelledFrames
from maskspeech.research.training.job import TrainingJob
from maskspeech.research.training.keys import checkpoint_key
from maskspeech.research.training.lla.network import LlaNetwork, Settings, focal_loss
from maskspeech.research.training.resume import load_arrays, save_arrays
from maskspeech.research.training.torch_support import epoch_line, pick_device
from maskspeech.support import progress
from maskspeech.support.errors import UsageError

Tensors = dict[str, Tensor]

_FUSED_TRIALS = 2
_FRAMES_AT_ONCE = 16_384  # that are fetched and sent to the device
_SAVED_FACTS = ("number", "losses", "best_epoch", "best_uar")  # These names are in every checkpoint.

_log = logging.getLogger(__name__)


@dataclass
class Trial:
    """This is enough to resume after an epoch, since each epoch seeds its own shuffling and dropout."""

    number: int
    losses: list[float] = field(default_factory=list)  # the mean of each finished epoch
    best_epoch: int = 0
    best_uar: float = -1.0
    best: Tensors = field(default_factory=dict)
    latest: Tensors = field(default_factory=dict)  # the weights to go on from; none for a fresh start
    adam: Tensors = field(default_factory=dict)


class Learner:
    def __init__(self, settings: Settings, device: torch.device) -> None:
        self.network, self.device, self._settings = LlaNetwork(settings).to(device), device, settings
        self._adam = torch.optim.Adam(self.network.parameters(), settings.learning_rate, fused=True)
        self._bf16 = settings.precision_on(device) == "bf16"

    def update(self, frames: Tensor, masked: Tensor) -> Tensor:
        """Return the loss as a tensor, since reading it would make the processor wait for a GPU."""
        # Weights, z-scores and the loss stay fp32, so that tiny updates count.
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bf16):
            logits = self.network.logits(frames)
        loss = focal_loss(logits, masked, self._settings.focal_gamma)
        self._adam.zero_grad()
        loss.backward()
        self._adam.step()
        return loss.detach()

    def epoch(self, frames: LabelledFrames, rng: np.random.Generator, advance: progress.Advance) -> float:
        torch.manual_seed(int(rng.integers(2**63)))
        self.network.train()
        batch, total = self._settings.batch, torch.zeros((), device=self.device)
        size = batch * max(1, _FRAMES_AT_ONCE // batch)
        for chosen in np.split(rng.permutation(len(frames)), range(size, len(frames), size)):
            block = (torch.from_numpy(each) for each in (frames.values(chosen), frames.masked[chosen]))
            for values, masked in zip(*(each.to(self.device).split(batch) for each in block), strict=True):
                total += self.update(values, masked) * len(masked)
                advance(len(masked))
        return float(total) / len(frames)

    @torch.no_grad()
    def evidence(self, chunks: LabelledChunks) -> Evidence:
        """Compute each usable chunk's evidence in fp32, as the saved model does."""

        def softmax(frames: Samples) -> Samples:
            return self.network(torch.from_numpy(frames).to(self.device)).cpu().numpy()

        self.network.eval()
        sums = frame_evidence(softmax, chunks.table.features[self._settings.features], self._settings.vad)
        return (sums * chunks.table.seconds[:, None])[chunks.usable]

    def save_to(self, trial: Trial) -> None:
        state = self._adam.state_dict()["state"]
        adam = {f"{index}.{name}": value for index in state for name, value in state[index].items()}
        trial.latest, trial.adam = (
            {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}
            for tensors in (self.network.state_dict(), adam)
        )

    def restore_from(self, trial: Trial) -> None:
        self.network.load_state_dict(trial.latest)
        state: dict[int, Tensors] = {}
        for key, value in trial.adam.items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = value
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})


def best_trials(
    fit: LabelledFrames, select: LabelledChunks, start: Tensors, settings: Settings, job: TrainingJob
) -> list[Trial]:
    """Run the trials, and return the best first. Only those that may yet be fused are kept."""
    key = checkpoint_key(settings, job, (tensor.numpy() for tensor in start.values()))
    if trials := _load_trials(job.checkpoint, key) if job.checkpoint else []:
        _log.info("Resuming trial %d after epoch %d.", trials[-1].number, len(trials[-1].losses))
    trial = trials.pop() if trials else Trial(1, latest=start)
    while trial.number <= settings.trials:
        if settings.trials > 1:
            _log.info("Trial %d of %d", trial.number, settings.trials)
        for _ in _epochs(trial, fit, select, settings, job):
            if job.checkpoint:
                _save_trials(job.checkpoint, key, [*trials, trial])
        trial.latest, trial.adam = {}, {}
        trials = sorted([*trials, trial], key=lambda each: -each.best_uar)[:_FUSED_TRIALS]
        trial = Trial(trial.number + 1, latest=start)
    return trials


def _epochs(
    trial: Trial, fit: LabelledFrames, select: LabelledChunks, settings: Settings, job: TrainingJob
) -> Iterator[None]:
    """Train `trial` up to its last epoch. Yield after each one, when the state can be saved."""
    torch.manual_seed(int(np.random.default_rng([job.seed, trial.number, 0]).integers(2**63)))
    learner = Learner(settings, pick_device(job.device))
    if trial.latest:
        learner.restore_from(trial)
    else:
        learner.network.mean[:], learner.network.deviation[:] = map(
            torch.from_numpy, fit.mean_and_deviation()
        )
    started, done = time.monotonic(), len(trial.losses)
    with progress.task("Training", (settings.epochs - done) * len(fit)) as advance:
        for epoch in range(done + 1, settings.epochs + 1):
            loss = learner.epoch(fit, np.random.default_rng([job.seed, trial.number, epoch]), advance)
            if not math.isfinite(loss):
                raise UsageError(f"training diverged in epoch {epoch}; set a lower learning_rate")
            trial.losses.append(round(loss, 6))
            learner.save_to(trial)
            if epoch % settings.validate_every == 0 or epoch == settings.epochs:
                says_mask = margin(learner.evidence(select), settings.aggregation) >= 0
                score = uar(confusion(select.masked, says_mask)) or 0.0
                if score > trial.best_uar:
                    trial.best_epoch, trial.best_uar, trial.best = epoch, score, trial.latest
                pace = (time.monotonic() - started) / (epoch - done)
                _log.info(epoch_line(epoch, settings.epochs, f"{100 * score:.1f} %, loss {loss:.4f}", pace))
            yield


def _save_trials(path: Path, key: str, trials: Sequence[Trial]) -> None:
    facts = [{name: getattr(trial, name) for name in _SAVED_FACTS} for trial in trials]
    arrays = {
        f"{index} {group} {name}": tensor.numpy()
        for index, trial in enumerate(trials)
        for group in ("best", "latest", "adam")
        for name, tensor in getattr(trial, group).items()
    }
    save_arrays(path, key, arrays | {"facts": np.array(json.dumps(facts))})


def _load_trials(path: Path, key: str) -> list[Trial]:
    arrays = dict(load_arrays(path, key) or {})
    trials = [Trial(**facts) for facts in json.loads(str(arrays.pop("facts", "[]")))]
    for entry, array in arrays.items():
        index, group, name = entry.split()
        getattr(trials[int(index)], group)[name] = torch.from_numpy(array)
    return trials
