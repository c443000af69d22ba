"""Packets → what was heard. A packet that is lost, repeated, late or damaged costs only its own second."""

import zlib
from functools import cached_property, partial

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, Recording, Samples
from maskspeech.audio.reader import check_duration
from maskspeech.detection.evidence import Heard
from maskspeech.detection.link import descriptors
from maskspeech.detection.link.packets import LARGEST_PAYLOAD, MAGIC, Kind, Packet, Parser
from maskspeech.detection.link.payloads import BANDWIDTH_BYTES, SENDER, sender_of, unpack_bandwidth
from maskspeech.detection.stream import LONGEST_SECONDS, Ledger
from maskspeech.errors import AudioError
from maskspeech.model.file import Model

_READ_BYTES = 4 * LARGEST_PAYLOAD


class Receiver:
    def __init__(self, model: Model, name: str, most_seconds: float = LONGEST_SECONDS) -> None:
        self._model, self._name, self._most_seconds = model, name, most_seconds
        self._parser, self._ledger = Parser(name), Ledger()
        self._checksums: dict[int, int] = {}  # by second
        self._latest: Packet | None = None
        self._repeated = self._reordered = self._unusable = 0

    def feed(self, piece: bytes, *, final: bool = False) -> list[int]:
        """The seconds that `piece` has added."""
        return [packet.second for packet in self._parser.feed(piece, final=final) if self._take(packet)]

    def heard(self) -> Heard:
        if self._latest is None:
            raise AudioError(f"{self._name} holds no usable packet")
        rows, latest = self._ledger.rows, self._latest
        counts = {
            "lost": len(rows) - len(self._checksums),
            "damaged": self._parser.damaged + self._unusable,
            "repeated": self._repeated,
            "reordered": self._reordered,
        }
        warnings = []
        if any(counts.values()):
            listed = ", ".join(f"{count} {fate}" for fate, count in counts.items())
            warnings.append(
                f"packets: {listed}; a second that did not arrive whole is lost, and counts as a pause"
            )
        if not latest.last:
            warnings.append("the last packet did not arrive, so the recording may be longer")
        return Heard(rows, latest.second + latest.samples / CHUNK_SAMPLES, latest.rate, tuple(warnings))

    def _take(self, packet: Packet) -> bool:
        checksum = zlib.crc32(packet.payload)
        if packet.second in self._checksums:
            if self._checksums[packet.second] != checksum:
                raise AudioError(f"{self._name} mixes packets of two recordings, at second {packet.second}")
            self._repeated += 1
            return False
        check_duration(self._name, packet.second + packet.samples / CHUNK_SAMPLES, self._most_seconds)
        row = self._row(packet)
        if row is None or not np.isfinite(row).all():
            self._unusable += 1
            return False
        self._ledger.put(packet.second, row[None])
        self._checksums[packet.second] = checksum
        if self._latest and packet.second < self._latest.second:
            self._reordered += 1
        else:
            self._latest = packet
        return True

    def _row(self, packet: Packet) -> Samples | None:
        content = packet.payload[BANDWIDTH_BYTES:]
        if packet.kind == Kind.EVIDENCE:
            evidence = self._evidence(content)
        else:
            evidence = self._scored(content, packet.samples / CHUNK_SAMPLES)
        return None if evidence is None else np.hstack([unpack_bandwidth(packet.payload), evidence])

    def _evidence(self, content: bytes) -> Samples | None:
        if len(content) < SENDER.size:
            return None
        digest, name = SENDER.unpack_from(content)
        if digest != self._digest:
            sender = name.rstrip(b"\0").decode(errors="replace")
            raise AudioError(
                f"{self._name} holds the evidence of {sender} ({digest.hex()}), which {self._model.name} "
                f"({self._digest.hex()}) cannot judge; use the same model on both sides"
            )
        if len(content) != SENDER.size + 2 * self._model.scorer.evidence_width:
            return None
        return np.frombuffer(content, "<f2", offset=SENDER.size).astype(np.float32)

    def _scored(self, content: bytes, seconds: float) -> Samples | None:
        scorer = self._model.scorer
        if scorer.feature_names != (descriptors.FEATURES,):
            raise AudioError(
                f"{self._name} holds descriptors, which {self._model.name} cannot judge; "
                "use a model that reads compare130 alone, such as lla, generic or clusters"
            )
        if len(content) != descriptors.SIZE:
            return None
        with np.errstate(all="ignore"):
            values = descriptors.unpack(content)[None]
        if not np.isfinite(values).all():
            return None
        evidence = scorer.evidence({descriptors.FEATURES: values}, np.array([seconds], np.float32))
        return evidence[0].astype(np.float32)

    @cached_property
    def _digest(self) -> bytes:
        return sender_of(self._model)[0]


def holds_packets(recording: Recording) -> bool:
    """Told by a whole packet near the start, so that neither the name nor a damaged first packet matters."""
    if not recording.is_file:
        return False
    with recording.opened() as file:
        start = file.read(_READ_BYTES)
    return start.startswith(MAGIC) or bool(Parser(recording.name).feed(start, final=True))


def receive_file(model: Model, recording: Recording) -> Heard:
    receiver = Receiver(model, recording.name, min(recording.most_seconds, LONGEST_SECONDS))
    with recording.opened() as file:
        for piece in iter(partial(file.read, _READ_BYTES), b""):
            receiver.feed(piece)
    receiver.feed(b"", final=True)
    return receiver.heard()
