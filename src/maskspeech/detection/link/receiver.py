"""Packets → evidence. A packet that is lost, repeated, late or damaged costs only its own second."""

import zlib
from functools import partial

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, Recording, Samples
from maskspeech.audio.reader import check_duration
from maskspeech.detection.bandwidth import BANDWIDTH_SUMS
from maskspeech.detection.evidence import LONGEST_STREAM_SECONDS, GrowingRows, RecordingEvidence
from maskspeech.detection.link import descriptors
from maskspeech.detection.link.packets import LARGEST_PAYLOAD, MAGIC, Kind, Packet, Parser
from maskspeech.detection.link.payloads import SENDER, sender_of, unpack_evidence
from maskspeech.model.file import Model, with_predecessors
from maskspeech.support.errors import AudioError

_READ_BYTES = 4 * LARGEST_PAYLOAD


class Receiver:
    """`model` becomes an earlier bundled model, if that is the one that encoded the first packet."""

    def __init__(self, model: Model, name: str, most_seconds: float = LONGEST_STREAM_SECONDS) -> None:
        self.model, self._name, self._most_seconds = model, name, most_seconds
        self._parser, self._rows = Parser(name), GrowingRows()
        self._checksums: dict[int, int] = {}  # by second
        self._digest = sender_of(model)[0]
        self._latest: Packet | None = None
        self._repeated = self._reordered = 0

    def feed(self, piece: bytes, *, final: bool = False) -> list[int]:
        """Returns the seconds that `piece` has added."""
        return [packet.second for packet in self._parser.feed(piece, final=final) if self._take(packet)]

    def evidence(self) -> RecordingEvidence:
        if self._latest is None:
            raise AudioError(f"{self._name} holds no usable packet")
        rows, latest = self._rows.rows, self._latest
        counts = {
            "lost": len(rows) - len(self._checksums),
            "damaged": self._parser.damaged,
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
        duration = latest.second + latest.samples / CHUNK_SAMPLES
        return RecordingEvidence(rows, duration, latest.rate, bool(self.model.voices), tuple(warnings))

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
            self._parser.damaged += 1
            return False
        self._rows.put(packet.second, row[None])
        self._checksums[packet.second] = checksum
        if self._latest and packet.second < self._latest.second:
            self._reordered += 1
        else:
            self._latest = packet
        return True

    def _row(self, packet: Packet) -> Samples | None:
        bandwidth, content = packet.payload[: 4 * BANDWIDTH_SUMS], packet.payload[4 * BANDWIDTH_SUMS :]
        if packet.kind == Kind.EVIDENCE:
            evidence = self._unpacked(content)
        else:
            evidence = self._scored(content, packet.samples / CHUNK_SAMPLES)
        return None if evidence is None else np.hstack([np.frombuffer(bandwidth, "<f4"), evidence])

    def _unpacked(self, content: bytes) -> Samples | None:
        if len(content) < SENDER.size:
            return None
        digest, name = SENDER.unpack_from(content)
        if digest != self._digest and self._latest is None:
            for earlier in with_predecessors(self.model):
                if digest == sender_of(earlier)[0]:
                    self.model, self._digest = earlier, digest
        if digest != self._digest:
            sender = name.rstrip(b"\0").decode(errors="replace")
            raise AudioError(
                f"{self._name} holds the evidence of {sender} ({digest.hex()}), which {self.model.name} "
                f"({self._digest.hex()}) cannot judge; use the same model on both sides"
            )
        return unpack_evidence(self.model, content[SENDER.size :])

    def _scored(self, content: bytes, seconds: float) -> Samples | None:
        scorer = self.model.scorer
        if scorer.feature_names != (descriptors.FEATURES,):
            raise AudioError(
                f"{self._name} holds descriptors, which {self.model.name} cannot judge; "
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


def holds_packets(recording: Recording) -> bool:
    """Any whole packet near the start shows it, so neither the name nor a damaged first packet matters."""
    if not recording.is_file:
        return False
    with recording.opened() as file:
        start = file.read(_READ_BYTES)
    return start.startswith(MAGIC) or bool(Parser(recording.name).feed(start, final=True))


def receive_file(model: Model, recording: Recording) -> tuple[Model, RecordingEvidence]:
    """Gives the model that can judge the packets, and their evidence."""
    receiver = Receiver(model, recording.name, min(recording.most_seconds, LONGEST_STREAM_SECONDS))
    with recording.opened() as file:
        for piece in iter(partial(file.read, _READ_BYTES), b""):
            receiver.feed(piece)
    receiver.feed(b"", final=True)
    return receiver.model, receiver.evidence()
