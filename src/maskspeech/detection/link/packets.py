"""The packet format, and a parser that finds its way again after damage."""

import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum

from maskspeech.audio import CHUNK_SAMPLES
from maskspeech.support.errors import AudioError

VERSION = 2
MAGIC = b"MSPK"
LARGEST_PAYLOAD = 8192

# Every version starts and ends alike, so that a newer packet is told from a damaged one.
_ENVELOPE = struct.Struct("<4sBH")  # magic, version, bytes in the body
_CHECK = struct.Struct("<I")  # CRC-32 of all before it
_HEADER = struct.Struct("<BBIHI")  # kind, last, second, samples, the source's rate
OVERHEAD = _ENVELOPE.size + _HEADER.size + _CHECK.size


class Kind(IntEnum):
    EVIDENCE = 1
    DESCRIPTORS = 2


@dataclass(frozen=True)
class Packet:
    kind: Kind
    last: bool
    second: int  # from 0
    samples: int  # of real audio at 16 kHz
    rate: int
    payload: bytes

    def to_bytes(self) -> bytes:
        body = _HEADER.pack(self.kind, self.last, self.second, self.samples, self.rate) + self.payload
        content = _ENVELOPE.pack(MAGIC, VERSION, len(body)) + body
        return content + _CHECK.pack(zlib.crc32(content))


class Parser:
    """Bytes, in pieces of any size → the whole packets in them."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._held = bytearray()
        self._in_damage = False
        # Packets, as far as can be told: those whose start is gone merge with their neighbour.
        self.damaged = 0

    def feed(self, piece: bytes, *, final: bool = False) -> list[Packet]:
        """`final` says that no later bytes continue these."""
        self._held += piece
        packets = []
        while len(self._held) >= (1 if final else _ENVELOPE.size):
            size = self._claimed_size()
            if size > len(self._held) and not final:
                break
            if 0 < size <= len(self._held) and (packet := self._checked(bytes(self._held[:size]))):
                packets.append(packet)
                del self._held[:size]
                self._in_damage = False
            else:
                self._skip(final)
        return packets

    def _claimed_size(self) -> int:
        """Gives the size of the packet at the front, or 0 if none starts there."""
        if len(self._held) < _ENVELOPE.size:
            return 0
        magic, _, body = _ENVELOPE.unpack_from(self._held)
        plausible = magic == MAGIC and _HEADER.size <= body <= _HEADER.size + LARGEST_PAYLOAD
        return _ENVELOPE.size + body + _CHECK.size if plausible else 0

    def _checked(self, data: bytes) -> Packet | None:
        content, check = data[: -_CHECK.size], data[-_CHECK.size :]
        if _CHECK.pack(zlib.crc32(content)) != check:
            return None
        if (version := _ENVELOPE.unpack_from(content)[1]) > VERSION:
            raise AudioError(
                f"{self._name} has packets of the newer version {version}, and this version reads up to "
                f"{VERSION}; upgrade maskspeech"
            )
        kind, last, second, samples, rate = _HEADER.unpack_from(content, _ENVELOPE.size)
        if kind not in tuple(Kind) or not 0 < samples <= CHUNK_SAMPLES:
            return None
        return Packet(Kind(kind), bool(last), second, samples, rate, content[_ENVELOPE.size + _HEADER.size :])

    def _skip(self, final: bool) -> None:
        self.damaged += self._held.startswith(MAGIC) or not self._in_damage
        self._in_damage = True
        following = self._held.find(MAGIC, 1)
        unsure = 0 if final else len(MAGIC) - 1  # the end may be the start of the next magic
        del self._held[: following if following > 0 else len(self._held) - unsure]
