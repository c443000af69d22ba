"""How often `detect --same-microphone` is right. All masks are simulated.

Usage: python benchmarks/same_microphone.py DATA [--development] [--model FILE] [--cache DIR]

It draws groups from people who share a microphone, and masks a share of them throughout. Each gives
one recording of up to 20 s. Settings are chosen with --development alone.
"""

import argparse
import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from held_out import figures
from held_out.settings import development_settings, real_settings

from maskspeech.audio import RATE
from maskspeech.detection.answers import Correction
from maskspeech.detection.evidence import RecordingEvidence, evidence_rows
from maskspeech.detection.options import Options
from maskspeech.detection.others.together import judge_together
from maskspeech.detection.recordings import prepare
from maskspeech.features import voice
from maskspeech.model.file import load_model

SHARES = {"a tenth": 0.1, "half": 0.5, "nine tenths": 0.9}
RECORDINGS_PER_CELL = 300


@dataclass(frozen=True)
class Verdict:
    name: str
    masked: bool
    p_mask: float | None
    has_mask_segment: bool


def accuracy(data, development, model, cache):
    for title, people in settings(data, development, cache).items():
        takes = {each.name: [prepared(model, features) for features in each.takes] for each in people}
        print(
            f"\n{title}, {len(people)} people\n\n| | Blind | `--same-microphone` | Three known | Six known |"
        )
        print("|---|---|---|---|---|")
        for name, share in SHARES.items():
            known = (0, 3, 6) if share == 0.5 else (0, 3)
            cells = [figures.uar(verdicts(takes, share, each)) for each in (None, *known)]
            print(f"| UAR, {name} masked | {' | '.join(cells)} |")
        for name, share in {"nobody": 0, "half": 0.5, "everybody": 1}.items():
            cells = [with_mask_segment(verdicts(takes, share, each), share > 0) for each in (None, 0, 3)]
            whom = "masked people" if share else "people"
            print(
                f"| {name.capitalize()} masked: {whom} with a `mask` segment | {' | '.join(cells)} |",
                flush=True,
            )


def settings(data, development, cache):
    """The features do not depend on the model."""
    kept = cache and cache / f"{'development' if development else 'test'}.pickle"
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes())
    found = (development_settings if development else real_settings)(data, np.random.default_rng(0))
    if kept:
        kept.write_bytes(pickle.dumps(found))
    return found


def prepared(model, features):
    rows = evidence_rows(model, {voice.NAME: features}, np.ones(len(features), np.float32))
    evidence = RecordingEvidence(rows, len(rows), RATE, bool(model.voices))
    return prepare(model, evidence, Options(), "a take")


def verdicts(takes, share, known):
    """On all but the `known` people, whose recordings a listener has answered. None means no group."""
    rng, names, found = np.random.default_rng(0), list(takes), []
    for _ in range(1 if share == 0 and not known else -(-RECORDINGS_PER_CELL // len(names))):
        masked = rng.permutation(len(names)) < round(share * len(names))
        answered = rng.permutation(len(names)) < (known or 0)
        group = []
        for name, is_masked, is_answered in zip(names, masked, answered, strict=True):
            take = takes[name][rng.integers(1, len(takes[name])) * is_masked]
            answer = Correction([(0, take.evidence.duration)], "the truth", "mask" if is_masked else "clear")
            take = take.corrected([answer] if is_answered else [])
            group.append(replace(take, options=Options(microphone=None if known is None else "one")))
        for at, each in enumerate(judge_together(group)):
            labels = {segment.label for segment in each.segments}
            if not answered[at]:
                found.append(Verdict(names[at], bool(masked[at]), each.p_mask, "mask" in labels))
    return found


def with_mask_segment(verdicts, masked):
    return figures.pooled(
        [(each.name, each.has_mask_segment, 1) for each in verdicts if each.masked == masked]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the features for the next run")
    given = parser.parse_args()
    accuracy(given.data, given.development, load_model(given.model), given.cache)


if __name__ == "__main__":
    main()
