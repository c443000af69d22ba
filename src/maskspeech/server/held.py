"""The files that an open page is using: its recordings, and what was restored from them."""

import secrets
import threading
import time
from functools import lru_cache

from fastapi import HTTPException

from maskspeech.audio import Recording
from maskspeech.audio.reader import Upload
from maskspeech.server.shared_file import SharedFile
from maskspeech.server.sound import Sound

# The page renews its files twice a minute, but browsers wake a tab in the background only once a minute.
LEASE_SECONDS = 150.0


class Held:
    """Its functions do not refer back to it, so its files are closed as soon as it is dropped."""

    def __init__(self, name: str, file: SharedFile, most_seconds: float) -> None:
        def upload() -> Upload:
            return Upload(name, file.reader(), most_seconds)

        @lru_cache(1)  # Only the track and channel that were last asked for stay decoded.
        def sound(track: int | None, channel: int | None) -> Sound:
            return Sound(lambda: Recording(upload(), track, channel))

        self.upload, self.sound, self.used = upload, sound, time.monotonic()


class HeldFiles:
    """Holds at most `most` files, and each only until it is dropped or its lease has run out."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._files: dict[str, Held] = {}

    def add(self, held: Held) -> str:
        """Gives the secret by which the page then asks for the file."""
        key = secrets.token_urlsafe()
        self._files[key] = held
        for old, _ in sorted(self._files.copy().items(), key=lambda each: each[1].used)[: -self._most]:
            self.drop(old)
        self._drop_if_lapsed(key)
        return key

    def use(self, key: str) -> Held:
        """Each use renews the lease."""
        if not (held := self._files.get(key)):
            raise HTTPException(410, "the server no longer holds this recording")
        held.used = time.monotonic()
        return held

    def drop(self, key: str) -> None:
        self._files.pop(key, None)

    def _drop_if_lapsed(self, key: str) -> None:
        held = self._files.get(key)
        if held and (left := held.used + LEASE_SECONDS - time.monotonic()) > 0:
            timer = threading.Timer(left, self._drop_if_lapsed, [key])
            timer.daemon = True
            timer.start()
        else:
            self.drop(key)
