"""Answers that a client saves as a file."""

import os
import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import BinaryIO
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

_BLOCK_BYTES = 1 << 20
_LONGEST_STEM = 100
# Python's `mimetypes` would give other answers on each system. All other endings are those of plain text.
_MEDIA_TYPES = {
    "json": "application/json",
    "eaf": "application/xml",
    "csv": "text/csv",
    "html": "text/html",
    "vtt": "text/vtt",
    "wav": "audio/wav",
    "flac": "audio/flac",
    "aiff": "audio/aiff",
    "mp3": "audio/mpeg",
    "m4a": "audio/mp4",
    "opus": "audio/ogg",
    "mp4": "video/mp4",
    "mov": "video/quicktime",
    "mkv": "video/x-matroska",
    "webm": "video/webm",
}


@dataclass(frozen=True)
class Download:
    name: str
    content: bytes

    def response(self) -> Response:
        """JSON is for programs, and so is not offered for saving."""
        headers = None if self.name.endswith(".json") else _attachment(self.name)
        return Response(self.content, headers=headers, media_type=media_type(self.name))

    def embedded(self) -> dict[str, str]:
        """The page gets its files inside the JSON that it shows."""
        return {"name": self.name, "base64": b64encode(self.content).decode()}


def streamed(name: str, file: BinaryIO, kind: str, headers: dict[str, str]) -> Response:
    """Sends a large file in flat memory, and closes it."""

    def blocks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while block := file.read(_BLOCK_BYTES):
                yield block

    headers = _attachment(name) | headers | {"Content-Length": str(file.seek(0, os.SEEK_END))}
    return StreamingResponse(blocks(), headers=headers, media_type=kind)


def media_type(name: str) -> str:
    return _MEDIA_TYPES.get(name.rpartition(".")[2], "text/plain")


def named_after(upload_name: str | None, ending: str) -> str:
    r"""
    >>> named_after("C:\\talks\\day 1.m4a", ".csv"), named_after(None, ".csv")
    ('day 1.csv', 'recording.csv')
    """
    stem = PurePosixPath((upload_name or "").replace("\\", "/")).stem
    return (re.sub(r'[\x00-\x1f"*:<>?|]', "_", stem)[:_LONGEST_STEM] or "recording") + ending


def _attachment(name: str) -> dict[str, str]:
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}",
        "X-Content-Type-Options": "nosniff",
    }
