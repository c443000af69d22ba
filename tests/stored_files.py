"""The files that earlier versions wrote, and how their scores are taken."""

from pathlib import Path

from scipy.signal import butter, lfilter

import maskspeech
from maskspeech.audio import RATE, read
from maskspeech.features import backbones

STORED = Path(__file__).parent / "promises" / "stored"
COMPACT = STORED / "0.1" / "models" / "compact.model"  # unlike the bundled model, it never changes
BACKBONE = "stored/backbone"
REPRODUCE = ("reproduce", "bottom-up", "corpus", "-o", "reproduced")
_CUTOFFS_HZ = (2000, 1400, 1000, 700, 500, 350, 250)


def use_stored_backbone(patch, folder):
    """In place of the Hub."""
    patch.setattr(backbones, "_from_hub", lambda source, revision: backbones.Backbone(source, "1", folder))


def model_scores(folder, model):
    """Of the corpus, and of ever duller copies, so that each model's scores run from low to high."""
    detector, paths = maskspeech.load(model), sorted(folder.glob("corpus/*/*/*.flac"))
    sounds = [*paths, *((lfilter(*butter(1, hz, fs=RATE), read(paths[0])), RATE) for hz in _CUTOFFS_HZ)]
    references = [None, paths[1]] if model.stem == "compact" else [None]
    return [detector.detect(sound, reference=each).p_mask for each in references for sound in sounds]


def packet_scores(folder, packets):
    result = maskspeech.load(folder / "models" / f"{packets.stem}.model").detect(packets)
    return {"p_mask": result.p_mask, "duration": result.duration, "speech_seconds": result.speech_seconds}
