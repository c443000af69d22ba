"""Opening a file with PyAV, and the warnings that its reader should see."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import av

from maskspeech.audio.layout import layout_of
from maskspeech.audio.track import Piece, Track
from maskspeech.support.errors import AudioError

# FFmpeg sees an open file, may open nothing else, and knows only formats that hold their own sound.
_OPEN_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "wav,w64,flac,aiff,au,caf,nistsphere,nsp,ircam,sox,voc,wv,ape,tta,tak,shn,dsf,dss,"
    "mp3,aac,loas,ogg,amr,ac3,eac3,dts,truehd,mov,matroska,asf,avi,mpeg,mpegts,flv,mxf,rm",
    "max_size": "32768",  # A packet of WAV gets this many bytes.
    "max_probe_packets": "1",  # Searching a WAV for other formats would take longer than scoring it.
}
_DAMAGED = "the file is truncated or damaged; only what decodes was used"
_HOLDS_MORE = "the file holds more audio than its header states; all of it was read"
_JUMPS = "the file's timestamps jump further than it can last; the sound was read as if they did not"


class AudioFile:
    """Where the file is a chain of Ogg streams, `container` and `track` belong to the first of them."""

    def __init__(self, name: str, file: BinaryIO, number: int | None) -> None:
        if not file.seek(0, os.SEEK_END):
            raise AudioError(f"{name} is empty")
        self._name, self._number, self._layout = name, number, layout_of(file)
        self.container = _open_container(name, self._layout.parts[0])
        try:
            self.track = Track(name, self.container, number, self._layout.is_big_endian_wav)
        except BaseException:
            self.close()
            raise
        self.warnings: list[str] = []  # They are complete once `pieces` is exhausted.

    @property
    def is_chain(self) -> bool:
        return len(self._layout.parts) > 1

    def close(self) -> None:
        self.container.close()

    def stated_seconds(self) -> float | None:
        lengths = [self.track.stated_seconds]
        for part in self._layout.parts[1:]:
            with suppress(AudioError), self._track_of(part) as track:
                lengths.append(track.stated_seconds)
        return sum(filter(None, lengths)) or None

    def seek(self, seconds: float, duration: float) -> bool:
        """See `Track.seek`. A chain cannot seek, since each link has timestamps of its own."""
        return not self.is_chain and self.track.seek(seconds, duration)

    def pieces(self) -> Iterator[Piece]:
        first, (part, *later_parts) = self.track, self._layout.parts
        yield from first.pieces()
        damaged = self._layout.is_cut or first.damaged or first.surplus() < 0
        if not damaged and first.ends_before_the_file():
            with self._track_of(part) as again:
                damaged = again.all_streams_end_early()
        for part in later_parts:
            try:
                with self._track_of(part) as track:
                    yield from track.pieces()
                    damaged |= track.damaged
            except AudioError:
                damaged = True
        others = f"the file has {first.count} audio tracks, and track {first.number} was read"
        notes = {
            _DAMAGED: damaged,
            _HOLDS_MORE: self._layout.holds_more or first.surplus() > 0,
            _JUMPS: first.clock.jumped,
            f"{others}; --track chooses another": first.count > 1 and self._number is None,
        }
        self.warnings = [note for note, applies in notes.items() if applies]

    @contextmanager
    def _track_of(self, part: BinaryIO) -> Iterator[Track]:
        with _open_container(self._name, part) as container:
            yield Track(self._name, container, self._number, big_endian=False)


def _open_container(name: str, file: BinaryIO) -> av.container.InputContainer:
    file.seek(0)
    try:
        return av.open(file, "r", container_options=_OPEN_OPTIONS, metadata_errors="surrogateescape")
    except (av.FFmpegError, OSError) as error:
        raise AudioError(f"{name} is not audio in a known format, or its header is damaged") from error


def open_local(name: str) -> BinaryIO:
    try:
        status = Path(name).stat()
        if stat.S_ISDIR(status.st_mode):
            raise AudioError(f"{name} is a folder, not a recording")
        if not stat.S_ISREG(status.st_mode):
            raise AudioError(f"{name} is a device or a pipe; only ordinary files are read")
        return Path(name).open("rb")
    except FileNotFoundError as error:
        hint = "; only local files are read, so download it first" if "://" in name else ""
        raise AudioError(f"{name} does not exist{hint}") from error
    except OSError as error:
        raise AudioError(f"{name} cannot be read: {error.strerror}") from error
