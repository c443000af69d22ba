"""What auDeep's codes carry, the images' share of DeepSpectrum's time, and saved models' scores.

python benchmarks/composite.py CORPUS RESULTS

RESULTS is the folder of `maskspeech reproduce composite CORPUS -o RESULTS`.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from maskspeech.audio import CHUNK_SAMPLES, read, to_chunks
from maskspeech.features.deepspectrum import spectrogram_images
from maskspeech.features.sets import feature_set
from maskspeech.model.file import load_model
from maskspeech.model.representations import clipped_spectrograms
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.corpus.splits import training_roles
from maskspeech.research.training.frames import LabelledChunks
from maskspeech.research.training.linear.autoencoder import fit_encoder

CHECKED_CHUNKS = 24


def probe(encoder, sides):
    """R² on devel of a ridge regression from the code to the mean spectrum that the encoder is shown.

    Held-out speakers choose the penalty. Leaving out single chunks would not do: each has a twin.
    """
    fit, select, devel = (
        (encoder(each).astype(float), clipped_spectrograms(each, encoder.threshold_db).mean(axis=1))
        for each in sides
    )

    def r_squared(ridge, codes, spectra):
        return r2_score(spectra, ridge.predict(codes), multioutput="variance_weighted")

    ridges = [make_pipeline(StandardScaler(), Ridge(alpha)).fit(*fit) for alpha in np.logspace(-1, 4, 6)]
    return r_squared(max(ridges, key=lambda ridge: r_squared(ridge, *select)), *devel)


def autoencoders(model, roles):
    sides = [
        LabelledChunks.of(items, ["mel128"]).values("mel128")
        for items in (roles.fit, roles.select, roles.test)
    ]
    hidden, seed = model.manifest["recipe"]["hidden"], model.manifest["seed"]
    untaught = {"hidden": hidden, "epochs": 0, "batch": 1, "seed": seed, "device": "cpu"}
    for encoder in model.scorer.representations:
        untrained = fit_encoder(sides[0], sides[1][:2], encoder.threshold_db, **untaught)
        ours, theirs = (probe(each, sides) for each in (encoder, untrained))
        print(f"{encoder.name}: R² {ours:.3f}, untrained {theirs:.3f}; {encoder.facts}", flush=True)


def images(chunks):
    features = feature_set("deepspectrum")
    features.compute(chunks[:1])
    start = time.process_time()
    features.compute(chunks)
    middle = time.process_time()
    for batch in np.array_split(chunks, len(chunks) // 4):
        spectrogram_images(batch)
    whole, own = middle - start, time.process_time() - middle
    print(f"{features.name}: {len(chunks) / whole:.1f} chunks a second; images take {own / whole:.2%}")


def saved_models(results, chunks, rows):
    """From the audio, past the cache, against what each gave in the run that trained it."""
    features = {}
    for path in [*sorted(results.glob("trials/*.model")), *sorted(results.glob("*.model"))]:
        if path.parent == results:
            with path.with_suffix(".csv").open(encoding="utf-8") as file:
                before = np.array([float(row["p_mask"]) for row in csv.DictReader(file)])
        else:
            before = np.load(next(path.parent.glob(f"{path.name.partition('.')[0]}-devel.*.npz")))["p_mask"]
        scorer = load_model(path).scorer
        features |= {
            name: feature_set(name).compute(chunks) for name in {*scorer.feature_names} - {*features}
        }
        now = scorer.probability(scorer.chunk_sums(features))
        print(f"{path.name}: p_mask differs by at most {np.abs(now - before[rows]).max():.1e}", flush=True)


def whole_chunks(items):
    """The first ones, and their places among the scored chunks."""
    chunks, rows, scored = [], [], 0
    for item in items:
        samples = read(item.path)
        whole, tail = divmod(len(samples), CHUNK_SAMPLES)
        chunks += list(to_chunks(samples).samples[:whole])
        rows += range(scored, scored + whole)
        scored += whole + (2 * tail >= CHUNK_SAMPLES or not whole)
        if len(chunks) >= CHECKED_CHUNKS:
            break
    return np.array(chunks[:CHECKED_CHUNKS]), rows[:CHECKED_CHUNKS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    roles = training_roles(load_corpus(arguments.corpus), 0)
    chunks, rows = whole_chunks(roles.test)
    images(chunks)
    saved_models(arguments.results, chunks, rows)
    autoencoders(load_model(next(arguments.results.glob("trials/audeep.*.model"))), roles)


if __name__ == "__main__":
    main()
