"""Accuracy on speakers, masks and channels that a model never met. All masks are simulated.

Usage: python benchmarks/accuracy.py DATA [--development] [--jobs N] [MODEL...]

The models hear the same audio. Choose between designs with --development, on models trained from
recipes/development.toml; the test speakers choose nothing.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from held_out import figures, outcomes
from held_out.conditions import NO_CHANNEL
from held_out.masks import measured_curves
from held_out.speakers import speakers
from held_out.takes import takes
from joblib import Parallel, delayed

from maskspeech.audio import RATE, read
from maskspeech.evaluation.intervals import difference_interval
from maskspeech.model.file import load_model

KINDS = ("blind", "referenced")


def judged(speaker, data, paths, seed):
    """(model's number, condition, family, verdicts, segments) for each take and model."""
    scorers = [load_model(path).scorer for path in paths]
    ambiences = [read(path) for path in sorted((data / "noise").glob("*.ogg"))]
    found = []
    for take in takes(speaker, measured_curves(data), ambiences, np.random.default_rng(seed)):
        for number, scorer in enumerate(scorers):
            heard = outcomes.heard_versions(scorer, take)
            verdicts, segments = list(outcomes.clip_verdicts(scorer, take, heard)), []
            if "timeline" in heard:
                verdicts += outcomes.timeline_verdicts(scorer, take, heard)
                segments.append(outcomes.segment_counts(scorer, take, heard))
            found.append((number, take.condition, take.family, verdicts, segments))
    return found


def table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |")
    print()


def headlines(own):
    blind, referenced, timeline = (
        own.verdicts[NO_CHANNEL, *key]
        for key in (("blind", 5), ("referenced", 5), ("referenced", "timeline"))
    )
    cells = {}
    for name, verdicts in (("Blind", blind), ("Referenced", referenced), ("Timeline", timeline)):
        clear, masked = ([v for v in verdicts if v[1].masked == worn] for worn in (False, True))
        decided = [v for v in verdicts if v[1].label in ("clear", "mask")]
        cells |= {
            f"{name}: UAR": figures.uar(verdicts),
            f"{name}: false alarms": figures.share(clear, lambda v: v.p_mask is None or v.p_mask >= 0.5),
            f"{name}: misses": figures.share(masked, lambda v: v.p_mask is None or v.p_mask < 0.5),
            f"{name}: uncertain": figures.share(verdicts, lambda v: v.label == "uncertain"),
            f"{name}: right when decided": figures.share(decided, lambda v: (v.label == "mask") == v.masked),
            f"{name}: calibration error": figures.calibration_error(verdicts),
        }
    return cells | {
        "False mask segments per 10 min": figures.false_segments(own.segments[NO_CHANNEL]),
        "Masked stretches of 10 s found": figures.stretches_found(own.segments[NO_CHANNEL]),
        **{
            f"Labelled mask: {name}": figures.share(verdicts, lambda v: v.label == "mask")
            for name, verdicts in own.decoys.items()
        },
    }


def details(own):
    rows = [
        NO_CHANNEL,
        *sorted(set(own.segments) - {NO_CHANNEL}, key=lambda row: (row.endswith("alone"), row)),
    ]
    lengths = (*outcomes.CLIP_SECONDS, "timeline")
    for kind in KINDS:
        table(
            [kind, *(f"{length} s" for length in lengths[:-1]), "timeline", "calibration error, 5 s"],
            [
                [
                    row,
                    *(figures.uar(own.verdicts[row, kind, length]) for length in lengths),
                    figures.calibration_error(own.verdicts[row, kind, 5]),
                ]
                for row in rows
            ],
        )
    table(
        ["referenced", "false mask segments per 10 min", "masked stretches found"],
        [
            [row, figures.false_segments(own.segments[row]), figures.stretches_found(own.segments[row])]
            for row in rows
        ],
    )


def report(names, results):
    columns = [headlines(own) for own in results]
    table(["5-s clips, no channel", *names], [[row, *(each[row] for each in columns)] for row in columns[0]])
    for name, own in zip(names[1:], results[1:], strict=True):
        for key in (("blind", 5), ("referenced", 5), ("referenced", "timeline")):
            low, high = difference_interval(
                *(figures.confusions(each.verdicts[NO_CHANNEL, *key]) for each in (results[0], own))
            )
            print(f"{names[0]} minus {name}, {key}: {figures.percent((low + high) / 2, (low, high))}")
    for name, own in zip(names, results, strict=True):
        print(f"\n{name}\n")
        details(own)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=[None])
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_intermixed_args()
    people = speakers(options.data, options.development)
    for model in map(load_model, options.models):
        if met := {speaker.name for speaker in people} & set(model.speakers):
            sys.exit(f"{model.name} has heard {len(met)} of these speakers")
    minutes = sum(len(speaker.speech) for speaker in people) / RATE / 60
    print(f"{len(people)} speakers, {minutes:.1f} distinct minutes. All masks are simulated.\n")
    work = (
        delayed(judged)(speaker, options.data, options.models, (int(options.development), number))
        for number, speaker in enumerate(people)
    )
    results = [figures.Outcomes() for _ in options.models]
    for speaker, found in zip(people, Parallel(options.jobs, return_as="generator")(work), strict=True):
        for number, *outcome in found:
            results[number].add(speaker, *outcome)
    report([Path(path or "bundled").stem for path in options.models], results)


if __name__ == "__main__":
    main()
