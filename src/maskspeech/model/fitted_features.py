"""The representations inside a model, as feature sets that can be exported."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from maskspeech.audio import Samples
from maskspeech.features.sets import FeatureSet, feature_set
from maskspeech.model.file import Model
from maskspeech.model.linear import LinearScorer
from maskspeech.model.representations import Plain, Representation
from maskspeech.support.errors import UsageError


def fitted_features(model: Model, name: str) -> FeatureSet:
    """`audeep` gives all the model's thresholds side by side, and `deepspectrum` its own backbone."""
    linear = (leaf for leaf in model.scorer.leaves() if isinstance(leaf, LinearScorer))
    held = {each.digest: each for scorer in linear for each in scorer.representations}.values()
    chosen = [each for each in held if name in (each.name, each.kind, *_short_names(each.name))]
    if not chosen:
        names = ", ".join(dict.fromkeys(each.name.partition("@")[0] for each in held))
        raise UsageError(
            f"{model.name} holds no {name!r}; {f'choose from {names}' if names else 'leave out --model'}"
        )
    if len({each.source for each in chosen}) > 1 or len({each.name for each in chosen}) < len(chosen):
        names = ", ".join(each.name.partition("@")[0] for each in chosen)
        raise UsageError(f"{model.name} holds several that {name!r} could mean: {names}")
    source = feature_set(chosen[0].source)
    if isinstance(chosen[0], Plain):
        return source
    columns = tuple(f"{each.name}_{index}" for each in chosen for index in range(each.width))
    return FeatureSet(name, source.version, columns, 1, 1.0, partial(_computed, source, chosen))


def _short_names(name: str) -> tuple[str, str]:
    """Return the name without its revision, and without its backbone."""
    return name.rpartition("@")[0] or name, name.partition(":")[0]


def _computed(source: FeatureSet, representations: Sequence[Representation], chunks: Samples) -> Samples:
    values = source.compute(chunks)
    return np.hstack([each(values) for each in representations])[:, None]
