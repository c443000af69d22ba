"""What a packet carries: the sums that tell the bandwidth, and then evidence or descriptors."""

import hashlib
import json
import struct
from pathlib import Path

import numpy as np

from maskspeech.audio import Samples
from maskspeech.detection.bandwidth import BANDWIDTH_SUMS
from maskspeech.model.file import Model
from maskspeech.model.scorer import Scorer

BANDWIDTH_BYTES = 4 * BANDWIDTH_SUMS
SENDER = struct.Struct("<8s24s")  # the model's hash, and its name for messages


def pack_bandwidth(sums: Samples) -> bytes:
    return sums.astype("<f4").tobytes()


def unpack_bandwidth(payload: bytes) -> Samples:
    return np.frombuffer(payload, "<f4", BANDWIDTH_SUMS)


def sender_of(model: Model) -> tuple[bytes, bytes]:
    """The hash covers what the model computes, so neither its file's name nor its manifest matters."""
    return _digest(model.scorer)[:8], Path(model.name).name.encode(errors="replace")


def _digest(scorer: Scorer) -> bytes:
    parts = scorer.parts()
    digest = hashlib.sha256(json.dumps([scorer.kind, parts.settings], sort_keys=True).encode())
    for name in sorted(parts.arrays):
        digest.update(np.ascontiguousarray(parts.arrays[name]).tobytes())
    for content in (*(parts.graphs[name] for name in sorted(parts.graphs)), *map(_digest, parts.members)):
        digest.update(content)
    return digest.digest()
