"""A recording → packets."""

from collections.abc import Iterator
from dataclasses import replace

from maskspeech.audio import CHUNK_SAMPLES, Chunks, Recording, Samples, chunk_batches
from maskspeech.detection.bandwidth import BANDWIDTH_SUMS, bandwidth_sums
from maskspeech.detection.evidence import EvidenceExtractor
from maskspeech.detection.link import descriptors
from maskspeech.detection.link.packets import Kind, Packet
from maskspeech.detection.link.payloads import SENDER, pack_evidence, sender_of
from maskspeech.features.sets import feature_set
from maskspeech.model.file import Model
from maskspeech.support import progress


def packets_of(model: Model, recording: Recording) -> Iterator[Packet]:
    """The packets hold descriptors if those are all that the model reads, and otherwise its evidence."""
    kind = Kind.DESCRIPTORS if model.scorer.feature_names == (descriptors.FEATURES,) else Kind.EVIDENCE
    extractor, sender = EvidenceExtractor(model, recording.path), SENDER.pack(*sender_of(model))

    def evidence_payloads(chunks: Chunks) -> list[bytes]:
        rows = extractor.rows(chunks)
        return [_payload(row, sender + pack_evidence(model, row[BANDWIDTH_SUMS:])) for row in rows]

    payloads = descriptor_payloads if kind == Kind.DESCRIPTORS else evidence_payloads
    rate, stated_seconds = recording.header()
    held: Packet | None = None  # until it is known whether another follows
    with progress.task(recording.name, stated_seconds) as advance:
        for chunks in chunk_batches(recording.blocks()):
            for payload, seconds in zip(payloads(chunks), chunks.seconds, strict=True):
                if held:
                    yield held
                samples = max(1, round(float(seconds) * CHUNK_SAMPLES))
                held = Packet(kind, False, held.second + 1 if held else 0, samples, rate, payload)
            advance(len(chunks.seconds))
    if held:
        yield replace(held, last=True)


def descriptor_payloads(chunks: Chunks) -> list[bytes]:
    bands, values = (feature_set(name).compute(chunks.samples) for name in ("bands", descriptors.FEATURES))
    sums = bandwidth_sums(bands) * chunks.seconds[:, None]
    return [_payload(row, descriptors.pack(frames)) for row, frames in zip(sums, values, strict=True)]


def _payload(row: Samples, content: bytes) -> bytes:
    """Either kind starts with the sums that tell the bandwidth."""
    return row[:BANDWIDTH_SUMS].astype("<f4").tobytes() + content
