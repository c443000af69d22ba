"""The model file: a zip of a JSON manifest, arrays and ONNX graphs. Opening one runs no code from it."""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskspeech.features import voice
from maskspeech.features.sets import FEATURE_NAMES, feature_set
from maskspeech.model.graph import Graph
from maskspeech.model.migration import migrated_task
from maskspeech.model.scorer import Parts, Scorer
from maskspeech.model.task import Task
from maskspeech.model.voices import Voices
from maskspeech.support.errors import MaskSpeechError, ModelError, UsageError, first_line
from maskspeech.support.storage import check_writable, whole_file

FORMAT = 3
BUNDLED = Path(__file__).with_name("bundled.model")
BUNDLED_NAME = "the bundled model"
# Packets that this one encoded are still judged with it.
EARLIER_BUNDLED = BUNDLED.with_name("bundled-1.model")
LARGEST_UNPACKED_BYTES = 2 << 30

# A scorer's kind → its module and class, imported only when a model needs it.
_SCORERS = {
    "compact": ("maskspeech.model.compact", "CompactScorer"),
    "frame-network": ("maskspeech.model.frame_network", "FrameNetworkScorer"),
    "fusion": ("maskspeech.model.fusion", "FusionScorer"),
    "experts": ("maskspeech.model.experts", "ExpertsScorer"),
    "linear": ("maskspeech.model.linear", "LinearScorer"),
}
_FILE_KEYS = ("format", "features", "scorer", "speakers", "task", "voices")
_VOICES_ENTRY = "voices.onnx"


@dataclass(frozen=True)
class Model:
    scorer: Scorer
    manifest: Mapping[str, Any] = field(default_factory=dict)  # how it was made; once saved, also its format
    # What it was fitted or selected on, so that it is never scored on the same.
    heard: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    speakers: tuple[str, ...] = ()
    name: str = "the model"
    task: Task = field(default_factory=Task)
    voices: Voices | None = None  # without it, a recording has one speaker unless the user gives the turns


def check_of_masks(model: Model, what: str) -> None:
    if not model.task.of_masks:
        raise UsageError(f"{what} is only for masks, and {model.name} tells {model.task.description}")


def check_model_path(path: Path) -> None:
    """Call this before training, since a slip must not replace a manifest, a recipe or a recording."""
    check_writable(path)
    if path.exists() and path.stat().st_size and not holds_model(path):
        raise UsageError(f"{path} exists and is not a model, so it is not replaced; give another name")


def holds_model(path: Path) -> bool:
    """This goes by the content, since a workbook is a zip file too."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def names_model(path: Path) -> bool:
    """Tell whether the user means a model, even one that is missing or damaged."""
    return str(path) == "bundled" or path.suffix.lower() == ".model" or holds_model(path)


def model_path(name: str | os.PathLike[str] | None) -> Path:
    """`None`, or the word `bundled` where no file has that name, means the bundled model."""
    if name is None or (os.fspath(name) == "bundled" and not Path(name).is_file()):
        return BUNDLED
    return Path(name)


def save_model(model: Model, path: Path) -> None:
    """The same model always gives the same bytes."""
    entries = {"heard.npy": _array_bytes(model.heard)}
    names = [*model.scorer.feature_names, *([voice.NAME] if model.voices else [])]
    if model.voices:
        entries[_VOICES_ENTRY] = model.voices.graph.serialised
    manifest = {
        "format": FORMAT,
        **{key: value for key, value in model.manifest.items() if key not in _FILE_KEYS},
        "features": {name: feature_set(name).version for name in names},
        "task": asdict(model.task),
        "voices": bool(model.voices),
        "scorer": _pack(model.scorer, "scorer", entries),
        "speakers": model.speakers,
    }
    entries["manifest.json"] = json.dumps(manifest, indent=1, allow_nan=False).encode()
    with whole_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in sorted(entries.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    file = model_path(path)
    name = BUNDLED_NAME if path is None or file is BUNDLED else os.fspath(path)
    if not file.is_file():
        raise ModelError(f"{name} is not a model file" if file.exists() else f"{name} does not exist")
    try:
        with zipfile.ZipFile(file) as archive:
            return _read(archive, name)
    except MaskSpeechError:
        raise
    except PermissionError as error:
        raise ModelError(f"{name} cannot be read: {error.strerror}") from error
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ModelError(f"{name} is damaged, or is not a maskspeech model ({first_line(error)})") from error


def with_predecessors(model: Model) -> list[Model]:
    """List the model, and if it is the bundled one, those that were bundled before it."""
    return [model, _earlier_bundled()] if model.name == BUNDLED_NAME else [model]


@cache
def bundled_task() -> Task:
    with zipfile.ZipFile(BUNDLED) as archive:
        return Task.from_dict(json.loads(archive.read("manifest.json"))["task"])


@cache
def _earlier_bundled() -> Model:
    return replace(load_model(EARLIER_BUNDLED), name="the earlier bundled model")


def _read(archive: zipfile.ZipFile, name: str) -> Model:
    if sum(entry.file_size for entry in archive.infolist()) > LARGEST_UNPACKED_BYTES:
        raise ModelError(
            f"{name} unpacks to more than {LARGEST_UNPACKED_BYTES >> 30} GB, the limit for a model"
        )
    manifest = json.loads(archive.read("manifest.json"))
    if manifest["format"] > FORMAT:
        raise ModelError(
            f"{name} has the newer model format {manifest['format']}, and this version reads up to {FORMAT}; "
            "upgrade maskspeech"
        )
    for features, version in manifest["features"].items():
        family, _, options = features.partition(":")
        if family == "phones" and options and feature_set(features).version != version:
            raise ModelError(f"{name} was trained with another acoustic model than the one now in {options}")
        if family not in FEATURE_NAMES or feature_set(features).version != version:
            raise ModelError(
                f"{name} needs version {version} of the features {features!r}, "
                "which this version does not compute; upgrade maskspeech"
            )
    scorer = _unpack(manifest.pop("scorer"), "scorer", archive, name)
    speakers = tuple(manifest.pop("speakers"))
    task = (
        Task.from_dict(manifest["task"])
        if manifest["format"] > 2
        else migrated_task(manifest, scorer, bundled_task())
    )
    voices = Voices(Graph(archive.read(_VOICES_ENTRY))) if manifest.get("voices") else None
    return Model(scorer, manifest, _read_array(archive, "heard.npy"), speakers, name, task, voices)


def _pack(scorer: Scorer, folder: str, entries: dict[str, bytes]) -> dict[str, Any]:
    parts = scorer.parts()
    entries |= {f"{folder}/{key}.npy": _array_bytes(array) for key, array in parts.arrays.items()}
    entries |= {f"{folder}/{key}.onnx": graph for key, graph in parts.graphs.items()}
    return {
        "kind": scorer.kind,
        "settings": parts.settings,
        "arrays": list(parts.arrays),
        "graphs": list(parts.graphs),
        "members": [_pack(member, f"{folder}/{i}", entries) for i, member in enumerate(parts.members)],
    }


def _unpack(stored: Mapping[str, Any], folder: str, archive: zipfile.ZipFile, name: str) -> Scorer:
    if stored["kind"] not in _SCORERS:
        raise ModelError(f"{name} holds a newer kind of model, {stored['kind']!r}; upgrade maskspeech")
    module, class_name = _SCORERS[stored["kind"]]
    parts = Parts(
        stored["settings"],
        {key: _read_array(archive, f"{folder}/{key}.npy") for key in stored["arrays"]},
        {key: archive.read(f"{folder}/{key}.onnx") for key in stored["graphs"]},
        tuple(_unpack(member, f"{folder}/{i}", archive, name) for i, member in enumerate(stored["members"])),
    )
    return getattr(import_module(module), class_name).from_parts(parts)


def _array_bytes(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _read_array(archive: zipfile.ZipFile, entry: str) -> NDArray[Any]:
    return np.load(io.BytesIO(archive.read(entry)), allow_pickle=False)
