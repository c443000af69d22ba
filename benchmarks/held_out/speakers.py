"""Who is tested, and on whom designs are chosen."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maskspeech.audio import RATE, read
from maskspeech.corpus.load import load_corpus

RECIPES = Path(__file__).parents[2] / "recipes"
FOLDERS = ("german", "english-long", "english-phones", "english-many")
LONGEST_SECONDS = 60


@dataclass(frozen=True)
class Speaker:
    name: str
    folder: str
    speech: np.ndarray  # their files joined, in whole seconds


def excluded(recipe):
    return set(tomllib.loads((RECIPES / f"{recipe}.toml").read_text())["exclude_speakers"])


def speakers(data, development):
    """The test speakers are those that the bundled recipe excludes, and the German actors."""
    names = excluded("development") - excluded("bundled") if development else excluded("bundled")
    found = []
    for folder in FOLDERS:
        files = defaultdict(list)
        for item in load_corpus(data / folder).items:
            if (not development) if folder == "german" else item.speaker in names:
                files[item.speaker].append(item.path)
        for name, paths in sorted(files.items()):
            speech = np.concatenate([read(path) for path in paths])
            found.append(Speaker(name, folder, speech[: min(len(speech) // RATE, LONGEST_SECONDS) * RATE]))
    return found
