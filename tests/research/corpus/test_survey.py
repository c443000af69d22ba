import numpy as np
import pytest
from voices import voice, write_wav

from maskspeech.audio import read, resample
from maskspeech.research.corpus.items import LABELS, Corpus, Item
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.corpus.survey import survey


def tilted(samples):
    """A mask 12 dB deep."""
    gain_db = np.interp(np.fft.rfftfreq(len(samples), 1 / 16_000), [1000, 4000], [0, -12])
    return np.fft.irfft(np.fft.rfft(samples) * 10 ** (gain_db / 20), len(samples))


def telephone(samples):
    return resample(resample(samples.astype(np.float32), 16_000, 8000), 8000, 16_000)


def shortcuts(folder, recordings, change, speaker=lambda at: at // 4):
    rng, items = np.random.default_rng(0), []
    for at, samples in enumerate(recordings):
        samples = samples[: rng.integers(12_000, 16_000)] * rng.uniform(0.5, 1)
        path = write_wav(folder / f"{at}.wav", change(tilted(samples)) if at % 2 else samples)
        items.append(Item(path, path.name, LABELS[at % 2], f"s{speaker(at)}"))
    _, warnings = survey(Corpus("study", "manifest", tuple(items)))
    return [warning.partition(" alone predicts")[0] for warning in warnings]


@pytest.fixture(scope="module")
def voices():
    return [voice(1, seed) for seed in range(40)]


@pytest.mark.parametrize(
    ("change", "cues"),
    [
        (lambda samples: samples, []),
        (lambda samples: samples / 3, ["level"]),
        (lambda samples: np.tile(samples, 2), ["duration"]),
        (telephone, ["bandwidth"]),
    ],
)
def test_only_the_planted_shortcut_is_found(tmp_path, voices, change, cues):
    assert shortcuts(tmp_path, voices, change) == cues


@pytest.mark.parametrize(("speaker", "cues"), [(lambda at: at % 8, ["speaker"]), (lambda at: at, [])])
def test_speakers_of_one_class_are_a_shortcut_if_they_recur(tmp_path, voices, speaker, cues):
    assert shortcuts(tmp_path, voices, lambda samples: samples, speaker) == cues


@pytest.mark.parametrize(("change", "cues"), [(lambda samples: samples, []), (telephone, ["bandwidth"])])
def test_real_speech(tmp_path, data, change, cues):
    recordings = [read(item.path)[16_000:] for item in load_corpus(data / "english-many").items[:80]]
    assert shortcuts(tmp_path, recordings, change) == cues
