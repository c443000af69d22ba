"""Blocks from a microphone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from maskspeech.audio.samples import Samples
from maskspeech.errors import AudioError, MaskSpeechError, require_extra

_BLOCKS_A_SECOND = 10
_OR_PIPE = "or pipe in PCM: arecord -t raw -f S16_LE -r 16000 | maskspeech listen"

_log = logging.getLogger(__name__)


@contextmanager
def microphone(device: str | None, rate: int | None) -> Iterator[tuple[Iterator[Samples], int]]:
    """Blocks (n, 1) and their rate. `device` is a number or part of a name; both default to the system's."""
    require_extra("live", "sounddevice")
    try:
        import sounddevice
    except OSError as error:
        raise AudioError(
            "the PortAudio library is missing; install it (on Debian and Ubuntu: apt install libportaudio2), "
            + _OR_PIPE
        ) from error
    chosen = int(device) if device and device.isdecimal() else device
    try:
        rate = rate or round(sounddevice.query_devices(chosen, "input")["default_samplerate"])
        with sounddevice.InputStream(rate, device=chosen, channels=1, dtype="float32", latency=0.5) as stream:
            yield _blocks(stream, rate), rate
    except (sounddevice.PortAudioError, ValueError) as error:
        if isinstance(error, MaskSpeechError):
            raise
        inputs = [
            f"{d['index']} ({d['name']})" for d in sounddevice.query_devices() if d["max_input_channels"]
        ]
        if not inputs:
            raise AudioError(f"there is no input device; connect a microphone, {_OR_PIPE}") from error
        raise AudioError(
            f"the microphone cannot be used: {error}; --device takes {', '.join(inputs)}"
        ) from error


def _blocks(stream: Any, rate: int) -> Iterator[Samples]:
    while True:
        block, overflowed = stream.read(rate // _BLOCKS_A_SECOND)
        if overflowed:
            _log.warning("the machine fell behind the microphone, and some audio was lost")
        yield block
