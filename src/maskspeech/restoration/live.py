"""Restoring speech as it is spoken."""

import logging
import os
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.audio.microphone import passing_through
from maskspeech.audio.samples import check_rate, from_float
from maskspeech.detection.options import Options, StreamKeywords, spelt_out
from maskspeech.detection.stream import Stream, checked_block
from maskspeech.model.file import load_model
from maskspeech.restoration.filtering import LiveFilter
from maskspeech.restoration.loss import given_loss, inverse, typical_loss
from maskspeech.restoration.restorer import restoring_options
from maskspeech.support.errors import AudioError, UsageError
from maskspeech.timelines.result import Update

_STEPS_A_SECOND = 10  # how often the detector is given the sound

_log = logging.getLogger(__name__)


class RestorationStream:
    """Restores speech as it arrives, `delay` samples late (under 20 ms), whatever the sizes of the blocks.
    `mask` is a mask's name or the file of a curve, by default a typical mask. With `whole`, the gain is
    always on. Otherwise it follows the live verdict, with the options of `Detector.stream`, and `lifting`
    says whether it is on.

    >>> stream = RestorationStream(48_000, mask="ffp2", whole=True)
    >>> len(stream.push(np.zeros(480))), stream.delay, len(stream.close())
    (480, 912, 912)
    """

    @spelt_out
    def __init__(
        self,
        rate: int,
        *,
        mask: str | os.PathLike[str] | None = None,
        whole: bool = False,
        model: str | os.PathLike[str] | None = None,
        **options: Unpack[StreamKeywords],
    ) -> None:
        check_rate("the stream", rate)
        self._rate, self._whole = int(rate), whole
        self._threshold = options.get("threshold", Options.threshold)
        loss = given_loss(mask) or typical_loss()
        for warning in loss.warnings:
            _log.warning("%s", warning)
        self._gain = inverse(loss)
        self._verdicts = None
        if options.get("reference_span") or not whole:
            loaded = load_model(model)
            self._verdicts = Stream(loaded, rate, restoring_options(loaded, mask is not None, **options))
        self.lifting = self._verdicts is None
        self._filters = [LiveFilter(self._rate, self._gain, self.lifting)]  # one for each channel
        self.delay = self._filters[0].delay
        self._empty: NDArray[Any] | None = None  # a block of no samples, in the form of the first
        self._unheard: list[NDArray[Any]] = []  # what the detector has not been given yet
        self._unheard_samples = 0
        self._closed = False

    def push(self, samples: ArrayLike) -> NDArray[Any]:
        """Take a block, (n,) or (n, channels), and return one of the same shape and type.

        Unless `whole` is set, a call now and then takes as long as judging all the speech so far, so do
        not make it from a sound card's callback.
        """
        block, step = self._checked(samples), self._rate // _STEPS_A_SECOND
        restored = []
        # Verdicts take effect at fixed places in the sound, wherever the blocks happen to end.
        for part in np.split(block, range(step - self._unheard_samples, len(block), step)):
            restored.append(self._filtered(part))
            self._judge(part)
        return np.concatenate(restored)

    def close(self) -> NDArray[Any]:
        """End the stream, and return its last `delay` samples."""
        count = 0 if self._closed else self.delay
        self._closed = True
        if self._empty is None:
            return np.zeros(0, np.float32)
        silence = np.zeros((count, *self._empty.shape[1:]), np.float32)
        return self._filtered(from_float(silence, self._empty.dtype))

    def _checked(self, samples: ArrayLike) -> NDArray[Any]:
        if self._closed:
            raise UsageError("the stream is closed")
        block = np.asarray(samples)
        if not block.size and self._empty is not None:
            return self._empty
        channels = checked_block(block).shape[1]
        if self._empty is None:
            self._empty = block[:0].copy()
            self._filters += [LiveFilter(self._rate, self._gain, self.lifting) for _ in range(1, channels)]
        if (block.dtype, block.shape[1:]) != (self._empty.dtype, self._empty.shape[1:]):
            raise AudioError(
                f"a block of {block.dtype} {block.shape} has another type or width than the first"
            )
        return block

    def _filtered(self, block: NDArray[Any]) -> NDArray[Any]:
        channels = block.reshape(len(block), len(self._filters)).T
        restored = [each.push(own, self.lifting) for each, own in zip(self._filters, channels, strict=True)]
        return np.stack(restored, axis=1).reshape(block.shape)

    def _judge(self, block: NDArray[Any]) -> None:
        if self._verdicts is None:
            return
        self._unheard.append(block.copy())
        self._unheard_samples += len(block)
        if self._unheard_samples >= self._rate // _STEPS_A_SECOND:
            heard, self._unheard, self._unheard_samples = np.concatenate(self._unheard), [], 0
            for update in self._verdicts.push(heard):
                self._follow(update)

    def _follow(self, update: Update) -> None:
        if self._whole:
            lifting = update.label != "reference"
        elif update.label == "no-speech":
            lifting = self.lifting  # pauses get no gain anyway, and the mask is likely to be still on
        else:
            # A doubt that still leans to a mask does not switch the gain off, or it would flutter.
            leans = update.label == "uncertain" and (update.p_mask or 0) > self._threshold
            lifting = update.label == "mask" or (self.lifting and leans)
        if lifting != self.lifting:
            _log.info("The gain is %s from %.0f s.", "on" if lifting else "off", update.time)
        self.lifting = lifting


def without_delay(stream: RestorationStream, blocks: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """Yields the restored blocks, so that each sample has the place that it had in the input."""
    early = stream.delay
    for block in blocks:
        if len(block):
            yield stream.push(block)[early:]
            early = max(0, early - len(block))
    yield stream.close()[early:]


def between_devices(stream: RestorationStream, device: str | None, output_device: str | None) -> None:
    """Run until interrupted. The sound card's thread filters, so that a slow verdict causes no dropout."""
    with passing_through(device, output_device, stream._rate, stream._filtered) as blocks:
        for block in blocks:
            stream._judge(block)
