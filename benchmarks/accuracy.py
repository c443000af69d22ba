"""The bundled model's accuracy on speakers and masks that it never met.

Usage: python benchmarks/accuracy.py DATA [MODEL]

The masks are the measured curves in DATA/mask-attenuation-db.csv, scaled to a depth of 3 to 10 dB;
training draws only from the simulator's random family. Levels vary, and no channel is added.
"""

import csv
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

import maskspeech
from maskspeech.audio import RATE, read
from maskspeech.corpus.load import load_corpus
from maskspeech.evaluation import metrics
from maskspeech.evaluation.intervals import uar_interval
from maskspeech.model.file import load_model
from maskspeech.simulation.channels import rms
from maskspeech.simulation.curves import FLAT, Curve
from maskspeech.simulation.wearing import wear

SPEAKERS = {"german": 10, "english-long": 10, "english-phones": 20}
CLIPS_PER_SPEAKER, TIMELINES = 52, 100
CLIP, REFERENCE = 5 * RATE, 10 * RATE
SHORTEST_TURN_SECONDS = 5


def held_out_speakers(data, heard):
    """Speaker → (folder, all their files joined)."""
    speakers = {}
    for folder, count in SPEAKERS.items():
        files = defaultdict(list)
        for item in load_corpus(data / folder).items:
            if item.speaker not in heard:
                files[item.speaker].append(item.path)
        chosen = sorted(files, key=lambda name: (len(name), name))[:count]
        if len(chosen) < count:
            sys.exit(f"the model has heard too many speakers of {folder}")
        speakers |= {name: (folder, np.concatenate([read(path) for path in files[name]])) for name in chosen}
    return speakers


def measured_masks(data):
    header, *rows = csv.reader((data / "mask-attenuation-db.csv").read_text().splitlines())
    return [Curve(np.array(header[1:], float), np.array(row[1:], float)) for row in rows]


def draw_mask(masks, rng):
    return masks[rng.integers(len(masks))].with_depth(rng.uniform(3, 10))


def recorded(samples, rng):
    """At a random level, in 16 bits."""
    gain = min(10 ** (rng.uniform(-38, -20) / 20) / rms(samples), 0.99 / np.abs(samples).max())
    return np.round(samples * gain * 32767).astype(np.int16), RATE


def clip_outcomes(detector, speech, masks, rng):
    """(masked, blind result, referenced result) for each clip, whose reference is what follows it."""
    for number in range(CLIPS_PER_SPEAKER):
        rolled = np.roll(speech, -rng.integers(len(speech)))
        masked = number % 2 == 1
        clip = recorded(wear(rolled[:CLIP], draw_mask(masks, rng) if masked else FLAT), rng)
        reference = recorded(wear(rolled[CLIP : CLIP + REFERENCE], FLAT), rng)
        yield masked, detector.detect(clip), detector.detect(clip, reference=reference)


def timeline_outcomes(detector, speech, masks, rng):
    """(masked, p_mask) for each second of speech after the reference."""
    seconds = min(60, len(speech) // RATE)
    speech = np.roll(speech, -rng.integers(len(speech)))[: seconds * RATE]
    count = rng.integers(4)
    while True:
        switches = np.sort(rng.uniform(10, seconds - SHORTEST_TURN_SECONDS, count))
        if all(later - earlier >= SHORTEST_TURN_SECONDS for earlier, later in pairwise(switches)):
            break
    masked = np.searchsorted(switches, np.arange(len(speech)) / RATE) % 2 == 1
    audio = recorded(np.where(masked, wear(speech, draw_mask(masks, rng)), wear(speech, FLAT)), rng)
    segments = detector.detect(audio, reference_span=(0, 10)).segments
    # Speech is told by level here, not by the detector's own gate.
    levels = speech.reshape(seconds, RATE).std(axis=1)
    for second in range(10, seconds):
        if levels[second] > 0.05 * np.percentile(levels, 90):
            p_mask = next(segment.p_mask for segment in segments if segment.end > second + 0.5)
            yield masked[second * RATE + RATE // 2], p_mask


def report(title, rows):
    """`rows` are (folder, speaker, masked, p_mask). No speech found counts as wrong."""
    folders, speakers, masked, p_mask = (np.array(column) for column in zip(*rows, strict=True))
    p_mask = p_mask.astype(float)
    spoken = ~np.isnan(p_mask)
    says_mask = np.where(spoken, p_mask >= 0.5, ~masked)
    counts = metrics.confusion_by_group(masked, says_mask, speakers)
    low, high = uar_interval(counts)
    clear, mask = metrics.recalls(counts.sum(axis=0))
    folder_counts = zip(
        np.unique(folders), metrics.confusion_by_group(masked, says_mask, folders), strict=True
    )
    by_folder = ", ".join(f"{name} {100 * metrics.uar(own):.1f}" for name, own in folder_counts)
    print(
        f"{title}: UAR {50 * (clear + mask):.1f} % ({100 * low:.1f} to {100 * high:.1f}), n {len(rows)}, "
        f"false alarms {100 * (1 - clear):.1f} %, misses {100 * (1 - mask):.1f} %, "
        f"calibration error {metrics.calibration_error(masked[spoken], p_mask[spoken]):.3f}; {by_folder}"
    )


def main(data, model=None):
    detector, masks, rng = maskspeech.load(model), measured_masks(data), np.random.default_rng(0)
    speakers = held_out_speakers(data, set(load_model(model).speakers))
    minutes = sum(len(speech) for _, speech in speakers.values()) / RATE / 60
    print(f"{len(speakers)} speakers, {minutes:.1f} distinct minutes; all masks are simulated")
    clips = [
        (folder, name, *outcome)
        for name, (folder, speech) in speakers.items()
        for outcome in clip_outcomes(detector, speech, masks, rng)
    ]
    for title, column in (("5-s clips, blind", 3), ("5-s clips, 10-s reference", 4)):
        report(title, [(*clip[:3], clip[column].p_mask) for clip in clips])
        right = [clip[column].label == ("clear", "mask")[clip[2]] for clip in clips]
        decided = [clip[column].label in ("clear", "mask") for clip in clips]
        print(f"  undecided {1 - np.mean(decided):.1%}; right when decided {sum(right) / sum(decided):.1%}")
    long = [(name, folder, speech) for name, (folder, speech) in speakers.items() if len(speech) >= 40 * RATE]
    seconds = [
        (folder, name, *outcome)
        for name, folder, speech in (long[number % len(long)] for number in range(TIMELINES))
        for outcome in timeline_outcomes(detector, speech, masks, rng)
    ]
    report(f"{TIMELINES} timelines of {len(long)} speakers, by the second", seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
