"""Agreement with the opensmile wheel, and CPU time against it, on real 1-s chunks.

python benchmarks/descriptors.py DATA [--chunks 1000]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from maskspeech.features.sets import feature_set

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import smile_oracle

# The two sides take turns on blocks of chunks, so that a change in the machine's load reaches both.
BLOCK = 50


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def one_by_one(compute, chunks):
    return [compute(chunk[None]) for chunk in chunks]


def measure(name, chunks):
    features, smiles = feature_set(name), smile_oracle.extractors(name)
    features.compute(chunks[:1])  # compiling and loading are not timed, on either side
    smile_oracle.reference(smiles, chunks[:1])
    ours, theirs, seconds = [], [], []
    for start in range(0, len(chunks), BLOCK):
        block = chunks[start : start + BLOCK]
        expected, wheel = timed(smile_oracle.reference, smiles, block)
        values, batched = timed(features.compute, block)
        seconds.append((wheel, batched, timed(one_by_one, features.compute, block)[1]))
        ours.append(values)
        theirs.append(expected)
    wheel, batched, singly = np.sum(seconds, axis=0) * 1000 / len(chunks)

    errors = smile_oracle.errors(np.concatenate(ours), np.concatenate(theirs))
    shares = (errors <= smile_oracle.TOLERANCE).mean(axis=(0, 1))
    largest = errors.max(axis=(0, 1))
    worst = np.lexsort((-largest, shares))[0]
    print(f"{name}, {len(chunks)} chunks")
    print(f"  within {smile_oracle.TOLERANCE} SD: {shares.mean():.4%}")
    print(f"  worst column: {features.columns[worst]}, {shares[worst]:.3%}")
    print(f"  largest error: {largest.max():.1e} SD, in {features.columns[largest.argmax()]}")
    print(f"  wheel: {wheel:.1f} ms a chunk, in {len(smiles)} call(s)")
    print(f"  ours, {BLOCK} chunks a call: {batched:.3f} ms a chunk, {wheel / batched:.0f}× faster")
    print(f"  ours, one chunk a call: {singly:.3f} ms, {wheel / singly:.0f}× faster")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real speech")
    parser.add_argument("--chunks", type=int, default=1000)
    arguments = parser.parse_args()
    chunks = smile_oracle.real_chunks(arguments.data, arguments.chunks)
    with threadpool_limits(1):
        for name in ("compare130", "mfcc39", "plp18"):
            measure(name, chunks)


if __name__ == "__main__":
    main()
