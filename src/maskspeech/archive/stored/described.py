"""Recognising the recordings of an older folder, which kept no fingerprints.

`migration.py` describes each by its name, size and time, and by some seconds of its evidence. A description
is replaced by a fingerprint as soon as `detect` meets the recording.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import PurePath

import numpy as np

from maskspeech.archive.fingerprint import Fingerprint
from maskspeech.archive.listing import Listing, shared_ending, size_and_stamp
from maskspeech.archive.stored.database import Database, Row
from maskspeech.audio import Recording
from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.options import Options
from maskspeech.detection.recordings import read
from maskspeech.model.file import load_model
from maskspeech.model.voices import LEVEL_DB
from maskspeech.support.errors import AudioError
from maskspeech.support.tables.text import folded

# Nine in ten seconds of a described sound are this close to it. 2 dB less treble moves the sums by 9 %.
_MOST_DB_APART, _MOST_SUMS_APART = 0.2, 0.03
_ANSWERED, _EXPORTED = "sound IN (SELECT sound FROM steps)", "sound IN (SELECT sound FROM versions)"


def described_sounds(database: Database, fingerprint: Fingerprint, found: Listing, is_new: bool) -> list[str]:
    """The keys of those that this recording is. There are several if the old folder had copies of it.

    A sound that the folder has met before was then compared with all, so only its place is tried again.
    """

    def fitting(condition: str) -> Iterator[str]:
        rows = database.query(
            "SELECT * FROM sounds WHERE level IS NULL AND coalesce(abs(seconds - :seconds) < 0.1, 1) "
            f"AND (hint = :hint OR {is_new}) AND ({condition})",
            hint=found.hint,
            seconds=fingerprint.seconds,
        )
        rows.sort(key=lambda row: -shared_ending(PurePath(row["description"]["path"]), found.path))
        is_first = True
        for row in rows:
            # A name alone cannot show that two recordings are copies.
            if (row["description"]["heard"] or is_first) and fits(row, fingerprint, found):
                is_first = False
                yield row["sound"]

    # Few have answers, but all may have label files, so those are searched only if nothing else fits.
    likely = f"{_ANSWERED} OR hint = :hint AND {_EXPORTED}"
    return list(fitting(likely)) or list(islice(fitting(_EXPORTED), 1))


def fits(sound: Row, fingerprint: Fingerprint, found: Listing) -> bool:
    old, stamp = sound["description"], size_and_stamp(found.path)[1]
    is_read_alike = (old["track"], old["channel"]) == (found.track, found.channel)
    if is_read_alike and sound["hint"] == found.hint and old["stamp"] == stamp.split()[:2]:
        return True
    if old["seconds"] is not None and abs(old["seconds"] - fingerprint.seconds) > 0.1:
        return False
    if not old["heard"]:
        return is_read_alike and folded(PurePath(old["path"]).stem) == folded(found.path.stem)
    try:
        now = _evidence(found, stamp, old["by_channel"])
    except AudioError:
        return False
    return sum(_agrees(now, *each) for each in old["heard"]) >= 0.9 * len(old["heard"])


@lru_cache(maxsize=2)
def _evidence(found: Listing, _stamp: str, by_channel: bool) -> RecordingEvidence:
    """The stamp keeps the cache from giving what a file held before it was replaced."""
    model = load_model()
    options = Options.of(model, speakers="channels" if by_channel else "auto")
    return read(model, found.path, Recording(found.path, found.track, found.channel), options).evidence


def _agrees(now: RecordingEvidence, second: int, level_db: float, sums: list[float]) -> bool:
    """The evidence holds the level multiplied by the seconds of speech."""
    if second >= len(now.rows):
        return False
    speech = now.gate_seconds[second]
    if abs(now.voices[second, LEVEL_DB] - level_db * speech) >= _MOST_DB_APART * speech:
        return False
    return not sums or bool(
        np.linalg.norm(now.scorer[second] - sums) <= _MOST_SUMS_APART * np.linalg.norm(sums)
    )
