"""Writes a tiny file of each format, and the scores that this version gives with them.

Usage: python tests/promises/make_stored.py tests/promises/stored/NAME

Run it for a release that changes a format, and commit the new folder. Never change an earlier one.
All audio is cut from the demo's synthetic voice, so the speakers are made up.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))

from backbones import set_flags, tiny_backbone
from commands import succeed
from muffled import TINY_LLA
from stored_files import BACKBONE, REPRODUCE, model_scores, packet_scores, use_stored_backbone
from voices import write_wav

from maskspeech.archive.answering import answer, rename
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.audio import RATE, read
from maskspeech.model.file import BUNDLED
from maskspeech.research.experiments import bottom_up
from maskspeech.timelines.interval import Interval

VOICE = Path(__file__).parents[2] / "demo" / "voice.opus"
LLA = TINY_LLA | {"epochs": 6}
SYSTEMS = {
    "lla": ("lla", LLA),
    "lla-int8": ("lla", LLA | {"export": "int8", "aggregation": "mean", "vad": "true"}),
    "lla-mfcc": ("lla-mfcc", LLA),
    "lla-plp-and": ("lla-plp", LLA | {"trials": 2}),
    "generic": ("generic", {}),
    "phonetic": ("phonetic", {}),
    "clusters": ("clusters", {"clusters": 16}),
    "functionals": ("functionals", {}),
    "boaw": ("boaw", {"words": 40}),
    "audeep": ("audeep", {"features": "audeep-60", "hidden": 4, "epochs": 4, "batch": 8}),
    "deepspectrum": ("deepspectrum", {"backbone": BACKBONE}),
}
FUSION = 'scorer = "fusion"\nmembers = ["models/boaw.model", "models/lla-mfcc.model"]\nweights = [2, 1]\n'


def simulated(folder, scratch, speakers, recordings, seconds, *options):
    voice, length = read(VOICE), round(seconds * RATE)
    for number in range(speakers * recordings):
        path = scratch / f"{folder.name}-speech" / f"s{number % speakers}" / f"{number}.wav"
        write_wav(path, voice[number * length :][:length])
    succeed("simulate", path.parents[1], "-o", folder, "--no-channel", *options)
    return folder


def write_models(scratch):
    # So deep that tiny systems learn it. The stored corpus's lighter masks then get scores of all sizes.
    (scratch / "deep.csv").write_text("frequency,dB\n250,0\n1000,0\n2000,-14\n4000,-22\n7000,-22\n")
    corpus = simulated(scratch / "training", scratch, 10, 1, 3, "--mask", scratch / "deep.csv")
    Path("models").mkdir()
    shutil.copy(BUNDLED, "models/compact.model")
    for name, (system, settings) in SYSTEMS.items():
        succeed("train", corpus, "--system", system, *set_flags(settings), "-o", f"models/{name}.model")
    Path("fusion.toml").write_text(FUSION)
    succeed("train", corpus, "--system", "fusion.toml", "-o", "models/fusion.model")
    Path("fusion.toml").unlink()


def write_project(folder):
    """Recordings and their results, with answers from the review and from a corrected label file."""
    with tempfile.TemporaryDirectory(prefix="project-") as scratch, contextlib.chdir(scratch):
        voice = read(VOICE)
        for number, name in enumerate(("a", "Zoë b")):
            write_wav(Path("recordings", f"{name}.wav"), voice[number * 4 * RATE :][: 4 * RATE])
        detect = ("detect", "recordings", "-o", "results", "--speakers", 1, "--jobs", 1)
        succeed(*detect)
        with ResultsFolder("results") as results:
            number = results.find("recordings/a.wav").number
            rename(results, number, "speaker 1", "Ann")
            answer(results, number, [Interval(0, 1.5, "mask")])
        for kind in ("textgrid", "elan", "audacity"):
            succeed(*detect, "--format", kind)
        Path("results/corrected").mkdir(exist_ok=True)
        Path("results/corrected/Zoë b.txt").write_text("1\t3\tmask!\n", "utf-8")
        succeed(*detect)
        shutil.copytree(".", folder, ignore=shutil.ignore_patterns("*.xlsx", "*.lock"))


def main(folder):
    folder.mkdir(parents=True)
    os.chdir(folder)
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MASKSPEECH_CACHE", scratch)
        patch.setitem(bottom_up.CLUSTERS, "small", (16,))
        use_stored_backbone(patch, tiny_backbone(folder / "backbone"))
        simulated(Path("corpus"), Path(scratch), 3, 2, 0.6, "--devel-speakers", "s2")
        write_models(Path(scratch))
        Path("packets").mkdir()
        talk = write_wav(Path(scratch, "talk.wav"), read(VOICE)[: round(2.5 * RATE)])
        for model in ("compact", "generic"):
            succeed("encode", talk, "--model", f"models/{model}.model", "-o", f"packets/{model}.packets")
        write_project(folder / "project")
        succeed(*REPRODUCE)
        for derived in set(Path("reproduced").glob("*.*")) - {Path("reproduced/systems.csv")}:
            derived.unlink()
        scores = {
            "models": {path.stem: model_scores(folder, path) for path in sorted(folder.glob("models/*"))},
            "packets": {path.stem: packet_scores(folder, path) for path in sorted(folder.glob("packets/*"))},
        }
    Path("scores.json").write_text(json.dumps(scores, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
