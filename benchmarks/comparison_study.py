"""What a phonetician relies on in `compare`: the classes of sound, the intervals, and Praat's measures.

Usage: python benchmarks/comparison_study.py DATA [sounds|coverage|praat ...]

All masks are simulated. `praat` needs the program of that name.
"""

import csv
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from phone_accuracy import UNKNOWN, reference
from praatio import textgrid
from processes import write_wav

import maskspeech
from maskspeech.audio import RATE, find_audio, read
from maskspeech.comparison.jackknife import grouping
from maskspeech.comparison.pairing.matching import ComparisonJob
from maskspeech.comparison.pairs import measure_job
from maskspeech.comparison.phonetic.sounds import SOUND_CLASS_OF_PHONE, SOUND_CLASSES
from maskspeech.comparison.spectrum.bands import DEPTH_HZ, mean_loss
from maskspeech.comparison.tally import Tally
from maskspeech.features.phones.decoder import decode_frames
from maskspeech.features.phones.segments import HOP, to_segments
from maskspeech.simulation.channels import filtered, rms
from maskspeech.simulation.masks import NAMED_CURVES

CLOTH = NAMED_CURVES["cloth"]
SENTENCES, CLASSES = 12, SOUND_CLASSES[1:]
POOL, TRIALS, SPEAKERS = 251, 1000, (5, 10, 20, 50, 100)
PRAAT_FILES = 10
SCRIPT = Path(__file__).with_name("comparison_measures.praat")


def sounds(data, scratch):
    """A speaker's neutral sentences behind a mask, with one class at a time made 10 dB quieter as well."""
    files = sorted((data / "german").glob("13???N?.flac"))[:SENTENCES]
    sentences = [samples[: len(samples) // HOP * HOP] for samples in map(read, files)]
    labels = [
        reference(file.parent / "phones" / f"{file.stem}.lablaut", len(samples) // HOP)
        for file, samples in zip(files, sentences, strict=True)
    ]
    phones = np.concatenate(labels)
    speech, phones = np.concatenate(sentences), np.where(phones == UNKNOWN, 0, phones)
    clear, grid = write_wav(scratch / "clear.wav", speech / 2), textgrid.Textgrid()
    grid.addTier(
        textgrid.IntervalTier("ipa", [(each.start, each.end, each.phone) for each in to_segments(phones)])
    )
    grid.save(str(clear.with_suffix(".TextGrid")), "long_textgrid", includeBlankSpaces=True)

    def replayed(name, phones):
        quieter = np.repeat(np.array(SOUND_CLASSES)[SOUND_CLASS_OF_PHONE[phones]] == name, HOP)
        gain = np.convolve(np.where(quieter, 10**-0.5, 1), np.ones(32) / 32, "same")
        return np.pad(filtered(speech * gain.astype(np.float32), CLOTH), (RATE // 3, 0)), RATE

    # In the last run, the phones that are made quieter are those that the decoder puts in the class.
    runs = (
        ("TextGrid", True, phones),
        ("decoder", False, phones),
        ("decoder's own", False, decode_frames(speech)),
    )
    for source, textgrids, changed in runs:
        sides = {name: replayed(name, changed) for name in ("none", *CLASSES)}
        results = maskspeech.compare(clear, sides, textgrids=textgrids, jobs=1)
        rows = {each.mask: {row.name: row.loss_db for row in each.sound_classes} for each in results}
        for name in CLASSES:
            moves = {row: rows[name].get(row, np.nan) - before for row, before in rows["none"].items()}
            own, others = moves.pop(name, np.nan), np.abs([*moves.values()]).max()
            print(f"{source}, {name}: its row moves {own:.1f} dB, others at most {others:.1f}")


def coverage(data, scratch):
    """Studies are drawn from a pool of measured speakers, whose masks' mean depth is known."""
    rng, pools = np.random.default_rng(0), defaultdict(list)
    for file in find_audio(data / "english-many")[:POOL]:
        speech = read(file)
        halves, spread = np.array_split(speech, 2), rng.normal(0, 1.5)
        # Each half is the clear side once, so that the pool's texts add nothing to its mean.
        for (first, second), depth in zip((halves, halves[::-1]), (7 + spread, 7 - spread), strict=True):
            for kind, other in (("two takes", second), ("replays", first)):
                sides = first, filtered(other, CLOTH.with_depth(depth))
                clear, masked = (
                    (side + rng.normal(size=len(side)) * rms(speech) * 10 ** (-50 / 20), RATE)
                    for side in sides
                )
                pools[kind].append(measure_job(ComparisonJob(clear, {"": masked}), False, {}, 1)[""])
    for kind, pool in pools.items():
        for count in SPEAKERS:
            depths, intervals = zip(*(study(pool, count, rng) for _ in range(TRIALS)), strict=True)
            low, high = np.array(intervals, float).T
            print(
                f"{kind}, {count} speakers: covered in {100 * np.mean((low <= 7) & (high >= 7)):.1f} %; "
                f"mean {np.mean(depths):.2f} dB of 7, median interval ± {np.median(high - low) / 2:.2f}"
            )


def study(pool, count, rng):
    tally, (_, groups) = Tally(), grouping(range(count))
    for speaker, drawn in enumerate(rng.integers(len(pool), size=count)):
        found = pool[drawn]
        tally.add(groups[speaker], replace(found, pair=replace(found.pair, speaker=str(speaker))))
    return tally.curve.figure(mean_loss(tally.curve.db, DEPTH_HZ))


def praat(data, scratch):
    """The table's rows for whole recordings, against a script that Praat runs on the same files."""
    files = find_audio(data / "english-long")[::7][:PRAAT_FILES]
    for number, file in enumerate(files):
        (scratch / "study" / f"s{number}").mkdir(parents=True)
        write_wav(scratch / "study" / f"s{number}" / "clear.wav", read(file))
        write_wav(scratch / "study" / f"s{number}" / "cloth.wav", filtered(read(file), CLOTH))
    maskspeech.compare(scratch / "study", phones=False, measures=scratch / "table.csv", jobs=1)
    gaps = defaultdict(list)
    for row in csv.DictReader((scratch / "table.csv").read_text("utf-8").splitlines()):
        command = ["praat", "--run", "--no-pref-files", SCRIPT, row["file"]]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        for name, value in map(str.split, printed.splitlines()):
            theirs = np.nan if value == "--undefined--" else round(float(value), 3)
            both_empty = np.isnan(theirs) and not row[name]
            gaps[name].append(0 if both_empty else abs(float(row[name] or "nan") - theirs))
    for name, each in gaps.items():
        print(f"{name}: equal in {each.count(0)} of {len(each)}, at most {np.max(each):.3f} apart")


def main(data, *parts):
    for part in parts or ("sounds", "coverage", "praat"):
        with tempfile.TemporaryDirectory() as scratch:
            {"sounds": sounds, "coverage": coverage, "praat": praat}[part](Path(data), Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
