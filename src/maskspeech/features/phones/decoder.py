"""Unconstrained phone decoding: a loop of context-independent phones, any of which may follow any other.

The default acoustic model is pocketsphinx's US English.
"""

import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from maskspeech.audio import RATE, Samples
from maskspeech.features.phones.acoustic import model_phones
from maskspeech.features.phones.inventory import SILENCE
from maskspeech.features.phones.segments import CHUNK_FRAMES, HOP, Labels
from maskspeech.support.errors import AudioError, ModelError, require_extra

# Nearly all the time goes into the Gaussians, so narrower beams gain nothing until they lose the path.
_SEARCH = {
    "topn": 2,  # Gaussians that count in each mixture
    "pip": 0.5,  # the price of a new phone; this gives as many phones a second as phoneticians mark
    "pl_window": 0,
}
_PEAK = 32_000
_MARGIN = 125  # samples on each side, which put the middle of a 410-sample window on that of its 10 ms
_LONGEST_PIECE_FRAMES = 3000  # the search remembers every frame
_SHORTEST_FRAMES = 5  # less cannot pass through a phone's states
_PRIMER = (np.arange(1000) ** 2 % 2001 - 1000).astype("<i2")


def decode_chunks(chunks: Samples, acoustic_model: Path | None = None) -> Labels:
    """(n, 16000) → (n, 100), each from its chunk alone. Frame k starts where a descriptor's frame k does."""
    rows = [decode_frames(chunk, acoustic_model) for chunk in chunks]
    return np.array(rows, np.intp).reshape(-1, CHUNK_FRAMES)


def decode_frames(samples: Samples, acoustic_model: Path | None = None) -> Labels:
    """Give an index into PHONES for each 10 ms. Neither the gain nor what was decoded before matters."""
    return np.concatenate(list(decode_stream([samples], acoustic_model)))


def decode_stream(blocks: Iterable[Samples], acoustic_model: Path | None = None) -> Iterator[Labels]:
    """Decode a long recording in pieces. Each ends where a phone does, so the joins add no boundaries."""
    loop, held = _loop(acoustic_model, threading.get_ident()), np.zeros(0, np.float32)
    for block in blocks:
        if not np.isfinite(block).all():
            raise AudioError("phones cannot be decoded from samples that are NaN or infinite")
        held = np.concatenate([held, block])
        while len(held) > _LONGEST_PIECE_FRAMES * HOP:
            # The last tenth lacks what follows it, and is decoded again with the next piece.
            labels = loop.labels(held[: _LONGEST_PIECE_FRAMES * HOP])[: _LONGEST_PIECE_FRAMES * 9 // 10]
            ends = 1 + np.flatnonzero(np.diff(labels))
            end = ends[-1] if len(ends) and ends[-1] > len(labels) // 2 else len(labels)
            yield labels[:end]
            held = held[end * HOP :]
    yield loop.labels(held)


class _PhoneLoop:
    def __init__(self, folder: Path | None) -> None:
        require_extra("analysis", "pocketsphinx")
        import pocketsphinx

        # Not get_model_path(), which the environment can point at another model.
        folder = folder or Path(pocketsphinx.__file__).parent / "model" / "en-us" / "en-us"
        self._phones = model_phones(folder)
        try:
            self._decoder = pocketsphinx.Decoder(
                hmm=str(folder), lm=None, dict=None, loglevel="FATAL", **_SEARCH
            )
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"pocketsphinx cannot load the acoustic model in {folder}") from error
        config = self._decoder.config
        if (config["samprate"], config["frate"]) != (RATE, CHUNK_FRAMES):
            raise ModelError(f"the acoustic model in {folder} is not for 16-kHz audio in 10-ms frames")
        # Set here because the model's own parameters override the constructor's.
        config["remove_noise"], config["dither"], config["cmn"] = False, False, "batch"
        self._decoder.add_allphone_file("phones")
        self._decoder.activate_search("phones")

    def labels(self, samples: Samples) -> Labels:
        labels = np.full(-(-len(samples) // HOP), SILENCE, np.intp)
        if len(labels) < _SHORTEST_FRAMES or samples.min() == samples.max():
            return labels
        centred = np.pad(samples - samples.mean(dtype=np.float64), _MARGIN, "reflect").astype(np.float64)
        # Ties between Gaussians go to those of the frame before, so that frame is always the same one.
        self._hear(_PRIMER.tobytes())
        self._hear(np.round(centred * (_PEAK / np.abs(centred).max())).astype("<i2").tobytes())
        for segment in self._decoder.seg() or ():
            labels[segment.start_frame :] = self._phones[segment.word]
        return labels

    def _hear(self, pcm: bytes) -> None:
        self._decoder.reinit_feat()
        self._decoder.start_utt()
        self._decoder.process_raw(pcm, full_utt=True)
        self._decoder.end_utt()


@lru_cache(maxsize=8)
def _loop(folder: Path | None, thread: int) -> _PhoneLoop:
    """Each thread gets its own, since a decoder holds an utterance's state."""
    return _PhoneLoop(folder)
