"""Finding a pretrained network, on the Hugging Face Hub or in a folder, at one fixed revision."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from maskspeech.support.digests import file_digest
from maskspeech.support.errors import ModelError, first_line, require_extra

CONFIG, WEIGHTS, PREPROCESSING = "config.json", "model.safetensors", "preprocessor_config.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PINNED = re.compile(r"(.+)@([\w.-]+)")
_REVISION_DIGITS = 40
_NO_WEIGHTS = (
    "pickled weights are not read. If you trust them, load the network and its feature extractor with "
    "transformers, call `save_pretrained(FOLDER)` on both, and give that folder"
)


@dataclass(frozen=True)
class Backbone:
    source: str  # a Hub name, or a folder's absolute path
    revision: str  # the Hub's commit, or a digest of the folder's files
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.source}@{self.revision}"

    def settings(self, file: str = CONFIG) -> Mapping[str, Any]:
        try:
            return dict(json.loads((self.folder / file).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"{self.folder / file} cannot be read as JSON: {error}") from error

    def is_timm(self) -> bool:
        return "pretrained_cfg" in self.settings()

    def stated(self, keys: Sequence[str], fault: str, what: str) -> int:
        """Return the number under the first of `keys` that has one. Of a list, that is the last."""
        for value in filter(None, map(self.settings().get, keys)):
            if isinstance(number := value[-1] if isinstance(value, list) else value, int):
                return number
        raise ModelError(f"{self.source} {fault}: its {CONFIG} gives no {what}")


def find_backbone(name: str) -> Backbone:
    """`name` is a folder or a Hub name, and may end in @REVISION. Only JSON and safetensors are fetched."""
    pinned = None if Path(name).expanduser().is_dir() else _PINNED.fullmatch(name)
    source, revision = pinned.groups() if pinned else (name, None)
    folder = Path(source).expanduser()
    # A model's Hub name is not taken over by a folder that happens to be spelt the same.
    if _HUB_NAME.fullmatch(source) and (revision or not folder.is_dir()):
        return _from_hub(source, revision)
    if missing := [file for file in (CONFIG, WEIGHTS) if not (folder / file).is_file()]:
        cause = f"has no {' and no '.join(missing)}" if folder.is_dir() else "is not a folder"
        raise ModelError(
            f"the backbone {source} {cause}; a backbone is a Hub name, such as microsoft/resnet-50, "
            f"or a folder with {CONFIG} and {WEIGHTS}"
        )
    folder = folder.resolve()
    files = [path for file in (CONFIG, WEIGHTS, PREPROCESSING) if (path := folder / file).is_file()]
    digest = _digest(*((path, path.stat().st_mtime_ns, path.stat().st_size) for path in files))
    if revision not in (None, digest):
        raise ModelError(f"the backbone in {source} has changed: its revision is {digest}, not {revision}")
    return Backbone(str(folder), digest, folder)


def check_torchvision(needed: bool) -> None:
    """Call before transformers is imported, which fails for every model if torchvision is there but broken.

    That is so when PyPI's torchvision lies beside PyTorch's CPU build. Unless it is `needed`, it is hidden.
    """
    cause = _torchvision_fault()
    if cause and needed:
        raise ModelError(
            f"torchvision {metadata.version('torchvision')} does not work with this build of torch "
            f"{metadata.version('torch')} ({cause}). Install both from one index; without a GPU: pip install "
            "--force-reinstall torch torchvision --index-url https://download.pytorch.org/whl/cpu"
        )


@lru_cache(maxsize=1)
def _torchvision_fault() -> str | None:
    try:
        if find_spec("torchvision"):
            import_module("torchvision")
    except Exception as error:  # RuntimeError, OSError or ImportError, by how the builds differ
        sys.modules["torchvision"] = None  # type: ignore[assignment]  # Python's mark of a missing module
        return first_line(error)
    return None


@lru_cache(maxsize=8)
def _digest(*files: tuple[Path, int, int]) -> str:
    """Each file comes with its time and size, so that the cache notices when it changes."""
    digest = hashlib.sha256()
    for path, *_ in files:
        try:
            digest.update(bytes.fromhex(file_digest(path)))
        except OSError as error:
            raise ModelError(f"{path} cannot be read: {error.strerror}") from error
    return digest.hexdigest()[:_REVISION_DIGITS]


@lru_cache(maxsize=8)
def _from_hub(source: str, revision: str | None) -> Backbone:
    require_extra("train", "huggingface_hub")
    from huggingface_hub import constants, errors, hf_hub_download

    try:
        folder = Path(hf_hub_download(source, wanted := CONFIG, revision=revision)).parent
        backbone = Backbone(source, folder.name, folder)
        if not backbone.is_timm():  # first, since it is small and a network for text has none
            hf_hub_download(source, wanted := PREPROCESSING, revision=backbone.revision)
        hf_hub_download(source, wanted := WEIGHTS, revision=backbone.revision)
    except errors.RemoteEntryNotFoundError as error:
        advice = _NO_WEIGHTS if wanted == WEIGHTS else "it is not a network for speech or images"
        raise ModelError(f"the backbone {source} has no {wanted} on the Hub; {advice}") from error
    except Exception as error:  # the client's errors, and those of its HTTP library, share no narrower base
        unreachable = isinstance(error, errors.LocalEntryNotFoundError)
        cause = "the Hub cannot be reached" if unreachable else first_line(error)
        command = f'hf download {source} --include "*.json" --include {WEIGHTS}'
        raise ModelError(
            f"the backbone {source} is not on this machine, and cannot be fetched "
            f"({cause}). On a machine that can, run `{command}"
            f"{f' --revision {revision}' if revision else ''} --cache-dir hub`, "
            f"and copy hub/models--{source.replace('/', '--')} into {constants.HF_HUB_CACHE}"
        ) from error
    return backbone
