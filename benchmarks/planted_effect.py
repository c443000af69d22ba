"""Does the by-class table find a simulated mask that covers only the fricatives?

Usage: python benchmarks/planted_effect.py DATA

Three recordings of each speaker of DATA/english-long are used, once clear and once altered.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from processes import write_wav
from scipy.ndimage import uniform_filter1d

from maskspeech.audio import RATE, read
from maskspeech.features.phones.decoder import decode_frames
from maskspeech.features.phones.inventory import CLASS_OF_PHONE, CLASSES
from maskspeech.features.phones.segments import to_segments
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.corpus.splits import training_roles
from maskspeech.research.evaluation import sounds
from maskspeech.research.training.recipe import load_recipe
from maskspeech.research.training.train import TrainingOptions, train
from maskspeech.simulation.curves import FLAT
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear
from maskspeech.support.reports.tables import range_text

RECORDINGS, SECONDS = 3, 5
FADE_SAMPLES = 80


def main(data, folder):
    taken = Counter()
    for item in load_corpus(data / "english-long").items:
        taken[item.speaker] += 1
        if taken[item.speaker] > RECORDINGS:
            continue
        samples = read(item.path)[: SECONDS * RATE]
        fricative = np.zeros(len(samples))
        for segment in to_segments(decode_frames(samples)):
            fricative[round(segment.start * RATE) : round(segment.end * RATE)] = (
                "fricative" in CLASSES[CLASS_OF_PHONE[segment.index]]
            )
        share, clear = uniform_filter1d(fricative, FADE_SAMPLES), wear(samples, FLAT)
        masked = share * wear(samples, NAMED_CURVES["cloth"]) + (1 - share) * clear
        for label, version in (("clear", clear), ("mask", masked)):
            (folder / label / item.speaker).mkdir(parents=True, exist_ok=True)
            write_wav(folder / label / item.speaker / f"{item.path.stem}.wav", version)
    corpus = load_corpus(folder)
    model = train(load_recipe("phonetic"), corpus, TrainingOptions()).model
    counts, _ = sounds.frame_counts(model.scorer, training_roles(corpus, 0).test)
    for score in sounds.ranked(sounds.by_class(counts)):
        print(f"{score.name}: {100 * score.uar:.1f} % ({range_text(score.interval)}), {score.frames} frames")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
