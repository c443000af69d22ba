"""What is done to each recording, in a form that can travel to a worker."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from maskspeech.archive.listing import Entry
from maskspeech.model.file import Model, load_model, model_path
from maskspeech.support.digests import file_digest, json_digest
from maskspeech.support.errors import AudioError, MaskSpeechError, ModelError
from maskspeech.support.parallel.cluster import SAME_PATHS

Outcome = dict[str, Any]  # It holds JSON values, and a failure has only "error".
Work = Callable[[Entry], Outcome]


@dataclass(frozen=True)
class Job(ABC):
    settings: Mapping[str, Any]  # The model and the options as JSON. Work is done again when they change.
    feature_names: Sequence[str]  # It computes these feature sets.

    @abstractmethod
    def start(self) -> Work:
        """Loads what the work needs. A process does this once."""


def attempt(work: Work, entry: Entry) -> Outcome:
    """An error in one recording becomes its outcome. An error that would hit every recording is raised."""
    if entry.error:
        return {"error": entry.error}
    try:
        return work(entry)
    except AudioError as error:
        return {"error": str(error)}
    except MaskSpeechError:
        raise
    except Exception as error:  # A decoder's unexpected error must not stop the other recordings.
        return {"error": f"{entry.name} failed: unexpected {type(error).__name__}: {error}"}


def settings_key(settings: Mapping[str, Any]) -> str:
    return json_digest(settings)[:16]


@dataclass(frozen=True)
class ModelFile:
    """A model by name and content, so that no run mixes the results of two."""

    name: str | None  # The bundled model has None.
    digest: str

    @classmethod
    def of(cls, name: str | None) -> Self:
        return cls(name, _model_digest(name))

    def load(self) -> Model:
        return _loaded(self)


def _model_digest(name: str | None) -> str:
    path = model_path(name)
    try:
        return file_digest(path) if path.is_file() else ""
    except OSError:
        return ""  # `load_model` will say why.


@lru_cache(maxsize=1)
def _loaded(file: ModelFile) -> Model:
    if _model_digest(file.name) != file.digest:
        raise ModelError(
            f"{file.name or 'the bundled model'} has changed since this run began, or a worker has another "
            f"or none; {SAME_PATHS}"
        )
    return load_model(file.name)
