"""The sound of an archive's recordings, from the track and the channels that were judged."""

from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.archive.stored.catalogue import ListedRecording
from maskspeech.audio import Recording, Samples
from maskspeech.server.sound import Part, Sound


def samples(folder: ResultsFolder, listed: ListedRecording, part: Part) -> Samples:
    """Where each speaker has a channel, each turn is played from its own."""
    turns = folder.result(listed.number).segments if listed.speakers_by_channel else []
    cuts = [part.start, *(s.start for s in turns if part.start < s.start < part.end), part.end]
    pieces = []
    for start, end in pairwise(cuts):
        sound = _opened(listed.sound, listed.path, listed.track, folder.channel_at(listed.number, start, end))
        pieces.append(sound.samples(part.model_copy(update={"start": start, "end": end})))
    return np.concatenate(pieces)


def picture(listed: ListedRecording, part: Part) -> bytes:
    return _opened(listed.sound, listed.path, listed.track, listed.channel).picture(part)


@lru_cache(maxsize=6)
def _opened(key: str, path: Path, track: int | None, channel: int | None) -> Sound:
    """The key keeps the cache from giving what a file held before it was replaced."""
    return Sound(lambda: Recording(path, track, channel))
