"""What `train --init bundled` keeps and gains when each speaker is in one class.

Usage: python benchmarks/adaptation_one_class.py DATA

Every other speaker of DATA/one-microphone wears a simulated surgical mask. The model learns from half of the
speakers, and is scored blind on the others. DATA/check then shows what is left of its verdicts elsewhere:
on the clips against their references and blind, and on the timelines with no reference.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import write_wav

import maskspeech
from maskspeech.audio import read
from maskspeech.model.file import load_model, save_model
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.evaluation.scores import score
from maskspeech.research.training.recipe import load_recipe
from maskspeech.research.training.train import TrainingOptions, train
from maskspeech.simulation.curves import FLAT
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear

MASKS = {"clear": FLAT, "mask": NAMED_CURVES["surgical"]}


def record(items, folder):
    """Each learning speaker once, and each of the others in both classes."""
    for number, item in enumerate(items):
        learns = number % 4 < 2
        for label in [list(MASKS)[number % 2]] if learns else MASKS:
            path = folder / ("learn/train" if learns else "score") / label / item.speaker / "speech.wav"
            path.parent.mkdir(parents=True)
            write_wav(path, wear(read(item.path), MASKS[label]))


def timeline_errors(model, folder):
    """The shares of the seconds with speech that are right, and wrong. The rest are uncertain."""
    pairs, detector = [], maskspeech.load(model)
    for path in sorted(folder.glob("*.flac")):
        truth = [line.split() for line in path.with_suffix(".txt").read_text().splitlines()]
        seconds = [label for start, end, label in truth for _ in range(int(start), int(end))]
        for each in detector.detect(path).segments:
            if each.p_mask is not None:
                pairs += [(each.label, label) for label in seconds[int(each.start) : int(each.end)]]
    found, true = np.array(pairs).T
    return np.mean(found == true), np.mean((found != true) & (found != "uncertain"))


def main(data, folder):
    record(load_corpus(data / "one-microphone").items, folder)
    adapted = train(load_recipe("compact"), load_corpus(folder / "learn"), TrainingOptions(init=load_model()))
    save_model(adapted.model, folder / "adapted.model")
    others, clips = load_corpus(folder / "score").items, load_corpus(data / "check").items
    for name, path in (("bundled", None), ("adapted", folder / "adapted.model")):
        model = load_model(path)
        uars = [
            100 * score(predict(model, items, blind=blind)).uar
            for items, blind in ((others, True), (clips, False), (clips, True))
        ]
        right, wrong = timeline_errors(path, data / "check" / "timelines")
        print(
            "{}: UAR {:.1f} % blind on this microphone; on check, {:.1f} % with references and {:.1f} % "
            "blind; timelines {:.1%} right and {:.1%} wrong".format(name, *uars, right, wrong)
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
