"""Decoding a local file with PyAV."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from maskspeech.audio.samples import Samples, to_mono
from maskspeech.errors import AudioError

# FFmpeg sees an open file, may open nothing else, and knows only formats that hold their own sound.
_OPEN_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "wav,w64,flac,aiff,au,caf,nistsphere,wv,mp3,mov,aac,ogg,asf,amr,ac3,"
    "matroska,avi,mpeg,mpegts,flv",
}
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_UNKNOWN_RIFF_SIZE = 0x7FFF0000  # from here up, what programs write when they stream to a pipe
_LONGEST_OGG_PAGE = 65_307
_OGG_END_FLAG = 4
_CODEC_PADDING_SECONDS = 0.25


class AudioFile:
    """The first audio stream of an open file."""

    def __init__(self, name: str, container: InputContainer, cut_short: bool) -> None:
        if not container.streams.audio:
            raise AudioError(f"{name} has no audio stream")
        self._container = container
        self._stream = container.streams.audio[0]
        if self._stream.codec_context is None:
            raise AudioError(f"{name} uses an audio codec that cannot be decoded")
        self.damaged = cut_short

    @property
    def rate(self) -> int:
        return self._stream.rate

    @property
    def stated_seconds(self) -> float | None:
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    def frames(self) -> Iterator[tuple[Samples, int]]:
        """Mono samples with their rate, as far as the file decodes. Sets `damaged` if that is not all."""
        seconds = 0.0
        try:
            for packet in self._container.demux(self._stream):
                for frame in self._decode(packet):
                    seconds += frame.samples / frame.sample_rate
                    yield _mono(frame), frame.sample_rate
        except av.FFmpegError:
            self.damaged = True
        # Raw AAC and MP3 without a header state only a guess from the bit rate.
        exact = self._container.format.name not in ("aac", "mp3")
        if exact and seconds < 0.99 * (self.stated_seconds or 0) - _CODEC_PADDING_SECONDS:
            self.damaged = True

    def _decode(self, packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
        try:
            return packet.decode()
        except av.FFmpegError:
            self.damaged = True
            return []


@contextmanager
def open_audio(name: str) -> Iterator[AudioFile]:
    with _open_local(name) as file:
        cut_short = _ends_early(file)
        file.seek(0)
        try:
            container = av.open(file, "r", container_options=_OPEN_OPTIONS, metadata_errors="ignore")
        except (av.FFmpegError, OSError) as error:
            raise AudioError(f"{name} is not audio in a known format, or its header is damaged") from error
        with container:
            yield AudioFile(name, container, cut_short)


def _open_local(name: str) -> BinaryIO:
    try:
        status = Path(name).stat()
        if stat.S_ISDIR(status.st_mode):
            raise AudioError(f"{name} is a folder, not a recording")
        if not stat.S_ISREG(status.st_mode):
            raise AudioError(f"{name} is a device or a pipe; only ordinary files are read")
        if not status.st_size:
            raise AudioError(f"{name} is empty")
        return Path(name).open("rb")
    except FileNotFoundError as error:
        hint = "; only local files are read, so download it first" if "://" in name else ""
        raise AudioError(f"{name} does not exist{hint}") from error
    except OSError as error:
        raise AudioError(f"{name} cannot be read: {error.strerror}") from error


def _ends_early(file: BinaryIO) -> bool:
    """FFmpeg takes the length of WAV, Ogg and MP3 from what is there, and so hides a cut."""
    head = file.read(10)
    size = file.seek(0, os.SEEK_END)
    if head.startswith(b"RIFF"):
        return size < int.from_bytes(head[4:8], "little") < _UNKNOWN_RIFF_SIZE
    if head.startswith(b"OggS"):
        file.seek(max(0, size - _LONGEST_OGG_PAGE))
        last_page = file.read().rpartition(b"OggS\0")[2]
        return not (last_page and last_page[0] & _OGG_END_FLAG)
    return False


def _mono(frame: av.AudioFrame) -> Samples:
    # Read from the planes, since `to_ndarray` lacks 64-bit integers.
    sample_type = _SAMPLE_TYPES[frame.format.packed.name]
    channels = frame.layout.nb_channels
    if frame.format.is_planar and channels > 1:
        (frame,) = av.AudioResampler(frame.format.packed).resample(frame)
    interleaved = np.frombuffer(frame.planes[0], sample_type, frame.samples * channels)
    return to_mono(interleaved.reshape(-1, channels).T)
