"""What the ledger keeps of a recording beside its result, so that it can be judged again without decoding."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from maskspeech.archive.listing import Entry
from maskspeech.archive.stored.database import Database, Row
from maskspeech.audio import Samples
from maskspeech.detection.case import Case
from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.options import Options
from maskspeech.detection.reference import Reference
from maskspeech.detection.speakers.spans import SpeakerSpans
from maskspeech.model.file import Model, with_predecessors

_FLOAT = np.dtype("<f4")


@dataclass(frozen=True)
class Kept:
    """A case without its model, as the ledger's rows hold it. In this form it also travels from a worker."""

    setup: dict[str, Any]
    evidence: Row  # All settings that read a recording alike share it.
    reference: Row  # It is empty if there is none.

    @classmethod
    def of(cls, model: Model, case: Case, fingerprint: bytes | None) -> Self:
        evidence, used = case.evidence, case.model
        setup = {
            # The run's model has 0, and those that were bundled before it have more.
            "age": 0 if used is model else [each.name for each in with_predecessors(model)].index(used.name),
            "spans": spans_json(case.spans),
            "named": case.options.reference_spans,
            "warnings": case.warnings,
            "people": case.people,
        }
        facts = {name: getattr(evidence, name) for name in ("duration", "rate", "has_voices", "warnings")}
        channels = case.channels and spans_json(case.channels)
        facts |= {"seconds": len(evidence.rows), "channels": channels}
        row = {"json": facts, "rows": packed(evidence.rows), "fingerprint": fingerprint}
        return cls(setup, row, _reference_row(case.reference) if case.reference else {})

    def case(self, model: Model, options: Options) -> Case:
        """The options give the threshold, the prior and the microphone."""
        setup = self.setup
        return Case(
            with_predecessors(model)[setup["age"]] if setup["age"] else model,
            evidence_of(self.evidence),
            spans_of(setup["spans"]),
            replace(options, reference=None, reference_spans=tuple(map(tuple, setup["named"]))),
            _reference_of(self.reference) if self.reference else None,
            tuple(setup["warnings"]),
            tuple(setup["people"]),
        )

    def save(self, database: Database, settings: str, entry: Entry, reading: str) -> None:
        """`reading` is a key that changes when the model, the track or the channel does."""
        key = {"reading": reading, "path": entry.place, "stamp": entry.stamp}
        database.put("evidence", **key, **self.evidence)
        if digest := self.reference.get("digest"):
            database.put("reference_speech", **self.reference)
        database.put(
            "setups", **key, settings=settings, options=entry.row_key, reference=digest, json=self.setup
        )

    @classmethod
    def load(cls, database: Database, settings: str, place: str) -> Self | None:
        """Gives None if there is no evidence, as in a ledger of format 1."""
        if not (setup := database.get("setups", settings=settings, path=place)):
            return None
        evidence = database.get("evidence", reading=setup["reading"], path=place, stamp=setup["stamp"])
        reference = database.get("reference_speech", digest=setup["reference"])
        return cls(setup["json"], evidence, reference) if evidence else None


def kept_fingerprint(database: Database, settings: str, entry: Entry) -> bytes | None:
    """Gives None unless all is kept for the file as it is now, and for its row of the table."""
    query = (
        "SELECT fingerprint FROM setups JOIN evidence USING (reading, path, stamp) "
        "WHERE settings = :settings AND path = :path AND stamp = :stamp AND options = :options"
    )
    found = database.values(
        query, settings=settings, path=entry.place, stamp=entry.stamp, options=entry.row_key
    )
    return next(iter(found), None)


def evidence_of(row: Row) -> RecordingEvidence:
    facts, rows = row["json"], unpacked(row["rows"], row["json"]["seconds"])
    return RecordingEvidence(
        rows, facts["duration"], facts["rate"], facts["has_voices"], tuple(facts["warnings"])
    )


def channels_of(evidence: Row) -> SpeakerSpans | None:
    return evidence["json"]["channels"] and spans_of(evidence["json"]["channels"])


def _reference_row(reference: Reference) -> Row:
    facts = {"seconds": len(reference.rows), "voice": reference.voice_sums.tolist()}
    facts |= {"bandwidth_hz": reference.bandwidth_hz, "notes": reference.notes}
    rows = packed(reference.rows)
    digest = hashlib.sha256(json.dumps(facts).encode() + rows).hexdigest()[:32]
    return {"digest": digest, "json": facts, "rows": rows}


def _reference_of(row: Row) -> Reference:
    facts, rows = row["json"], unpacked(row["rows"], row["json"]["seconds"])
    return Reference(rows, np.array(facts["voice"], np.float32), facts["bandwidth_hz"], tuple(facts["notes"]))


def spans_json(spans: SpeakerSpans) -> dict[str, Any]:
    shared = np.flatnonzero(spans.shared).tolist()
    return {"names": spans.names, "speaker": spans.speaker.tolist(), "shared": shared}


def spans_of(stored: dict[str, Any]) -> SpeakerSpans:
    shared = np.zeros(len(stored["speaker"]), np.bool_)
    shared[stored["shared"]] = True
    return SpeakerSpans(tuple(stored["names"]), np.array(stored["speaker"], np.int64), shared)


def packed(rows: Any) -> bytes:
    return np.asarray(rows, _FLOAT).tobytes()


def unpacked(content: bytes, rows: int) -> Samples:
    return np.frombuffer(content, _FLOAT).astype(np.float32).reshape(rows, -1)
