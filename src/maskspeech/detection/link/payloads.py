"""A second's evidence as a packet carries it, and the mark of the model that it is from."""

import hashlib
import json
import struct
from pathlib import Path

import numpy as np

from maskspeech.audio import Samples
from maskspeech.model.file import Model
from maskspeech.model.scorer import Scorer
from maskspeech.model.voices import EMBEDDING, EMBEDDING_SIZE, FLOORS_DB, VOICE_SUMS

SENDER = struct.Struct("<8s24s")  # the model's hash, and its name for messages
_EMBEDDING_STEPS = 127


def pack_evidence(model: Model, row: Samples) -> bytes:
    """Packs a row without its bandwidth sums: half floats, then the voice's embedding in a byte a value."""
    embedding = np.zeros(len(row), np.bool_)
    embedding[EMBEDDING] = bool(model.voices)
    steps = np.round(row[embedding] * _EMBEDDING_STEPS)
    return row[~embedding].astype("<f2").tobytes() + steps.astype(np.int8).tobytes()


def unpack_evidence(model: Model, content: bytes) -> Samples | None:
    """Gives None if the content has the wrong size."""
    steps = EMBEDDING_SIZE if model.voices else 0
    halves = model.scorer.evidence_width + (VOICE_SUMS - steps if model.voices else 0)
    floors = 2 * FLOORS_DB.start, 2 * FLOORS_DB.stop
    if steps and len(content) + floors[1] - floors[0] == 2 * halves + steps:  # Format 1 has no noise floor.
        content = content[: floors[0]] + bytes(floors[1] - floors[0]) + content[floors[0] :]
    if len(content) != 2 * halves + steps:
        return None
    embedding = np.frombuffer(content[2 * halves :], np.int8) / _EMBEDDING_STEPS
    others = np.frombuffer(content, "<f2", halves).astype(np.float32)
    return np.concatenate([others[: EMBEDDING.start], embedding, others[EMBEDDING.start :]], dtype=np.float32)


def sender_of(model: Model) -> tuple[bytes, bytes]:
    """The hash covers what the model computes, so neither its file's name nor its manifest matters."""
    digest = _digest(model.scorer)
    if model.voices:
        digest = hashlib.sha256(digest + model.voices.graph.serialised).digest()
    return digest[:8], Path(model.name).name.encode(errors="replace")


def _digest(scorer: Scorer) -> bytes:
    parts = scorer.parts()
    digest = hashlib.sha256(json.dumps([scorer.kind, parts.settings], sort_keys=True).encode())
    for name in sorted(parts.arrays):
        digest.update(np.ascontiguousarray(parts.arrays[name]).tobytes())
    for content in (*(parts.graphs[name] for name in sorted(parts.graphs)), *map(_digest, parts.members)):
        digest.update(content)
    return digest.digest()
