"""What a recording's file holds besides the samples of its track."""

from pathlib import PurePath
from typing import Any

import av
import numpy as np
from av.stream import Disposition, Stream

from maskspeech.audio.reader import Recording
from maskspeech.audio.writer import FILE_KINDS, Encoding, closest_encoding
from maskspeech.support.errors import AudioError

# These tags describe how the old file was made, and would be wrong for the new one.
_STALE_TAGS = ("encoder", "major_brand", "minor_version", "compatible_brands", "itunsmpb", "waveformatext")
_STALE_TRACK_TAGS = ("encoder", "duration", "bps", "number_of_", "_statistics_")


def copy_encoding(name: str, recording: Recording, sample_type: np.dtype[Any]) -> Encoding:
    """Choose what keeps the most of the recording's track in a file called `name`."""
    rate, bits = recording.header()[0], recording.bit_depth()
    if not recording.is_file:
        return closest_encoding(name, rate, recording.channel_count(), sample_type, bits)
    with recording.audio_file() as file:
        track = file.track.stream
        return closest_encoding(name, rate, track.layout, sample_type, bits, track.codec.canonical_name)


def video_suffix(recording: Recording) -> str | None:
    """The ending for a copy of a video: its own if that can be written, else .mkv. None if it is no video."""
    try:
        with recording.audio_file() as file:
            if all(map(is_cover, file.container.streams.video)):
                return None
    except AudioError:
        return None  # Reading it will say why.
    suffix = PurePath(recording.name).suffix
    return suffix if suffix.lower() in FILE_KINDS and FILE_KINDS[suffix.lower()].holds_video else ".mkv"


def tags_of(recording: Recording) -> dict[str, str]:
    if not recording.is_file:
        return {}
    with recording.audio_file() as file:
        of_track = file.track.stream.metadata if file.container.format.name == "ogg" else {}
        tags = file.container.metadata | of_track
    return _without(tags, _STALE_TAGS)


def track_tags(track: av.AudioStream) -> dict[str, str]:
    return _without(track.metadata, _STALE_TRACK_TAGS)


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def _without(tags: dict[str, str], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {key: text for key, text in tags.items() if not key.lower().startswith(prefixes)}
