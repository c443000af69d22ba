"""A tiny corpus whose masks are so deep that a tiny network finds them."""

from scipy.signal import lfilter
from voices import voice, write_wav

TINY_LLA = {
    "filters": 16,
    "hidden": [16, 8],
    "dropout": [0.1],
    "batch": 128,
    "epochs": 2,
    "learning_rate": 0.01,
}


def muffled_corpus(folder, train=5, devel=4, seconds=2):
    """Each speaker has one clear and one masked recording."""
    for speaker in range(train + devel):
        clear = voice(seconds, speaker)
        for label, samples in {"clear": clear, "mask": lfilter([0.3], [1, -0.7], clear)}.items():
            write_wav(
                folder / ("train" if speaker < train else "devel") / label / f"s{speaker}" / "a.wav", samples
            )
    return folder
