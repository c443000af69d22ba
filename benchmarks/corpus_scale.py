"""`train` on a generated corpus of MASC's size and layout, and on a tenth of it, each twice.

Usage: python benchmarks/corpus_scale.py DATA [SYSTEM [TRAIN_OPTION...]]    (needs about 4 GB of disk)

The chunks are real speech, cut at random places, with a treble cut for a mask. The scores mean nothing.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import MASKSPEECH, measure, write_wav

from maskspeech.audio import RATE, find_audio, read

MASC_CHUNKS = {"train": 10_895, "devel": 14_647, "test": 11_012}


def generate(speech, folder, share):
    rng = np.random.default_rng(0)
    (folder / "wav").mkdir(parents=True)
    (folder / "lab").mkdir()
    rows = ["file_name,label"]
    for (partition, count), own in zip(MASC_CHUNKS.items(), np.array_split(speech, 3), strict=True):
        for number in range(round(share * count)):
            start, masked = rng.integers(len(own) - RATE), rng.random() < 0.5
            chunk = own[start : start + RATE] * rng.uniform(0.3, 1)
            name = f"{partition}_{number + 1:05}.wav"
            write_wav(folder / "wav" / name, np.convolve(chunk, (0.75, 0.25), "same") if masked else chunk)
            rows.append(f"{name},{'?' if partition == 'test' else ('clear', 'mask')[masked]}")
    (folder / "lab" / "labels.csv").write_text("\n".join(rows))
    return len(rows) - 1


def entries(cache):
    return {(path, path.stat().st_mtime_ns) for path in cache.rglob("*") if path.is_file()}


def main(folder, data, system="compact", *options):
    speech = np.concatenate([read(path) for path in find_audio(Path(data) / "english-many")[:120]])
    for share in (0.1, 1):
        corpus, cache, model = (folder / f"{name}-{share}" for name in ("corpus", "cache", "model"))
        os.environ["MASKSPEECH_CACHE"] = str(cache)
        print(f"{generate(speech, corpus, share)} chunks", flush=True)
        commands = {
            "train": ("train", corpus, "--system", system, "-o", model, *options),
            "evaluate": ("evaluate", corpus, "--model", model, "--predictions", folder / "submission.csv"),
        }
        for run in ("first", "second"):
            for name, arguments in commands.items():
                before = entries(cache)
                cost = measure(MASKSPEECH, *arguments)
                print(
                    f"  {run} {name}: {cost.wall_seconds:.0f} s, {cost.cpu_seconds:.0f} s of CPU, "
                    f"{cost.peak_mb:.0f} MB, {len(entries(cache) - before)} cache entries written",
                    flush=True,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
