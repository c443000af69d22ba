"""How well `compare` recovers what is known, on the real speech of `english-long`.

Usage: python benchmarks/comparison.py DATA [filter|itself|halves|masks ...]

All masks are simulated. Filters, delays, drift and rates are made here with SciPy alone.
"""

import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve, firwin2, resample

import maskspeech
from maskspeech.audio import RATE, find_audio, read
from maskspeech.simulation.channels import random_room, reverberated, rms
from maskspeech.simulation.curves import FLAT, Curve
from maskspeech.simulation.frequency_tables import read_series
from maskspeech.simulation.masks import random_mask
from maskspeech.simulation.wearing import wear

BANDS = np.array([250, 315, 400, 500, 630, 800, 1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300])
LEVEL_BANDS = [200, 250, 315, 400, 500, 630, 800]
SECONDS = 20
NOISE_DB = -50  # under the speech, and new in each recording


def speakers(data):
    for folder in sorted(path for path in (data / "english-long").iterdir() if path.is_dir()):
        yield np.concatenate([read(file) for file in find_audio(folder)])


def replayed(speech, curve, rng, delay=0.0, drift=0.0, rate=RATE, gain_db=0.0):
    hz = np.linspace(0, RATE / 2, 1025)
    sound = fftconvolve(speech, firwin2(1023, hz, 10 ** (curve.at(hz) / 20), fs=RATE), "same")
    sound = np.pad(sound, (round(delay * RATE), RATE // 4))
    sound += rng.normal(size=len(sound)) * rms(speech) * 10 ** (NOISE_DB / 20)
    return resample(sound, round(len(sound) * (1 + drift) * rate / RATE)) * 10 ** (gain_db / 20), rate


def band_means(curve, centres):
    """A band's true value is the curve's mean over the band, on a log frequency axis."""
    exact = 10 ** (np.round(10 * np.log10(centres)) / 10)
    return curve.at(np.outer(exact, 10 ** np.linspace(-0.05, 0.05, 21))).mean(axis=1)


def known_filter(voices, rng):
    errors, misses, covered = [], [], 0
    for number, speech in enumerate(voices):
        speech, mask = speech[: SECONDS * RATE], random_mask(rng, (3, 15))
        delay, drift = rng.uniform(0, 2), rng.choice([-1e-4, 1e-4])
        rate, gain_db = (44_100, 48_000, 22_050)[number % 3], rng.uniform(-15, 6)
        result = maskspeech.compare(
            (speech, RATE), replayed(speech, mask, rng, delay, drift, rate, gain_db), phones=False
        )
        pair, level = result.pairs[0], band_means(mask, LEVEL_BANDS).mean()
        found = np.array([result.attenuation_db[str(hz)] for hz in BANDS], float) + level
        errors.append(np.abs([found - band_means(mask, BANDS), found - mask.at(BANDS)]))
        timing = 1e3 * (pair.delay_seconds - delay), pair.drift_ppm - 1e6 * drift
        misses.append((*timing, result.level_db - gain_db - level))
        low, high = result.depth_interval_db or (np.nan, np.nan)
        covered += low <= mask.depth + level <= high
    print(f"known filter, {len(voices)} speakers: the depth's interval holds for {covered}")
    for truth, each in zip(
        ("mean over the band", "value at the centre"), np.swapaxes(errors, 0, 1), strict=True
    ):
        print(f"  against its {truth}: {(each <= 1).all(axis=1).sum()} within 1 dB in every band", end="; ")
        print(f"mean {np.nanmean(each):.2f} dB, worst {np.nanmax(each):.2f} dB, {np.isnan(each).sum()} gaps")
    print("  worst delay {:.2f} ms, drift {:.1f} ppm, level {:.2f} dB".format(*np.abs(misses).max(axis=0)))


def itself(voices, rng):
    results = [
        maskspeech.compare((speech[: 5 * RATE], RATE), (speech[: 5 * RATE], RATE)) for speech in voices
    ]
    worst = max(
        abs(db or 0) for result in results for db in [*result.attenuation_db.values(), result.level_db]
    )
    sides = [result.confusions.masked for result in results]
    edits = sum(side.within_class + side.between_classes + side.insertions + side.deletions for side in sides)
    print(f"against itself, {len(results)} speakers: at most {worst} dB", end=", ")
    print(
        f"STOI at least {min(result.stoi for result in results)}, {edits} confusions, insertions or deletions"
    )


def halves(voices, rng):
    plain, masked = [], []
    for speech in voices:
        first, second = np.array_split(speech, 2)
        for results, mask in ((plain, FLAT), (masked, random_mask(rng, (7, 7)))):
            results.append(maskspeech.compare((first, RATE), (wear(second, mask), RATE), phones=False))
    for name, results, truth in (("no mask", plain, 0), ("7 dB mask", masked, 7)):
        depths = np.array([result.depth_db for result in results], float)
        low, high = np.array([result.depth_interval_db or (None, None) for result in results], float).T
        claims, holding = sum(r.mask_effect for r in results), ((low <= truth) & (truth <= high)).sum()
        print(f"two halves, {name}: an effect is claimed for {claims} of {len(results)}")
        print(f"  depth {np.nanmean(depths):.1f} ± {np.nanstd(depths):.1f} dB (SD)", end=", ")
        print(f"median interval ± {np.nanmedian(high - low) / 2:.1f} dB, which holds for {holding}")
        print(f"  {dict(Counter(result.verdict for result in results))}")


def nine_masks(voices, rng, table):
    series, _ = read_series(table)
    masks = {name: Curve(list(points), list(points.values())) for name, points in series.items()}
    counts, errors, widest_tie = Counter(), [], 0
    for number, speech in enumerate(voices):
        speech = speech[: SECONDS * RATE]
        if number % 2:  # as `simulate` puts a mask on
            clear, sides = (speech, RATE), {name: (wear(speech, mask), RATE) for name, mask in masks.items()}
        else:  # as a loudspeaker in a room, recorded once for each mask
            speech = reverberated(speech, random_room(rng))
            clear = replayed(speech, FLAT, rng)
            sides = {
                name: replayed(speech, mask, rng, rng.uniform(0, 2), 1e-4, RATE, rng.uniform(-6, 6))
                for name, mask in masks.items()
            }
        results = maskspeech.compare(clear, sides, phones=False)
        errors += [result.depth_db - masks[result.mask].depth for result in results if result.depth_db]
        for better, worse in combinations(results, 2):
            gap, tied = (
                masks[worse.mask].depth - masks[better.mask].depth,
                worse.mask in better.rank_by_depth.tied_with,
            )
            counts.update({"pairs": 1, "wrong order": not tied and gap < 0, "tied": tied})
            counts["tied though 1.5 dB apart"] += tied and abs(gap) >= 1.5
            widest_tie = max(widest_tie, tied * abs(gap))
    print(f"nine masks, {len(voices)} speakers: { ({name: int(count) for name, count in counts.items()}) }")
    print(
        f"  widest tie {widest_tie:.2f} dB; {len(errors)} depths, worst error {np.abs(errors).max():.2f} dB"
    )


def main(data, *rows):
    data = Path(data)
    voices = list(speakers(data))
    checks = {
        "filter": lambda rng: known_filter(voices, rng),
        "itself": lambda rng: itself(voices, rng),
        "halves": lambda rng: halves(voices, rng),
        "masks": lambda rng: nine_masks(voices[::4], rng, data / "mask-attenuation-db.csv"),
    }
    for row in rows or checks:
        checks[row](np.random.default_rng(0))


if __name__ == "__main__":
    main(*sys.argv[1:])
