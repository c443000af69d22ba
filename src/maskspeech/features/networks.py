"""Running a backbone's network with transformers, without running any code that comes with it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, Samples
from maskspeech.features.backbones import Backbone, check_torchvision
from maskspeech.support.errors import ModelError, first_line

# This is a function from (n, 16000) to (n, width), with the number of chunks that it should get at once.
Loaded = tuple[Callable[[Samples], Samples], int]

# Through these keys, and the private ones, a configuration could name code or a pickle to load.
_UNSAFE_KEYS = (
    "auto_map",
    "attn_implementation",
    "experts_implementation",
    "model_args",
    "quantization_config",
)


@dataclass(frozen=True)
class Embedder(ABC):
    """A network that describes each chunk by one vector. It is loaded on first use, once in each process."""

    takes: ClassVar[str]
    backbone: Backbone
    width: int

    @abstractmethod
    def load(self) -> Loaded: ...

    def __call__(self, chunks: Samples) -> Samples:
        """(n, 16000) → (n, 1, width)."""
        embed, batch = _loaded(self)
        values = np.empty((len(chunks), 1, self.width), np.float32)
        for start in range(0, len(chunks), batch):
            values[start : start + batch, 0] = embed(chunks[start : start + batch])
        return values


@lru_cache(maxsize=8)
def _loaded(embedder: Embedder) -> Loaded:
    """Load the network and try it out. Any failure is reported as a fault of the backbone."""
    check_torchvision(needed=embedder.backbone.is_timm())
    try:
        with quiet():
            embed, batch = embedder.load()
            if (width := embed(np.zeros((1, CHUNK_SAMPLES), np.float32)).shape[1:]) != (embedder.width,):
                raise ValueError(f"it gives {width[-1]} values, not the {embedder.width} that it states")
    except Exception as error:  # transformers and safetensors share no narrower base
        source, cause = embedder.backbone.source, first_line(error)
        raise ModelError(f"the backbone {source} cannot be used on {embedder.takes} ({cause})") from error
    return embed, batch


@contextmanager
def quiet() -> Iterator[None]:
    """Keep transformers from printing a progress bar, and from reporting the classifier that is left out."""
    from transformers.utils import logging

    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def load_network(backbone: Backbone, unused: Sequence[str], changes: Mapping[str, Any]) -> Any:
    """The weights of the `unused` parts may be missing. `changes` replace values of its configuration."""
    from transformers import CONFIG_MAPPING, AutoModel

    settings = {
        key: value for key, value in backbone.settings().items() if key[:1] != "_" and key not in _UNSAFE_KEYS
    }
    kind = "timm_wrapper" if backbone.is_timm() else str(settings.get("model_type"))
    if kind not in CONFIG_MAPPING:
        raise ValueError(f"transformers does not know the type {kind!r}")
    network, report = AutoModel.from_pretrained(
        backbone.folder,
        config=CONFIG_MAPPING[kind].from_dict({**settings, **changes}),
        dtype="float32",
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if missing := sorted(key for key in report["missing_keys"] if not any(part in key for part in unused)):
        raise ValueError(f"its weights lack {missing[0]}")
    return network.eval()
