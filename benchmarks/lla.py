"""The full-size `lla` network on one thread, in CPU time: int8 against fp32, and bf16 against fp32.

python benchmarks/lla.py CORPUS MODEL

MODEL is an fp32 model of `maskspeech train CORPUS --system lla`, of any number of epochs.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from maskspeech.model.file import load_model
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.corpus.splits import training_roles
from maskspeech.research.evaluation.metrics import confusion, uar
from maskspeech.research.training.frames import LabelledChunks
from maskspeech.research.training.job import TrainingJob
from maskspeech.research.training.lla.loop import Learner
from maskspeech.research.training.recipe import load_recipe
from maskspeech.research.training.torch_support import has_native_bf16

# The two sides take turns, so that a change in the machine's load reaches both.
BLOCK_CHUNKS = 32
UPDATES = 5
EMULATED_BATCH = 64  # a whole batch in emulated bf16 would take most of a minute
CPU = torch.device("cpu")


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def inference(model, roles):
    recipe = load_recipe("lla", model.manifest["recipe"] | {"epochs": 0, "export": "int8"})
    scorers = {
        "fp32": model.scorer,
        "int8": recipe.fit(TrainingJob(roles.fit, roles.select, init=model)).scorer,
    }
    tested = LabelledChunks.of(roles.test, ["compare130"])
    chunks, masked = tested.values("compare130"), tested.masked
    says, seconds = {name: [] for name in scorers}, dict.fromkeys(scorers, 0.0)
    for start in range(0, len(chunks), BLOCK_CHUNKS):
        for name, scorer in scorers.items():
            sums, spent = timed(scorer.chunk_sums, {"compare130": chunks[start : start + BLOCK_CHUNKS]})
            says[name] += (scorer.probability(sums) >= 0.5).tolist()
            seconds[name] += spent
    print(f"Inference on {len(chunks):,} test chunks")
    for name, scorer in scorers.items():
        speed, size = chunks.shape[0] * chunks.shape[1] / seconds[name], len(scorer.network.serialised) / 1e6
        print(f"  {name}: {speed:,.0f} frames/s, UAR {uar(confusion(masked, says[name])):.2%}, {size:.1f} MB")
    print(f"  int8 is {seconds['fp32'] / seconds['int8']:.2f}× as fast")
    print(f"  decisions that differ: {np.mean(np.not_equal(*says.values())):.2%}")


def training(roles):
    settings = load_recipe("lla").settings
    frames = LabelledChunks.of(roles.fit, [settings.features]).frames(settings.features)
    recipes = {name: settings.model_copy(update={"precision": name}) for name in ("fp32", "bf16")}
    learners = {name: Learner(own, CPU) for name, own in recipes.items()}
    for network in (learner.network for learner in learners.values()):
        network.mean[:], network.deviation[:] = map(torch.from_numpy, frames.mean_and_deviation())

    def speeds(batch, *precisions):
        chosen = np.arange(min(batch, len(frames)))
        examples = torch.from_numpy(frames.values(chosen)), torch.from_numpy(frames.masked[chosen])
        updates = [learners[name].update for name in precisions]
        seconds = [[timed(update, *examples)[1] for update in updates] for _ in range(1 + UPDATES)]
        return batch / np.mean(seconds[1:], axis=0)

    print(f"Training {sum(weights.numel() for weights in network.parameters()):,} parameters")
    print(f"  fp32, batches of {settings.batch:,}: {speeds(settings.batch, 'fp32')[0]:,.0f} frames/s")
    print(f"  native bf16: {has_native_bf16(CPU)}; auto picks {settings.precision_on(CPU)}")
    batch = settings.batch if has_native_bf16(CPU) else EMULATED_BATCH
    fp32, bf16 = speeds(batch, "fp32", "bf16")
    print(
        f"  batches of {batch:,}: fp32 {fp32:,.0f} and bf16 {bf16:,.0f} frames/s, {bf16 / fp32:.3f}× as fast"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    roles = training_roles(load_corpus(arguments.corpus), model.manifest["seed"])
    torch.set_num_threads(1)
    inference(model, roles)
    training(roles)


if __name__ == "__main__":
    main()
