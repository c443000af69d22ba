"""`detect ARCHIVE -o DIR` on many files, and on two cores.

Usage: python benchmarks/archive_scale.py files [--count 100000] [--seconds 0.25] [--jobs 1]
       python benchmarks/archive_scale.py jobs [--count 700] [--seconds 60] [--repeats 1]

`files` sets `count` recordings against a tenth as many; it needs 1 GB of disk. `jobs` needs two idle cores.
The recordings are cut from the demo's synthetic voice.
"""

import argparse
import csv
import tempfile
from pathlib import Path

from processes import MASKSPEECH, measure, write_wav

from maskspeech.audio import RATE, read

VOICE = Path(__file__).parents[1] / "demo" / "voice.opus"
FILES_PER_FOLDER = 1000


def many_files(scratch, count, seconds, jobs):
    voice, length = read(VOICE), round(seconds * RATE)
    walls = []
    for size in (count // 10, count):
        archive, out = scratch / f"archive-{size}", scratch / f"results-{size}"
        for number in range(size):
            folder = archive / f"{number // FILES_PER_FOLDER:03}"
            folder.mkdir(parents=True, exist_ok=True)
            start = 997 * number % max(1, len(voice) - length)
            write_wav(folder / f"{number:06}.wav", voice[start : start + length], seconds)
        first, rerun = (detected(archive, out, jobs, size) for _ in range(2))
        print(f"{size:,} files: {described(first)}; a rerun: {described(rerun)}", flush=True)
        walls.append((first.wall_seconds, first.cpu_seconds))
    wall, cpu = (large / small for small, large in zip(*walls, strict=True))
    print(f"10 times the files take {wall:.1f} times as long, and {cpu:.1f} times the CPU")
    print("Targets: linear growth, and under 500 MB a process")


def two_jobs(scratch, count, seconds, repeats):
    archive = scratch / "archive"
    archive.mkdir()
    original = write_wav(scratch / "original.wav", read(VOICE), seconds)
    for number in range(count):
        (archive / f"{number:05}.wav").hardlink_to(original)  # so that the disk's speed takes no part
    walls = {1: [], 2: []}
    for repeat in range(repeats):
        for jobs, times in walls.items():
            cost = detected(archive, scratch / f"results-{jobs}-{repeat}", jobs, count)
            print(f"--jobs {jobs}: {described(cost)}", flush=True)
            times.append(cost.wall_seconds)
    one, two = ((scratch / f"results-{jobs}-0" / "results.jsonl").read_bytes() for jobs in walls)
    assert one == two, "the results differ"
    print(f"--jobs 2 is {min(walls[1]) / min(walls[2]):.2f} times as fast, start-up included. Target: 1.7")


def detected(archive, out, jobs, count):
    cost = measure(MASKSPEECH, "detect", archive, "-o", out, "--jobs", jobs)
    with (out / "summary.csv").open(encoding="utf-8", newline="") as file:
        assert sum(row["status"] == "done" for row in csv.DictReader(file)) == count
    return cost


def described(cost):
    return f"{cost.wall_seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU, {cost.peak_mb:.0f} MB at most"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for name, run, count, seconds, option in [
        ("files", many_files, 100_000, 0.25, "--jobs"),
        ("jobs", two_jobs, 700, 60, "--repeats"),
    ]:
        command = commands.add_parser(name)
        command.add_argument("--count", type=int, default=count)
        command.add_argument("--seconds", type=float, default=seconds)
        command.add_argument(option, type=int, default=1)
        command.set_defaults(run=run)
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        options.pop("run")(Path(scratch), **options)


if __name__ == "__main__":
    main()
