"""Whether a worker has room for its streams, judged by the time that its latest batches took."""

import math
import time

_FULL_SHARE = 0.7  # A worker that needs more of its time has none left for bursts and for relearning.
_MEMORY_SECONDS = 2.0
_LATE_SECONDS = 0.12
_ALWAYS_TAKEN = 4  # With so few, the streams are not what makes the machine slow.


class Load:
    """It keeps two sums that fade with time: the seconds of work, and the seconds of audio scored."""

    def __init__(self) -> None:
        self._work_seconds = self._audio_seconds = 0.0
        self._updated, self._overloaded_at = time.monotonic(), -math.inf

    def add(self, work_seconds: float, audio_seconds: float) -> None:
        now = time.monotonic()
        kept = math.exp((self._updated - now) / _MEMORY_SECONDS)
        self._work_seconds = kept * self._work_seconds + work_seconds
        self._audio_seconds = kept * self._audio_seconds + audio_seconds
        self._updated = now

    def is_too_much(self, streams: int, waiting_seconds: float) -> bool:
        """Whether the worker is under pressure, and so many streams at the pace of speech would keep it so.

        Neither sign is enough alone. One recording that is sent at full speed keeps a worker busy, and a
        second of audio costs far more in a small batch than it will in a large one.
        """
        self.add(0, 0)
        is_pressed = self._work_seconds > _FULL_SHARE * _MEMORY_SECONDS or waiting_seconds > _LATE_SECONDS
        needs_too_long = streams * self._work_seconds > _FULL_SHARE * self._audio_seconds
        return streams > _ALWAYS_TAKEN and is_pressed and needs_too_long

    def is_overloaded(self, streams: int, waiting_seconds: float) -> bool:
        """Whether too many streams have lately made each other wait.

        Streams that come all at once are in before their load shows. It takes a while to sort them out.
        """
        if waiting_seconds > _LATE_SECONDS and self.is_too_much(streams, waiting_seconds):
            self._overloaded_at = time.monotonic()
        return time.monotonic() - self._overloaded_at < _MEMORY_SECONDS
