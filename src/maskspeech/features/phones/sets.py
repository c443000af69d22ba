"""Phone labels as feature sets, so that they are cached, exported and named in models like any other.

`phones` decodes with the English model, and `phones:FOLDER` with another.
"""

from functools import partial
from pathlib import Path

import numpy as np

from maskspeech.audio import RATE, Samples
from maskspeech.features.phones.acoustic import digest
from maskspeech.features.phones.decoder import decode_chunks, decode_stream
from maskspeech.features.phones.inventory import CLASS_OF_PHONE, CLASSES, PHONES
from maskspeech.features.phones.segments import CHUNK_FRAMES, HOP, Labels
from maskspeech.features.sets import FeatureSet

PHONE, CLASS = 0, 1  # columns

labelled_set = partial(
    FeatureSet,
    columns=("phone", "class"),
    frames=CHUNK_FRAMES,
    hop_seconds=HOP / RATE,
    labels=(PHONES, CLASSES),
)


def as_columns(labels: Labels) -> Samples:
    return np.stack([labels, CLASS_OF_PHONE[labels]], axis=-1).astype(np.float32)


def named(name: str) -> FeatureSet:
    given = name.partition(":")[2]
    folder = Path(given).expanduser().absolute() if given else None
    return labelled_set(
        name,
        version=1 + (digest(folder) if folder else 0),
        compute=lambda chunks: as_columns(decode_chunks(chunks, folder)),
        continuous=lambda blocks: map(as_columns, decode_stream(blocks, folder)),
    )
