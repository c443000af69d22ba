"""Who speaks in each second, and how turns or channels tell that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from maskspeech.timelines.interval import Interval

NOBODY = -1
_LEAST_SECOND_VOICE_SECONDS = 0.1  # Turns are seldom marked more exactly.
_CROSSTALK_DB = 6.0  # A channel this far below the loudest only overhears it.
_TAKING_TURNS_DB = 8.0  # The balance of the channels moves by this much when people take turns.


@dataclass(frozen=True)
class SpeakerSpans:
    names: tuple[str, ...]
    speaker: NDArray[np.int64]  # Each second has the number of whoever speaks most in it, or NOBODY.
    shared: NDArray[np.bool_]  # It is true where somebody else speaks in that second too.


def numbered_speakers(speaker: NDArray[np.int64], shared: NDArray[np.bool_]) -> SpeakerSpans:
    """Numbers voices that have no names, in the order in which they first speak."""
    order = list(dict.fromkeys(speaker[speaker != NOBODY].tolist()))
    renumbered = np.full(max(order, default=0) + 2, NOBODY)
    renumbered[order] = range(len(order))
    return SpeakerSpans(tuple(f"speaker {at + 1}" for at in range(len(order))), renumbered[speaker], shared)


def one_speaker(seconds: int) -> SpeakerSpans:
    return numbered_speakers(np.zeros(seconds, np.int64), np.zeros(seconds, np.bool_))


def from_turns(turns: Sequence[Interval], seconds: int) -> SpeakerSpans:
    """
    >>> spans = from_turns([Interval(0, 1.7, speaker="Ann"), Interval(1.7, 2.95, speaker="Bo")], 4)
    >>> spans.speaker.tolist(), spans.shared.tolist()
    ([0, 0, 1, -1], [False, True, False, False])
    """
    by_name: dict[str, list[Interval]] = {}
    for turn in turns:
        by_name.setdefault(turn.speaker or "", []).append(turn)
    speaker, (most, next_most) = np.full(seconds, NOBODY), np.zeros((2, seconds))
    for number, own in enumerate(by_name.values()):
        spoken = np.zeros(seconds)
        for turn in own:
            touched = np.arange(np.clip(int(turn.start), 0, seconds), np.clip(int(turn.end) + 1, 0, seconds))
            spoken[touched] += np.minimum(turn.end, touched + 1) - np.maximum(turn.start, touched)
        speaker[spoken > most] = number
        most, next_most = np.maximum(most, spoken), np.maximum(next_most, np.minimum(most, spoken))
    return SpeakerSpans(tuple(by_name), speaker, next_most > _LEAST_SECOND_VOICE_SECONDS)


def from_channels(level_db: NDArray[np.floating], speech: NDArray[np.floating]) -> SpeakerSpans:
    """Each person has a channel, whose microphone also hears the others, more faintly.

    Both arrays are (channels, seconds), and `speech` holds the share of speech in each second.
    """
    speaking = speech > 0
    level_db = np.where(speaking, level_db - _gains_db(level_db, speaking)[:, None], -np.inf)
    near = (level_db > level_db.max(axis=0) - _CROSSTALK_DB) & (speech > _LEAST_SECOND_VOICE_SECONDS)
    names = tuple(f"channel {number + 1}" for number in range(len(speech)))
    speaker = np.where(speaking.any(axis=0), level_db.argmax(axis=0), NOBODY)
    return SpeakerSpans(names, speaker, near.sum(axis=0) > 1)


def _gains_db(level_db: NDArray[np.floating], speaking: NDArray[np.bool_]) -> NDArray[np.floating]:
    """Gives the level of each channel's own speaker. A channel that only overhears gets the loudest one's."""
    peaks = np.full(len(level_db), -np.inf)
    for channel in np.flatnonzero(speaking.any(axis=1)):
        peaks[channel] = np.percentile(level_db[channel, speaking[channel]], 90)
    gains = np.full(len(peaks), peaks.max() if speaking.any() else 0)
    for channel in np.flatnonzero(speaking.any(axis=1)):
        balance = (level_db[channel] - level_db[peaks.argmax()])[speaking[channel]]
        if np.ptp(np.percentile(balance, (10, 95))) > _TAKING_TURNS_DB or balance.mean() > 0:
            gains[channel] = peaks[channel]
    return gains
