"""How long the trials will take, from a few timed updates on this machine."""

import timeit
from collections.abc import Sequence

import torch

from maskspeech.features.sets import feature_set
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.experiments.split import Trial
from maskspeech.research.training.lla.loop import Learner
from maskspeech.research.training.lla.network import Settings
from maskspeech.research.training.torch_support import pick_device, reproducible

_TIMED_UPDATES = 5
_FORWARD_SHARE = 1 / 3  # of an update's work


def estimated_seconds(trials: Sequence[Trial], device: str) -> float:
    """Assume that every trial keeps all frames, and is as fast as the first."""
    roles = trials[0].split.roles
    fit, select, test = (len(chunk_table(items, ()).item) for items in (roles.fit, roles.select, roles.test))
    settings = [Settings(**trial.recipe.settings.model_dump()) for trial in trials]
    frames = 0.0
    for own in settings:
        scored = own.epochs * select / own.validate_every + select + test
        frames += feature_set(own.features).frames * (own.epochs * fit + _FORWARD_SHARE * scored)
    return frames * _seconds_per_frame(settings[0], device)


def _seconds_per_frame(settings: Settings, device: str) -> float:
    with reproducible(0, settings.threads()):
        learner = Learner(settings, pick_device(device))
        frames = torch.randn(settings.batch, len(learner.network.mean), device=learner.device)
        timer = timeit.Timer(lambda: float(learner.update(frames, frames[:, 0] > 0)))
        return min(timer.repeat(_TIMED_UPDATES, 1)) / settings.batch
