"""The key of each kind of saved work: a digest of its audio, settings, seed, feature sets and fitting code.

Keys are laid out as in release 0.1, whose files are still in use. So a version enters a key only once it has
been raised above 1, and a setting that came later only where it is not at its default.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from maskspeech.features.sets import FeatureSet, feature_set
from maskspeech.research.corpus.cache import chunk_table, fingerprints
from maskspeech.research.corpus.items import Item
from maskspeech.research.corpus.splits import Roles
from maskspeech.research.training.job import ScorerSettings, TrainingJob
from maskspeech.support.digests import json_digest

_FIRST_VERSION = 1
# These enter a key even at their defaults. The settings of `lla` have none.
_FIRST_SETTINGS = {
    "linear": "features complexity precomputed words hidden epochs batch backbone",
    "experts": "routes complexity clusters acoustic_model alignments alphabet tier",
}


def items_digest(items: Sequence[Item]) -> str:
    """Hash the audio, labels and speakers, in order. Moving or renaming the files does not change it."""
    return _digest(fingerprints(items).tolist(), [(item.label, item.speaker) for item in items])


def roles_digest(roles: Roles) -> str:
    return _digest(*map(items_digest, (roles.fit, roles.select, roles.test)))


def trial_key(scorer: str, settings: ScorerSettings, roles: Roles, seed: int, split: str) -> str:
    """Return the key of a trained model. `split` is `roles_digest(roles)`, which is slow to compute."""
    names, stated = settings.feature_names(), _stated(scorer, settings)
    if scorer != "lla":
        split = _digest(split, [(name, _FIRST_VERSION) for name in names if scorer == "linear"])
    versions = [_FIRST_VERSION] if scorer == "lla" or stated.get("routes") == "phones" else []
    key = _digest(scorer, stated, versions, split, seed)
    return _with_versions(key, names, roles.fit + roles.select + roles.test, settings.fitting_version)


def checkpoint_key(settings: ScorerSettings, job: TrainingJob, start: Iterable[NDArray[Any]]) -> str:
    """Return the key of an `lla` network's unfinished training, which began with the weights `start`."""
    stated = {name: value for name, value in _stated("lla", settings).items() if name != "export"}
    audio = [items_digest(job.fit), items_digest(job.select)]
    key = _digest(stated, _FIRST_VERSION, job.seed, audio, list(map(_array_digest, start)))
    return _with_versions(key, settings.feature_names(), job.fit + job.select, settings.fitting_version)


def representation_key(name: str, source: str, fitted_with: object, version: int, job: TrainingJob) -> str:
    """Return the key of codebooks or an autoencoder, which were fitted on the feature set `source`."""
    audio = [items_digest(job.fit), items_digest(job.select)]
    key = _digest(_FIRST_VERSION, name, fitted_with, _FIRST_VERSION, audio)
    return _with_versions(key, [source], job.fit + job.select, version)


def measurement_key(*rests_on: object, features: Iterable[str] = (), items: Sequence[Item] = ()) -> str:
    """Return the key of a measurement. It hashes the values `rests_on`, and the `features` of `items`."""
    return _with_versions(_digest(*rests_on), features, items)


def _stated(scorer: str, settings: ScorerSettings) -> Mapping[str, Any]:
    first = settings.model_dump(mode="json", include=set(_FIRST_SETTINGS.get(scorer, "").split()))
    return first | settings.model_dump(mode="json", exclude_defaults=True)


def _with_versions(
    key: str, features: Iterable[str], items: Sequence[Item], fitting_version: int = _FIRST_VERSION
) -> str:
    versions = {"fitting": fitting_version} | {name: _version(feature_set(name), items) for name in features}
    raised = {name: version for name, version in versions.items() if version != _FIRST_VERSION}
    return _digest(key, raised) if raised else key


def _version(features: FeatureSet, items: Sequence[Item]) -> object:
    """Values from files beside the audio, such as TextGrids, can change while the audio does not."""
    if features.read_beside is None:
        return features.version
    return features.version, _array_digest(chunk_table(items, [features]).features[features.name])


def _array_digest(array: NDArray[Any]) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()


def _digest(*values: object) -> str:
    return json_digest(values)
