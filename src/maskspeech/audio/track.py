"""Decoding one audio track with PyAV."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import cast

import av
import numpy as np
from av.audio.plane import AudioPlane
from av.container import InputContainer
from numpy.typing import NDArray

from maskspeech.audio.clock import Clock
from maskspeech.audio.samples import BLOCK_SAMPLES, check_number, check_rate
from maskspeech.support.errors import AudioError

Piece = tuple[NDArray[np.generic], int]  # (channels, n), and their rate

_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
# Formats that state the track's own length, and those that state that of the longest stream. For the rest,
# FFmpeg estimates it from what is there.
_STATE_THE_TRACK = {"mov", "flac", "mp3", "wv", "tta", "ape", "tak", "nistsphere"}
_STATE_THE_WHOLE = {"matroska", "avi", "asf", "flv", "mxf", "rm"}
_START_ANYWHERE = {"mpegts", "mpeg", "mp3", "aac", "ac3", "eac3"}  # A broadcast may start within a frame.
_HAVE_NO_CLOCK = {"wav", "w64", "aiff", "au", "caf", "nistsphere"}
_MAY_BE_JOINED = {"mpegts", "mpeg", "flv"}  # Their timestamps may then start again.
_TAGS = re.compile(rb"ID3[\x02-\x04]\0|APETAGEX|LYRICSBEGIN|^TAG|TAG.{125}\Z|^\0+\Z", re.DOTALL)
_CODEC_PADDING_SECONDS = 0.25
_LAST_PICTURE_SECONDS = 1.0
_LEAD_IN_SECONDS = 1.0  # The decoder needs this long to settle after a seek.
_AAC_FRAME_SAMPLES = 1024
_AMR_PAUSE_BYTES, _AMR_FRAME_SECONDS = 6, 0.02
_TIMESTAMP_ROUNDING_SECONDS = 0.001


class Track:
    """The audio track with the given number, or else the one that a player would choose."""

    def __init__(self, name: str, container: InputContainer, number: int | None, big_endian: bool) -> None:
        tracks = container.streams.audio
        if not tracks:
            raise AudioError(f"{name} has no audio stream")
        check_number(name, "track", number, len(tracks))
        self._name, self._container = name, container
        self.stream = tracks[number - 1] if number else max(tracks, key=_preference)
        if self.stream.codec_context is None:
            raise AudioError(f"{name} uses an audio codec that cannot be decoded")
        self._decoder = _big_endian(self.stream.codec_context) if big_endian else self.stream.codec_context
        self.rate, self.channel_count = self._decoder.rate, self._decoder.layout.nb_channels
        self._format = container.format.name.partition(",")[0]
        self._origin = None if container.start_time is None else container.start_time / av.time_base
        self._priming_frames = 0
        if picture_start := self._picture_start_after_priming():
            self._origin, self._priming_frames = picture_start, 1
        self._whole_seconds = container.duration / av.time_base if container.duration else None
        self.number, self.count = tracks.index(self.stream) + 1, len(tracks)
        self.stated_seconds = self._stated_seconds()
        self.clock = Clock(self._origin, self._whole_seconds)
        self.damaged = False
        self._upcoming: Iterator[av.AudioFrame] | None = None  # A seek leaves its frames here.

    @property
    def bit_depth(self) -> int | None:
        codec, setup = self._decoder, self._decoder.extradata or b""
        if pcm := re.match(r"pcm_[suf](\d+)", codec.name):
            return int(pcm[1])
        if codec.name == "flac" and len(setup) >= 14:
            return (int.from_bytes(setup[12:14]) >> 4 & 31) + 1
        if codec.name == "alac" and len(setup) >= 18:
            return setup[17]
        return codec.format.bits if codec.format and codec.codec.lossless else None

    def seek(self, seconds: float, duration: float) -> bool:
        """Makes `pieces` start shortly before `seconds`, at the time that `clock.seconds` then gives.

        `duration` is the track's decoded length. If this returns False, the track must be opened again.
        """
        if self._format in _MAY_BE_JOINED and abs((self.stated_seconds or 0) - duration) > _LEAD_IN_SECONDS:
            return False
        origin, frames = self._origin or 0.0, self._frames()
        try:
            self._container.seek(round((origin + seconds - _LEAD_IN_SECONDS) * av.time_base))
        except av.FFmpegError:
            return False
        first = next(frames, None)
        if first is None or first.pts is None or not self.stream.time_base:
            return False
        self.clock.seconds = float(first.pts * self.stream.time_base) - origin
        self._upcoming = chain([first], frames)
        return self.clock.seconds <= seconds

    def pieces(self) -> Iterator[Piece]:
        """Yields as much of the track as decodes, with silence where nothing plays."""
        # Codecs give a few ms at a time; FFmpeg's queue joins these far faster than Python would.
        queue, form, size = av.AudioFifo(), None, 0
        tick = 0.0 if self._format in _HAVE_NO_CLOCK else float(self.stream.time_base or 0)
        for frame in self._upcoming or islice(self._frames(), self._priming_frames, None):
            rate, pts, frame.pts = frame.sample_rate, frame.pts, None
            gap = self.clock.gap_before(
                pts * tick if tick and pts is not None else None, frame.samples / (rate or 1)
            )
            if gap is None:
                continue
            own_form = rate, frame.format.name, frame.layout.nb_channels
            if gap or own_form != form:
                yield from _taken(queue)
                check_rate(self._name, rate)
                yield from _silence(frame, gap)
                queue, form, size = av.AudioFifo(), own_form, _block_samples(rate, frame.layout.nb_channels)
            queue.write(frame)
            while queue.samples >= size:
                yield from _taken(queue, size)
        yield from _taken(queue)

    def surplus(self) -> int:
        """After decoding, this is 1 if the track outlasted its stated length, -1 if it fell short, or 0."""
        # Only the MP3 header that gives the codec's delay gives the length too.
        states_it = self._format in _STATE_THE_TRACK and (self._format != "mp3" or self.stream.start_time)
        if not (states_it and self.stream.duration and self.stated_seconds):
            return 0
        difference = self.clock.seconds - self.stated_seconds
        if abs(difference) <= _CODEC_PADDING_SECONDS or (difference > 0 and self._format == "mov"):
            return 0  # An MP4 in fragments states only the length of the first fragment.
        return 1 if difference > 0 else -1

    def ends_before_the_file(self) -> bool:
        return self._format in _STATE_THE_WHOLE and self._is_early(self.clock.seconds)

    def all_streams_end_early(self) -> bool:
        """Call it on a freshly opened file. If a picture runs on after the sound, nothing is lost."""
        try:
            for packet in self._container.demux():
                timestamp = packet.dts if packet.pts is None else packet.pts
                if timestamp is not None and packet.time_base:
                    end = float((timestamp + (packet.duration or 0)) * packet.time_base)
                    if not self._is_early(end - min(0.0, self._origin or 0.0)):
                        return False
        except (av.FFmpegError, IndexError):
            pass
        return True

    def _is_early(self, seconds: float) -> bool:
        return seconds < (self._whole_seconds or 0) - _LAST_PICTURE_SECONDS

    def _picture_start_after_priming(self) -> float | None:
        """Where a container cannot mark AAC's first frame as the encoder's, the picture is delayed by it."""
        if self._decoder.name != "aac" or self._origin is None or not self.rate:
            return None
        sound, *pictures = (
            float((stream.start_time or 0) * (stream.time_base or 0))
            for stream in (self.stream, *self._container.streams.video[:1])
        )
        is_delayed = (
            pictures
            and abs(pictures[0] - sound - _AAC_FRAME_SAMPLES / self.rate) < _TIMESTAMP_ROUNDING_SECONDS
        )
        return pictures[0] if is_delayed else None

    def _stated_seconds(self) -> float | None:
        """The time from the start of the file to the track's stated end."""
        stream = self.stream
        if not (stream.duration and stream.time_base):
            return self._whole_seconds
        start = 0.0
        if stream.start_time is not None and self._origin is not None:
            start = round(float(stream.start_time * stream.time_base) - self._origin, 5)
        return max(0.0, start) + float(stream.duration * stream.time_base)

    def _frames(self) -> Iterator[av.AudioFrame]:
        for other in self._container.streams:
            if other is not self.stream:
                other.discard = av.stream.Discard.all
        is_amr = self._decoder.name.startswith("amr")
        try:
            for packet in self._container.demux(self.stream):
                try:
                    is_pause = is_amr and 0 < packet.size <= _AMR_PAUSE_BYTES
                    yield from [self._pause(packet.pts)] if is_pause else self._decoder.decode(packet)
                except av.FFmpegError:
                    is_lead_in = not self.clock.seconds and self._format in _START_ANYWHERE
                    self.damaged |= not (is_lead_in or _TAGS.search(bytes(packet)))
        except (av.FFmpegError, IndexError):  # PyAV raises the latter if damage looks like a new stream.
            self.damaged = True

    def _pause(self, pts: int | None) -> av.AudioFrame:
        """AMR sends only a marker, or the level of the noise, in a pause. FFmpeg decodes neither."""
        silence = np.zeros((1, round(_AMR_FRAME_SECONDS * self.rate)), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
        frame.sample_rate, frame.pts = self.rate, pts
        return frame


def _preference(stream: av.AudioStream) -> tuple[bool, bool]:
    return stream.codec_context is not None, bool(stream.disposition & av.stream.Disposition.default)


def _big_endian(little: av.AudioCodecContext) -> av.AudioCodecContext:
    """FFmpeg reads the header of a RIFX file as big-endian, but not its samples."""
    if not re.fullmatch(r"pcm_[sf]\d+le", little.name):
        return little
    big = cast(av.AudioCodecContext, av.CodecContext.create(little.name.removesuffix("le") + "be", "r"))
    big.sample_rate, big.layout = little.sample_rate, little.layout
    return big


def _block_samples(rate: int, channels: int) -> int:
    """Blocks hold whole half seconds, so that the mix-down need not copy them.

    Several are decoded ahead, so those of many channels are shorter, and take the memory of stereo ones.
    """
    half_second = rate // 2
    return half_second * max(1, 8 * BLOCK_SAMPLES // max(2, channels) // half_second)


def _silence(frame: av.AudioFrame, seconds: float) -> Iterator[Piece]:
    kind = np.dtype(_SAMPLE_TYPES[frame.format.packed.name])
    count = round(seconds * frame.sample_rate)
    for start in range(0, count, BLOCK_SAMPLES):
        shape = (frame.layout.nb_channels, min(BLOCK_SAMPLES, count - start))
        yield np.full(shape, 128 if kind.kind == "u" else 0, kind), frame.sample_rate


def _taken(queue: av.AudioFifo, count: int = 0) -> Iterator[Piece]:
    """Takes `count` samples from the queue, or by default all of them."""
    if (frame := queue.read(count)) is None:
        return
    # Read from the planes, since `to_ndarray` lacks 64-bit integers.
    kind, channels = _SAMPLE_TYPES[frame.format.packed.name], frame.layout.nb_channels
    if frame.format.is_planar:
        planes = (cast(bytes, AudioPlane(frame, channel)) for channel in range(channels))
        yield np.stack([np.frombuffer(plane, kind, frame.samples) for plane in planes]), frame.sample_rate
    else:
        interleaved = np.frombuffer(cast(bytes, AudioPlane(frame, 0)), kind, frame.samples * channels)
        yield interleaved.reshape(-1, channels).T, frame.sample_rate
