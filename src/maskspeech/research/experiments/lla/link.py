"""Table 4: what a second of speech takes to transmit, in values and in measured bytes."""

import io
from collections.abc import Sequence
from itertools import islice

import numpy as np

from maskspeech.audio import RATE, Recording, Samples, chunk_batches, to_chunks
from maskspeech.audio.writer import encode
from maskspeech.detection.link import descriptors
from maskspeech.detection.link.packets import OVERHEAD
from maskspeech.detection.link.sender import descriptor_payloads, packets_of
from maskspeech.features.sets import feature_set
from maskspeech.model.file import load_model
from maskspeech.research.corpus.items import Item
from maskspeech.research.experiments.lla import published
from maskspeech.research.experiments.results import Cell, Sheet

_SECONDS = 60
_OPUS_BIT_RATE = 24_000


def table_4(items: Sequence[Item]) -> Sheet:
    batches = (batch for item in items for batch in chunk_batches(Recording(item.path).blocks(), 1))
    speech = np.concatenate([batch.samples[0] for batch in islice(batches, _SECONDS)])
    seconds = len(speech) / RATE
    statics = round(descriptors.STATICS / feature_set(descriptors.FEATURES).hop_seconds)
    described = sum(OVERHEAD + len(payload) for payload in descriptor_payloads(to_chunks(speech)))
    bundled = load_model()
    evidence = sum(len(packet.to_bytes()) for packet in packets_of(bundled, Recording((speech, RATE))))
    rows: list[list[Cell]] = [[name, None, None, count] for name, count in published.PRETRAINED.items()]
    rows += [
        ["Raw speech, 16 bits", RATE, _bytes(speech, "wav", "pcm_s16le") / seconds, published.RAW_SPEECH],
        ["Opus at 24 kbit/s", None, _bytes(speech, "ogg", "libopus", _OPUS_BIT_RATE) / seconds, None],
        ["The bundled model's evidence", bundled.scorer.evidence_width, evidence / seconds, None],
        ["LLA, ComParE", statics, described / seconds, published.DESCRIPTORS],
    ]
    return Sheet(
        "table-4",
        "Table 4. A second of speech to transmit",
        ["Approach", "Values", "Bytes", "Published: values"],
        rows,
        f"{descriptors.STATICS} static descriptors a frame, from which the receiver derives the deltas. "
        f"Bytes are measured on {seconds:.0f} s of this corpus, headers included.",
        digits={"Bytes": 0},
    )


def _bytes(speech: Samples, container: str, codec: str, bit_rate: int | None = None) -> int:
    file = io.BytesIO()
    encode(file, speech, RATE, container, codec, bit_rate)
    return len(file.getvalue())
