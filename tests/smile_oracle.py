"""The opensmile wheel as a black box, for the tests and the benchmark of the descriptors."""

import tempfile
from pathlib import Path

import numpy as np
import opensmile

from maskspeech.audio import CHUNK_SAMPLES, RATE, find_audio, read

TOLERANCE = 1e-3  # of a column's standard deviation
SPEECH_FOLDERS = ("english-long", "english-many", "english-phones", "german")

# The wheel ships no HTK-style set, so these chains of (component, settings) configure it.
_MEL_BANDS = (
    ("cFramer", {"frameSize": 0.025, "frameStep": 0.01, "frameCenterSpecial": "left"}),
    ("cVectorPreemphasis", {"k": 0.97}),
    ("cWindower", {"winFunc": "ham"}),
    ("cTransformFFT", {"zeroPadSymmetric": 0}),
    ("cFFTmagphase", {}),
    ("cMelspec", {"htkcompatible": 1, "nBands": 26, "usePower": 1, "lofreq": 0, "hifreq": 8000}),
)
_CEPSTRA = {
    "mfcc39": ("cMfcc", {"htkcompatible": 1, "firstMfcc": 0, "lastMfcc": 12, "cepLifter": 22}),
    "plp18": ("cPlp", {"htkcompatible": 1, "firstCC": 0, "lpOrder": 5, "cepLifter": 22, "compression": 0.33}),
}
_DELTA = ("cDeltaRegression", {"deltawin": 2})


def extractors(name):
    """The wheel's extractors whose columns, side by side, make up a feature set."""
    if name == "compare130":
        return [opensmile.Smile(opensmile.FeatureSet.ComParE_2016, level) for level in ("lld", "lld_de")]
    chain = [*_MEL_BANDS, _CEPSTRA[name], _DELTA, _DELTA, ("cVectorConcat", {})]
    outputs = [f"step{number}" for number in range(len(chain))]
    inputs = ["wave", *outputs[:-2], ";".join(outputs[-4:-1])]
    manager = "[componentInstances:cComponentManager]"
    lines = [manager, "instance[dataMemory].type = cDataMemory", r"\{\cm[source{?}:source]}"]
    for (component, settings), source, output in zip(chain, inputs, outputs, strict=True):
        lines += [manager, f"instance[{output}].type = {component}", f"[{output}:{component}]"]
        lines += [f"reader.dmLevel = {source}", f"writer.dmLevel = {output}"]
        lines += ["writer.levelconf.growDyn = 1", "writer.levelconf.isRb = 0"]
        lines += [f"{key} = {value}" for key, value in settings.items()]
    folder = tempfile.TemporaryDirectory()
    config = Path(folder.name, "htk.conf")
    config.write_text("\n".join([*lines, r"\{\cm[sink{?}:sink]}", ""]))
    extractor = opensmile.Smile(str(config), outputs[-1])
    extractor.folder = folder  # the wheel reads the file again for every signal
    return [extractor]


def reference(smiles, chunks):
    """(n, 16000) → (n, frames, columns). The deltas' two extra rows are dropped."""
    values = []
    for chunk in chunks:
        parts = [smile(chunk, RATE)[0].T for smile in smiles]
        values.append(np.hstack([part[: len(parts[0])] for part in parts]))
    return np.array(values)


def errors(ours, theirs):
    """Absolute differences, in units of each column's standard deviation."""
    return np.abs(ours - theirs) / theirs.std(axis=(0, 1), dtype=np.float64)


def real_chunks(data, count):
    """`count` whole chunks, drawn in equal shares from the speech folders and spread over their files."""
    rng = np.random.default_rng(0)
    chunks = []
    for number, folder in enumerate(SPEECH_FOLDERS, 1):
        paths = find_audio(data / folder)
        candidates = []
        share = count * number // len(SPEECH_FOLDERS) - len(chunks)
        for index in rng.permutation(len(paths))[:share]:
            samples = read(paths[index])
            candidates += list(samples[: len(samples) // CHUNK_SAMPLES * CHUNK_SAMPLES].reshape(-1, RATE))
        chunks += [candidates[index] for index in rng.choice(len(candidates), share, replace=False)]
    return np.array(chunks)
