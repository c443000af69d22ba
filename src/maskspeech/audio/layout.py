"""What a file's own bytes say about its length.

A recorder that crashed leaves a header that states too little, and files get joined end to end. FFmpeg and
libsndfile then stop early or refuse the file, and neither reports a file that was cut short. So this finds
only where the sound starts and ends, and shows FFmpeg a corrected view. FFmpeg reads the rest of the header.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO, Literal

from maskspeech.audio.view import FileView

_ByteOrder = Literal["little", "big"]

_UNKNOWN_SIZE = 0x7F000000  # Programs that write to a pipe state this size or a larger one.
_MOST_CHUNKS = 1000
_MOST_STRAY_BYTES, _MOST_PADDING_BYTES = 64, 4096
_CHUNK_NAME = re.compile(rb"[A-Za-z_][ -~]{3}")
_TAG_MARKS = (b"ID3", b"TAG", b"APETAGEX")
_OGG_PAGE, _FIRST_OGG_PAGE = b"OggS\0", b"OggS\0\x02"
_OGG_HEADER_BYTES, _LONGEST_OGG_PAGE = 27, 65_307
_SCAN_BYTES = 1 << 20


@dataclass(frozen=True)
class Layout:
    parts: list[BinaryIO]  # Each is decoded as a file of its own.
    is_cut: bool = False
    holds_more: bool = False  # It holds more audio than its header states.
    is_big_endian_wav: bool = False


@dataclass(frozen=True)
class _Chunking:
    """How a format of named chunks is laid out."""

    first_chunk_at: int
    audio_name: bytes
    order: _ByteOrder
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counted: int = 0  # A chunk's stated size includes this many bytes of its own header.


@dataclass(frozen=True)
class _AudioChunk:
    size_at: int
    start: int
    chunking: _Chunking


_WAV = _Chunking(12, b"data", "little")
_CHUNKINGS = {
    **dict.fromkeys((b"RIFF", b"RF64", b"BW64"), _WAV),
    b"RIFX": _Chunking(12, b"data", "big"),
    b"FORM": _Chunking(12, b"SSND", "big"),
    b"caff": _Chunking(8, b"data", "big", size_bytes=8, alignment=1),
    b"riff": _Chunking(40, b"data", "little", name_bytes=16, size_bytes=8, alignment=8, counted=24),  # Wave64
}
_RF64_SIZE_AT, _AU_SIZE_AT = 28, 8


def layout_of(file: BinaryIO) -> Layout:
    size = file.seek(0, os.SEEK_END)
    magic = _read(file, 0, 4)
    if magic == b"OggS":
        return Layout(_parts(file, list(_ogg_links(file)), size), is_cut=_ends_within_a_page(file, size))
    if len(starts := list(_joined_wavs(file))) > 1:
        return Layout(_parts(file, starts, size), holds_more=True)
    chunk, whole = _audio_chunk(file, magic, size), _parts(file, [0], size)
    if chunk is None:
        return Layout(whole)
    size_bytes = 8 if magic in (b"RF64", b"BW64") else chunk.chunking.size_bytes
    stated = int.from_bytes(_read(file, chunk.size_at, size_bytes), chunk.chunking.order)
    is_unknown = stated >= _UNKNOWN_SIZE << 8 * (size_bytes - 4)
    end = chunk.start + max(0, stated - chunk.chunking.counted)
    holds_more = end < size and _is_audio(file, end, size, chunk.chunking)
    if not holds_more and not (is_unknown and magic == b"riff"):
        return Layout(whole, is_cut=end > size + 1 and not is_unknown, is_big_endian_wav=magic == b"RIFX")
    # A recorder that crashed leaves the header as it last wrote it, and 32 bits cannot state over 4 GB.
    sizes = {chunk.size_at: size - chunk.start + chunk.chunking.counted}
    if magic in (b"FORM", b"riff"):  # Their readers need the size of the whole file too.
        sizes[chunk.chunking.name_bytes] = size if magic == b"riff" else size - 8
    most, order = (1 << 8 * size_bytes) - 1, chunk.chunking.order
    patches = {at: min(actual, most).to_bytes(size_bytes, order) for at, actual in sizes.items()}
    corrected = FileView(file, 0, size, patches)
    return Layout([corrected], holds_more=not is_unknown, is_big_endian_wav=magic == b"RIFX")


def _parts(file: BinaryIO, starts: list[int], size: int) -> list[BinaryIO]:
    return [FileView(file, start, end) for start, end in pairwise([*starts, size])]


def _joined_wavs(file: BinaryIO) -> Iterator[int]:
    """Yields where each starts, if whole WAV files were written one after another."""
    at = 0
    while (head := _read(file, at, 12)).startswith(b"RIFF") and head.endswith(b"WAVE"):
        yield at
        at += 8 + int.from_bytes(head[4:8], "little")


def _audio_chunk(file: BinaryIO, magic: bytes, size: int) -> _AudioChunk | None:
    if magic == b".snd":
        return _AudioChunk(_AU_SIZE_AT, int.from_bytes(_read(file, 4, 4)), _Chunking(0, b"", "big"))
    chunking = _CHUNKINGS.get(magic)
    if chunking is None:
        return None
    at = chunking.first_chunk_at
    for _ in range(_MOST_CHUNKS):
        if at >= size:
            break
        name, start, end = _chunk(file, at, chunking)
        if name == chunking.audio_name:
            size_at = _RF64_SIZE_AT if magic in (b"RF64", b"BW64") else at + chunking.name_bytes
            return _AudioChunk(size_at, start, chunking)
        at = end + -end % chunking.alignment
    return None


def _chunk(file: BinaryIO, at: int, chunking: _Chunking) -> tuple[bytes, int, int]:
    """Returns the chunk's name, and where its content starts and ends."""
    header = _read(file, at, chunking.name_bytes + chunking.size_bytes)
    start, stated = at + len(header), int.from_bytes(header[chunking.name_bytes :], chunking.order)
    return header[:4], start, start + max(0, stated - chunking.counted)


def _is_audio(file: BinaryIO, start: int, size: int, chunking: _Chunking) -> bool:
    """Whether what follows the stated end of the audio is more of it, and not metadata or padding."""
    rest = _read(file, start, _MOST_PADDING_BYTES + 1)
    if len(rest) <= _MOST_STRAY_BYTES or (len(rest) <= _MOST_PADDING_BYTES and not any(rest)):
        return False
    for at in range(start, start + max(2, chunking.alignment)):  # Programs differ in how they pad.
        name, _, end = _chunk(file, at, chunking)
        is_chunk = _CHUNK_NAME.fullmatch(name) and (end <= size + _MOST_STRAY_BYTES or name == b"LIST")
        if is_chunk or rest.startswith(_TAG_MARKS, at - start):
            return False
    return True


def _ogg_links(file: BinaryIO) -> Iterator[int]:
    """Yields where each link of a chain starts. Streams that play together have adjacent first pages."""
    yield 0
    following, at = 0, 0
    while piece := _read(file, at, _SCAN_BYTES + len(_FIRST_OGG_PAGE) - 1):
        found = -1
        while (found := piece.find(_FIRST_OGG_PAGE, found + 1)) >= 0:
            if at + found != following:
                yield at + found
            following = _ogg_page_end(file, at + found)
        at += _SCAN_BYTES


def _ends_within_a_page(file: BinaryIO, size: int) -> bool:
    """A missing end-of-stream flag proves nothing: many recorders never set it."""
    start = max(0, size - _LONGEST_OGG_PAGE)
    last = _read(file, start, _LONGEST_OGG_PAGE).rfind(_OGG_PAGE)
    return last >= 0 and _ogg_page_end(file, start + last) > size


def _ogg_page_end(file: BinaryIO, start: int) -> int:
    head = _read(file, start, _OGG_HEADER_BYTES + 255)
    segments = sum(head[_OGG_HEADER_BYTES - 1 : _OGG_HEADER_BYTES])
    return start + _OGG_HEADER_BYTES + segments + sum(head[_OGG_HEADER_BYTES:][:segments])


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)
