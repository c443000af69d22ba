"""A copy of a recording or a video with new samples for one track. All else stays as it was."""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Discard, Stream
from numpy.typing import NDArray

from maskspeech.audio.original import is_cover, tags_of, track_tags
from maskspeech.audio.reader import Recording
from maskspeech.audio.wav_chunks import described_chunks, with_chunks
from maskspeech.audio.writer import Encoding, FileKind, add_sound, encoded, opened_output, write_blocks
from maskspeech.support.errors import AudioError

Packets = Iterator["av.Packet[Any]"]

_HOLD_A_COVER = ("flac", "mp3", "mp4")
# MP4 keeps any other tags only in a newer form, which fewer programs show and which holds no cover.
_USUAL_MP4_TAGS = {"title", "artist", "album_artist", "composer", "album", "date", "comment", "genre"}
_USUAL_MP4_TAGS |= {"copyright", "description", "synopsis", "track", "disc", "lyrics", "grouping", "show"}
_USUAL_MP4_TAGS |= {"creation_time", "location", "location-eng", "timecode", "compilation", "media_type"}
_OPTIONS = {
    "write_btrt": "0",  # each copy would add one to the header of the subtitles
    "write_id3v2": "1",  # AIFF's own chunks hold few tags
    "movie_timescale": "90000",  # MP4 states a late start in these ticks, by default milliseconds
}


def write_copy(
    file: BinaryIO, recording: Recording, blocks: Iterable[NDArray[Any]], encoding: Encoding, line: str
) -> list[str]:
    """`blocks` stand in for `recording.source_blocks()`, and `line` is added to the comment.

    `file` is open for reading too. Returns a warning for each stream that the format cannot hold.
    """
    tags = tags_of(recording)
    comment = next((key for key in tags if key.lower() == "comment"), "comment")
    tags[comment] = f"{tags[comment]}\n{line}" if tags.get(comment) else line
    options = dict(_OPTIONS)
    if recording.is_file and encoding.kind.container != "wav":
        return _remux(file, recording, blocks, encoding, tags, options)

    chunks, hold_the_tags = b"", False
    if recording.is_file:
        with recording.opened() as original:
            chunks, hold_the_tags = described_chunks(original, line)
    if hold_the_tags:
        tags = {}
    elif "time_reference" in tags:  # as in a FLAC file that was made from a broadcast WAV
        options["write_bext"] = "1"
        tags |= {"originator": tags.get("encoded_by", ""), "origination_date": tags.get("date", "")}
    with with_chunks(file, chunks) as rest:
        write_blocks(rest, blocks, encoding, tags, options)
    return []


def _remux(
    file: BinaryIO,
    recording: Recording,
    blocks: Iterable[NDArray[Any]],
    encoding: Encoding,
    tags: dict[str, str],
    options: dict[str, str],
) -> list[str]:
    is_video = encoding.kind.holds_video
    anchors, earliest = _timing(recording, encoding) if is_video else ([], -np.inf)
    with _opened_for_copying(recording) as (source, track):
        if is_video and source.start_time and not source.format.name.startswith(("mov", "matroska")):
            options["output_ts_offset"] = f"{-source.start_time}us"  # a camcorder's clock starts anywhere
        if not is_video:
            options["brand"] = "M4A "
        elif {key.lower() for key in tags} - _USUAL_MP4_TAGS and not any(map(is_cover, source.streams)):
            options["movflags"] = "+use_metadata_tags"
        with opened_output(file, encoding, tags, options) as (output, mux):
            output.set_chapters(source.chapters())
            sound, copies, warnings = _add_streams(output, track, encoding, recording.name)
            if anchors:  # The reader put silence before a track that starts late.
                blocks = _from_sample(blocks, round(anchors[0][0] * encoding.rate))
            new = _placed(
                encoded(sound, blocks, encoding),
                anchors,
                earliest,
                encoding.kind.container in ("matroska", "webm"),
            )
            for packet in heapq.merge(_copied(source, copies), new, key=_decoding_time):
                mux(packet)
    return warnings


@contextmanager
def _opened_for_copying(recording: Recording) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    with recording.audio_file() as file:
        # AVI and MPEG leave some timestamps out.
        file.container.flags |= cast(int, av.container.Flags.gen_pts.value)
        yield file.container, file.track.stream


def _add_streams(
    output: OutputContainer, track: av.AudioStream, encoding: Encoding, name: str
) -> tuple[av.AudioStream, dict[int, Stream], list[str]]:
    """Keep the streams' order. Returns the new track, the copies by their old index, and warnings."""
    copies, warnings = {}, []
    for stream in track.container.streams:
        if stream is track:
            sound = add_sound(output, encoding)
        elif not _belongs_in(stream, encoding.kind):
            continue
        elif copy := _add_copy(output, stream, name):
            copies[stream.index] = copy
        else:
            warnings.append(
                f"its {stream.type} stream {stream.index + 1} was left out, "
                f"since {encoding.kind.container} cannot hold it"
            )
    if encoding.kind.holds_video:
        sound.metadata.update(track_tags(track))
        sound.disposition = track.disposition
    return sound, copies, warnings


def _timing(recording: Recording, encoding: Encoding) -> tuple[list[tuple[float, float]], float]:
    """The anchors of the track's clock, and the time before which the new track needs no packet."""
    with recording.audio_file() as file:
        if file.is_chain and not all(map(is_cover, file.container.streams.video)):
            raise AudioError(
                f"{recording.name} is several videos in one file, and only the first one's picture could be "
                "copied; write a .wav file"
            )
        for _ in file.pieces():
            pass
    with _opened_for_copying(recording) as (source, track):
        # An AAC encoder starts with a packet of its own. The old track has one too, and ours would come
        # before that, so the track would start earlier with each copy.
        is_aac = encoding.codec == track.codec.canonical_name == "aac"
        return file.track.clock.anchors, _decoding_time(next(source.demux(track))) if is_aac else -np.inf


def _placed(
    packets: Packets, anchors: Sequence[tuple[float, float]], earliest: float, rounds_down: bool
) -> Packets:
    """Give new packets the timestamps that their samples had, which may start late, drift or jump."""
    if not anchors:
        yield from packets
        return
    places, last = [place - anchors[0][0] for place, _ in anchors], -np.inf
    for packet in packets:
        if packet.pts is not None:  # FLAC ends with an empty packet, which brings its checksum
            tick = float(packet.time_base)
            middle = (packet.pts + (packet.duration or 0) / 2) * tick
            at = max(0, bisect_right(places, middle) - 1)
            # Matroska rounds to milliseconds, and Opus's delay of 6.5 ms has been rounded up once already.
            shift = anchors[at][1] - places[at] - tick * rounds_down
            if middle + shift < earliest:
                continue
            packet.pts = packet.dts = last = int(
                max(packet.pts + round(shift / tick), last + 0.001 / tick + 1)
            )
        yield packet


def _from_sample(blocks: Iterable[NDArray[Any]], first: int) -> Iterator[NDArray[Any]]:
    for block in blocks:
        yield block[:, first:]
        first = max(0, first - block.shape[1])


def _belongs_in(stream: Stream, kind: FileKind) -> bool:
    if not kind.holds_video:
        return is_cover(stream) and kind.container in _HOLD_A_COVER
    # FFmpeg makes MP4's tracks of chapters and of timecode anew, from the chapters and the tags.
    return stream.discard != Discard.all and not (stream.type == "data" and "timecode" in stream.metadata)


def _add_copy(output: OutputContainer, stream: Stream, name: str) -> Stream | None:
    """Returns None if the output cannot hold the stream. Without its picture, a video is refused."""
    container = output.format.name
    if stream.type == "attachment" and container != "matroska":
        return None
    if stream.type == "data" and not (stream.name == "bin_data" and container in ("mp4", "mov")):
        return None
    try:
        copy = output.add_stream_from_template(stream, opaque=True)
    except ValueError as error:
        if stream.type == "video" and not is_cover(stream):
            raise AudioError(
                f"the picture of {name} cannot be copied into {container}; "
                "give the output the ending of the input, or .mkv"
            ) from error
        return None
    copy.metadata.update(stream.metadata)
    copy.disposition = stream.disposition
    if isinstance(stream, av.VideoStream):
        picture = cast(av.VideoStream, copy).codec_context
        if stream.sample_aspect_ratio:
            picture.sample_aspect_ratio = stream.sample_aspect_ratio
        if stream.average_rate:
            picture.framerate = stream.average_rate
        # Apple's players go by this tag, and refuse FFmpeg's default for HEVC.
        keeps_tag = container == "mov" or (container == "mp4" and stream.codec_tag in ("hvc1", "dvh1"))
        if keeps_tag and stream.container.format.name.startswith("mov"):
            picture.codec_tag = stream.codec_tag
    return copy


def _copied(source: InputContainer, copies: dict[int, Stream]) -> Packets:
    for packet in source.demux() if copies else ():
        if packet.size and packet.stream.index in copies:
            packet.stream = copies[packet.stream.index]
            yield packet


def _decoding_time(packet: av.Packet[Any]) -> float:
    timestamp = packet.pts if packet.dts is None else packet.dts
    return -np.inf if timestamp is None else float(timestamp * packet.time_base)
