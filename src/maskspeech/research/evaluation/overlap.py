"""Which of the items that are to be scored a model has met in training."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from maskspeech.model.file import Model
from maskspeech.research.corpus.cache import SILENCE, chunk_table
from maskspeech.research.corpus.items import Item
from maskspeech.support.problems import first_few
from maskspeech.support.tables.text import folded


def overlap_warnings(
    models: Sequence[Model], items: Sequence[Item], features: Sequence[str] = ()
) -> list[str]:
    """Warn of the items and the speakers that would make a score too high."""
    heard, who = heard_by(models, items, features)
    warning = (
        f"{who} was trained or tuned on {heard.sum()} of these {len(items)} rows, "
        "so the score is higher than new speech would get"
    )
    return ([warning] if heard.any() else []) + speaker_warnings(models, items)


def heard_by(
    models: Sequence[Model], items: Sequence[Item], features: Sequence[str]
) -> tuple[NDArray[np.bool_], str]:
    """Return which items any of the models was trained or tuned on, and the names of those models.

    Any `features` that will be needed are computed on the way, which saves decoding everything twice.
    """
    heard, names = np.zeros(len(items), bool), []
    if any(len(model.heard) for model in models):
        prints = chunk_table(items, features).fingerprints
        silent = prints == SILENCE
        heard = np.isin(prints, np.concatenate([model.heard for model in models])) & ~silent
        names = [model.name for model in models if np.isin(prints[heard], model.heard).any()]
        # Silence sounds the same everywhere, so it goes with its speaker.
        speakers = {item.speaker for item in compress(items, heard) if item.speaker}
        heard |= silent & [item.speaker in speakers for item in items]
    return heard, " or ".join(dict.fromkeys(names))


def speaker_warnings(models: Sequence[Model], items: Sequence[Item]) -> list[str]:
    speakers = sorted({item.speaker for item in items if item.speaker and item.label})
    warnings = []
    for model in models:
        known = set(map(folded, model.speakers))
        if shared := [speaker for speaker in speakers if folded(speaker) in known]:
            warnings.append(
                f"{len(shared)} of these {len(speakers)} speakers ({first_few(shared)}) have the id of "
                f"someone that {model.name} was trained or tuned on; if they are the same people, its score "
                "is too high"
            )
    return list(dict.fromkeys(warnings))
