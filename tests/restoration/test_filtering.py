import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch
from voices import RATE, voice

from maskspeech.audio import resample
from maskspeech.restoration.filtering import Filter, Lift, restore_samples
from maskspeech.restoration.loss import inverse
from maskspeech.restoration.spectra import windows
from maskspeech.simulation.channels import filtered
from maskspeech.simulation.curves import Curve
from maskspeech.simulation.masks import NAMED_CURVES

MASK = NAMED_CURVES["transparent"]
GAIN = inverse(MASK)


def levels(samples, rate=RATE, edges=(300, 700, 1100, 2000, 3000, 4500, 7000)):
    hz, power = welch(samples, rate, nperseg=rate // 25)
    return 10 * np.log10(np.histogram(hz, edges, weights=power.astype(float))[0])


def through(blocks, lifts, rate=RATE):
    return np.concatenate(list(Filter(rate, lifts).restored(blocks)), axis=1)


def hiss(seconds, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


@pytest.mark.parametrize("rate", [16_000, 22_050, 44_100])
def test_the_voice_gets_back_what_it_lost(rate):
    clear, masked = (resample(each, RATE, rate) for each in (voice(4), filtered(voice(4), MASK)))
    assert levels(restore_samples(masked, MASK, rate), rate) == pytest.approx(levels(clear, rate), abs=0.4)


def test_the_last_value_of_the_curve_holds_above_8_khz():
    # Played at three times its rate, this has sound up to 24 kHz.
    fast = np.concatenate([np.pad(voice(2, seed), (0, RATE)) for seed in range(2)]) + hiss(6, 1e-4)
    restored = restore_samples(fast, NAMED_CURVES["cloth"], 48_000)
    gain = np.subtract(*(levels(each, 48_000, (9000, 15_000, 20_500, 23_000)) for each in (restored, fast)))
    assert gain[[0, 2]] == pytest.approx([7.4, 0], abs=0.4)


def test_hiss_is_not_lifted_when_it_grows_or_lies_beside_digital_silence():
    speech = np.concatenate([np.pad(filtered(voice(2, seed), MASK), (0, RATE)) for seed in range(4)])
    noisy = speech + np.concatenate([hiss(6, 3e-4), hiss(6, 3e-3)])
    noisy[RATE // 2 : RATE] = noisy[3 * RATE : 3 * RATE + 4000] = 0
    restored = restore_samples(noisy, MASK)
    for second in (2, 5, 8, 11):
        pause = slice(second * RATE + 1600, (second + 1) * RATE - 1600)
        assert levels(restored[pause]) == pytest.approx(levels(noisy[pause]), abs=0.5)
    assert levels(restored)[-1] > levels(noisy)[-1] + 3


def test_the_gain_is_limited():
    restored = restore_samples(voice(3), Curve((1000, 2000), (0, -50)))
    assert levels(restored)[-1] - levels(voice(3))[-1] == pytest.approx(15, abs=0.3)


@pytest.mark.parametrize("kind", ["u1", "i2", "i4", "f4", "f8"])
def test_only_the_stretch_changes_and_only_on_its_channel(kind):
    stereo = np.stack([voice(3), voice(3, 1)]).astype(float)
    if kind[0] != "f":
        stereo = (stereo + (kind == "u1")) * 2 ** (8 * int(kind[1]) - 1)
    stereo = stereo.astype(kind)
    restored = through([stereo], [Lift(1, 2, GAIN, channel=1)])
    channels, places = np.nonzero(restored != stereo)
    assert restored.dtype == stereo.dtype
    assert set(channels) == {1}
    assert RATE <= places.min() < 1.2 * RATE
    assert 1.8 * RATE < places.max() < 2 * RATE


def test_a_stretch_fades_in_and_out_without_a_click():
    time = np.arange(3 * RATE) / RATE
    tone = 0.1 * np.cos(2 * np.pi * 3000 * time) * np.sin(np.pi * time / 3) ** 8
    restored = through([tone[None]], [Lift(1.3, 1.7, GAIN)])[0]
    below, at, above = levels(restored - tone, edges=(0, 2500, 3500, 8000))
    assert max(below, above) < at - 60


def test_loud_speech_does_not_clip():
    loud = np.round(np.tanh(8 * voice(3)) * 31_000).astype(np.int16)[None]
    lifting = Filter(RATE, [Lift(0, 3, GAIN)])
    [restored] = lifting.restored([loud])
    assert np.abs(restored.astype(int)).max() < 32_200
    assert lifting.limited_seconds > 0
    assert levels(restored[0])[-1] > levels(loud[0])[-1] + 5


def test_the_seams_between_windows_leave_no_trace():
    speech, skipped = voice(30), 256 * 300
    whole, late = restore_samples(speech, MASK), restore_samples(speech[skipped:], MASK)
    np.testing.assert_allclose(whole[skipped + 4 * RATE :], late[4 * RATE :], atol=1e-5)


@pytest.mark.parametrize("samples", [np.zeros(0), np.ones(1), np.zeros(5000), np.full(300, np.nan)])
def test_audio_without_speech_comes_back_as_it_was(samples):
    np.testing.assert_array_equal(restore_samples(samples, MASK), samples)


@given(st.lists(st.integers(0, 40), max_size=8), st.integers(1, 20), st.integers(0, 30))
def test_windows_cover_the_recording_once_with_their_margins(sizes, length, margin):
    samples = np.arange(sum(sizes))
    parts = list(windows(np.split(samples, np.cumsum(sizes)), length, margin))
    assert [each for part in parts for each in part.samples[part.own]] == list(samples)
    for part in parts:
        own = part.samples[part.own]
        assert list(part.samples) == list(samples[max(0, own[0] - margin) : own[-1] + 1 + margin])
        assert part.samples[0] == part.first
