"""The `lla` systems: one trial, or the AND of the two best."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from maskspeech.model.file import Model
from maskspeech.model.frame_network import AGGREGATIONS, SECONDS, FrameNetworkScorer, kept_frames, margin
from maskspeech.model.fusion import FusionScorer
from maskspeech.model.scorer import Scorer
from maskspeech.research.training.calibration import fit_calibrator
from maskspeech.research.training.frames import LabelledChunks, LabelledFrames
from maskspeech.research.training.job import TrainingJob
from maskspeech.research.training.lla.int8 import quantised
from maskspeech.research.training.lla.loop import Learner, Trial, best_trials
from maskspeech.research.training.lla.network import LlaNetwork, Settings
from maskspeech.research.training.torch_support import (
    has_native_bf16,
    onnx_weights,
    pick_device,
    reproducible,
    to_graph,
)
from maskspeech.support.errors import UsageError

_NETWORK_KEYS = ("features", "vad", "filters", "hidden")
_CALIBRATION_SPANS = (1, 2, 5, 20)  # chunks of one item
_RANGE_FRAMES = 4096
_LOPSIDED_SHARE = 0.6

_log = logging.getLogger(__name__)


def fit(settings: Settings, job: TrainingJob) -> Model:
    device = pick_device(job.device)
    given = _networks_of(job.init, settings) if job.init else []
    if not (given or settings.epochs):
        raise UsageError("epochs = 0 needs --init MODEL, whose aggregation or export it changes")
    chunks = LabelledChunks.of(job.fit, [settings.features])
    kept = kept_frames(chunks.table.features[settings.features], settings.vad)
    frames = chunks.frames(settings.features, kept)
    if job.init and not settings.epochs:
        facts = {"recipe_of_the_network": job.init.manifest["recipe"], **job.init.manifest["training"]}
        return Model(_finished(given, settings, frames, job), facts)

    select = LabelledChunks.of(job.select, [settings.features])
    updates, precision = settings.epochs * -(-len(frames) // settings.batch), settings.precision_on(device)
    sizes = f"{len(frames):,} frames; {updates:,} updates of {settings.batch:,} frames"
    _log.info("%s, on %s in %s", sizes, device, precision)
    if precision == "bf16" and not has_native_bf16(device):
        _log.warning("this %s has no native bf16, so precision = fp32 is faster", device.type)
    if (share := max(chunks.masked.mean(), 1 - chunks.masked.mean())) > _LOPSIDED_SHARE:
        _log.warning(
            "%.0f %% of the training chunks are of one class; the loss does not balance classes, "
            "so decisions will lean to that one",
            100 * share,
        )
    with reproducible(job.seed, settings.threads()):
        network, start = LlaNetwork(settings), {}
        if given:
            stored = onnx_weights(given[0].network.serialised)
            start = {name: stored[name] for name in network.state_dict()}
        trials = best_trials(frames, select, start, settings, job)
        networks = [_calibrated(trial, select, settings, device) for trial in trials]
    facts = {
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "frames": len(frames),
        "updates": updates,
        "device": device.type,
        "precision": precision,
        "trials": [
            {"number": t.number, "best_epoch": t.best_epoch, "validation_uar": t.best_uar, "loss": t.losses}
            for t in trials
        ],
    }
    return Model(_finished(networks, settings, frames, job), facts)


def _calibrated(
    trial: Trial, select: LabelledChunks, settings: Settings, device: torch.device
) -> FrameNetworkScorer:
    """Fit a calibrator for each aggregation, so that changing it later needs no fitting."""
    learner = Learner(settings, device)
    learner.network.load_state_dict(trial.best)
    sums, item = learner.evidence(select), select.table.item[select.usable]
    place = np.arange(len(item)) - np.searchsorted(item, item)
    starts = [np.flatnonzero(place % span == 0) for span in _CALIBRATION_SPANS]
    spans = np.concatenate([np.add.reduceat(sums, each) for each in starts])
    masked = select.masked[np.concatenate(starts)]
    calibrators = {
        name: fit_calibrator(margin(spans, name), masked, spans[:, SECONDS], keep_decisions=True)
        for name in AGGREGATIONS
    }
    graph = to_graph(learner.network, torch.zeros(2, len(learner.network.mean)))
    return FrameNetworkScorer(graph, settings.features, settings.vad, settings.aggregation, calibrators)


def _finished(
    networks: Sequence[FrameNetworkScorer], settings: Settings, frames: LabelledFrames, job: TrainingJob
) -> Scorer:
    """Apply the recipe's aggregation and export, and fuse the networks if there are two."""
    members = [replace(network, aggregation=settings.aggregation) for network in networks]
    if settings.export == "int8" and not (job.init and job.init.manifest["recipe"]["export"] == "int8"):
        sample = frames.values(np.random.default_rng(job.seed).permutation(len(frames))[:_RANGE_FRAMES])
        members = [replace(member, network=quantised(member.network, sample)) for member in members]
    return members[0] if len(members) == 1 else FusionScorer(members, "and")


def _networks_of(model: Model, settings: Settings) -> list[FrameNetworkScorer]:
    """Return the networks of the `--init` model, after checking that they fit the recipe."""
    recipe = model.manifest.get("recipe", {})
    networks = [each for each in model.scorer.leaves() if isinstance(each, FrameNetworkScorer)]
    if recipe.get("scorer") != "lla" or not networks:
        raise UsageError(f"{model.name} is not an lla model, so an lla system cannot start from it")
    wanted = settings.model_dump(mode="json")
    if other := [f"{key} = {recipe[key]}" for key in _NETWORK_KEYS if recipe[key] != wanted[key]]:
        raise UsageError(
            f"{model.name} has {', '.join(other)}, unlike this recipe; "
            f"give its own system, {model.manifest['system']}, with those settings"
        )
    if recipe["export"] == "int8" and (settings.epochs or settings.export != "int8"):
        raise UsageError(f"{model.name} is int8, so only its aggregation can change, with export = int8")
    if settings.epochs and len(networks) > 1:
        raise UsageError(f"{model.name} is a fusion of trials, which cannot be trained further")
    return networks
