"""Any file or array as mono float32 blocks, at 16 kHz or a given rate."""

from maskspeech.audio.chunks import CHUNK_SAMPLES, Chunks, chunk_batches, to_chunks
from maskspeech.audio.files import find_audio
from maskspeech.audio.reader import Recording, Source, read
from maskspeech.audio.samples import RATE, Samples, resample

__all__ = [
    "CHUNK_SAMPLES",
    "RATE",
    "Chunks",
    "Recording",
    "Samples",
    "Source",
    "chunk_batches",
    "find_audio",
    "read",
    "resample",
    "to_chunks",
]
