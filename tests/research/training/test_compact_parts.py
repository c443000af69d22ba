import numpy as np
import pytest
import torch

from maskspeech.features.bands import BANDS, CENTRES_HZ
from maskspeech.research.training.compact import voices
from maskspeech.research.training.compact.voices import TrainingVoice
from maskspeech.research.training.optimiser import orthogonalised


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_muon_evens_out_strong_and_weak_directions(shape):
    left, _, right = torch.linalg.svd(torch.randn(shape, generator=torch.manual_seed(0)), full_matrices=False)
    evened = orthogonalised(left * torch.logspace(0, 2, 20) @ right)
    np.testing.assert_allclose(left.T @ evened @ right.T, np.eye(20), atol=0.35)


def test_vowels_and_consonants_get_their_own_gains():
    frames = np.array([CENTRES_HZ < 1000, CENTRES_HZ > 4000], np.float32)
    changed = voices.by_sound(frames, np.full(BANDS, 10.0), np.full(BANDS, -10.0))
    np.testing.assert_allclose(changed, frames * [[10], [0.1]], rtol=1e-4)


def test_a_traded_colour_keeps_the_spread_and_forgets_the_speaker():
    rng = np.random.default_rng(0)
    tops_db = rng.normal(0, 6, 200)
    powers = voices.power_gain(np.outer(tops_db, CENTRES_HZ > 4000))[:, None, None]
    colours = voices.Colours([TrainingVoice(power, 0 * power, np.ones((1, 1, 1))) for power in powers])
    indices = rng.integers(200, size=3000)
    traded = [tops_db[index] + colours.trade(index, rng)[-1] for index in indices]
    assert np.std(traded) == pytest.approx(tops_db.std(), rel=0.1)
    assert np.corrcoef(traded, tops_db[indices])[0, 1] < 0.4
