"""Each model's chunk UAR on a corpus's devel set, its scoring speed on one thread, and its size.

python benchmarks/systems.py CORPUS MODEL... [--speed-only]

Speed is CPU time from samples to evidence, with start-up left out. The peer is the first model.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from maskspeech.audio import CHUNK_SAMPLES, read, to_chunks
from maskspeech.features.sets import feature_set
from maskspeech.model.file import load_model
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.evaluation.run import items_of
from maskspeech.research.evaluation.scores import score
from maskspeech.support.reports.tables import with_interval

CHUNKS = 16
LEAST_SECONDS = 1.0


def seconds_per_chunk(scorer, chunks):
    sets = list(map(feature_set, scorer.feature_names))

    def score(samples):
        scorer.chunk_sums({each.name: each.compute(samples) for each in sets})

    score(chunks[:1])
    start, count = time.process_time(), 0
    while time.process_time() - start < LEAST_SECONDS:
        score(chunks)
        count += len(chunks)
    return (time.process_time() - start) / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--speed-only", action="store_true")
    arguments = parser.parse_args()
    corpus = load_corpus(arguments.corpus)
    samples = np.concatenate([read(item.path) for item in items_of(corpus, "devel")[:CHUNKS]])
    chunks, peer = to_chunks(samples[: CHUNKS * CHUNK_SAMPLES]).samples, None
    torch.set_num_threads(1)
    for path in arguments.models:
        model = load_model(path)
        with threadpool_limits(1):
            seconds = seconds_per_chunk(model.scorer, chunks)
        peer = peer or seconds
        cells = [
            Path(path).name,
            f"{1000 * seconds:.2f} ms a chunk",
            f"{seconds / peer:.3g}× the peer's time",
        ]
        if Path(path).is_file():
            cells.append(f"{Path(path).stat().st_size / 1000:,.0f} kB")
        if not arguments.speed_only:
            scores = score(predict(model, items_of(corpus, "devel"), "chunk", blind=True))
            cells.append(with_interval(scores.uar, scores.uar_interval))
        print(" | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
