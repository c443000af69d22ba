"""1,024 clusters: training on a million frames, then scoring against the opensmile wheel's descriptors alone.

python benchmarks/frame_experts.py CORPUS

CORPUS is the standard simulated corpus. Its training speech is cut into chunks again at other offsets until
there are a million frames, so the model serves for timing only.
"""

import argparse
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from maskspeech.audio import read, to_chunks
from maskspeech.features import compare130
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.corpus.splits import training_roles
from maskspeech.research.training.job import TrainingJob
from maskspeech.research.training.recipe import load_recipe
from maskspeech.support.parallel.child import core_count

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import smile_oracle

CLUSTERS = 1024
OFFSETS = np.arange(6) * 0.0137  # seconds; not whole frames
BLOCK = 32  # chunks, as `detect` takes them


def train(roles):
    fit = tuple(replace(item, start=float(offset)) for offset in OFFSETS for item in roles.fit)
    chunk_table(fit + roles.select, ["compare130"])
    recipe = load_recipe("clusters", {"clusters": CLUSTERS})
    wall, cpu = time.perf_counter(), time.process_time()
    fitted = recipe.fit(TrainingJob(fit, roles.select))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{fitted.manifest}\n{wall:.0f} s on {core_count()} cores, {cpu:.0f} s of CPU, {peak / 1e9:.2f} GB")
    return fitted.scorer


def score(scorer, items):
    chunks = np.concatenate([to_chunks(read(item.path)).samples for item in items[::4]])[: 8 * BLOCK]
    statics, deltas = smile_oracle.extractors("compare130")
    works = {
        "ours": lambda block: scorer.probability(scorer.chunk_sums({"compare130": compare130(block)})),
        "our descriptors alone": compare130,
        "the wheel's 65 statics": lambda block: smile_oracle.reference([statics], block),
        "the wheel's 65 deltas": lambda block: smile_oracle.reference([deltas], block),
    }
    seconds = dict.fromkeys(works, 0.0)
    for number, block in enumerate([chunks[:1], *np.array_split(chunks, 8)]):
        for name, work in works.items():
            started = time.process_time()
            work(block)
            seconds[name] += (time.process_time() - started) * (number > 0)  # the first round only loads
    for name, spent in seconds.items():
        print(f"{name}: {1000 * spent / len(chunks):.2f} ms a chunk")
    ours, _, one_call, other_call = seconds.values()
    print(f"{(one_call + other_call) / ours:.1f}× the wheel's 130 values, {one_call / ours:.1f}× its statics")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    roles = training_roles(load_corpus(parser.parse_args().corpus), 0)
    scorer = train(roles)
    with threadpool_limits(1):
        score(scorer, roles.test)


if __name__ == "__main__":
    main()
