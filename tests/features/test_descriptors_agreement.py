"""The descriptors against the opensmile wheel."""

import numpy as np
import pytest
from voices import RATE, voice

from maskspeech.features.descriptors import spectra
from maskspeech.features.descriptors.pitch import pitch
from maskspeech.features.sets import feature_set

pytest.importorskip("opensmile", reason="the oracle needs the opensmile extra")
import smile_oracle

NAMES = ("compare130", "mfcc39", "plp18")


def _errors(name, chunks):
    theirs = smile_oracle.reference(smile_oracle.extractors(name), chunks)
    ours = feature_set(name).compute(chunks)
    assert ours.shape == theirs.shape
    return smile_oracle.errors(ours, theirs)


def _assert_agreement(name, errors):
    close = errors <= smile_oracle.TOLERANCE
    by_column = close.mean(axis=(0, 1))
    assert close.mean() >= 0.999
    # One wrong column in 130 would hardly move the overall share.
    assert by_column.min() >= 0.995, feature_set(name).columns[by_column.argmin()]


def _buzz(start_hz, end_hz):
    """A gliding sawtooth over a little noise, since the HNR of an exactly periodic signal is rounding."""
    cycles = np.cumsum(np.geomspace(start_hz, end_hz, RATE)) / RATE
    return 0.3 * (cycles % 1 - 0.5) + np.random.default_rng(1).normal(size=RATE) * 0.003


@pytest.fixture(scope="module")
def speech(data):
    return smile_oracle.real_chunks(data, 40)


@pytest.mark.parametrize("name", NAMES)
def test_real_speech(name, speech):
    _assert_agreement(name, _errors(name, speech))


@pytest.mark.parametrize("name", NAMES)
def test_synthetic_voices(name):
    _assert_agreement(name, _errors(name, np.array([voice(1, seed) for seed in range(12)])))


@pytest.mark.parametrize("name", NAMES)
def test_awkward_signals(name):
    seconds = np.arange(RATE) / RATE
    signals = {
        "silence": np.zeros(RATE),
        "gaps": voice(1, 1) * (seconds % 0.3 > 0.1),
        "clipped": np.clip(voice(1, 2) * 30, -1, 32767 / 32768),
        "faint": voice(1, 3) * 0.02,
        "offset": voice(1, 4) + 0.2,
        "noise": np.random.default_rng(0).normal(size=RATE) * 0.1,
        "lowest pitch": _buzz(48, 70),
        "highest pitch": _buzz(500, 680),
        "two voices": _buzz(110, 130) + _buzz(190, 150),
    }
    errors = _errors(name, np.array(list(signals.values()), np.float32))
    shares = dict(zip(signals, (errors <= smile_oracle.TOLERANCE).mean(axis=(1, 2)), strict=True))
    assert min(shares.values()) >= 0.999, shares


def test_pitch_paths_that_stay_apart_past_the_look_ahead():
    phases = 2 * np.pi * np.arange(RATE) / RATE
    noise = np.random.default_rng(0).normal(size=RATE) * 0.01
    pairs = ((380, 456), (400, 480), (460, 874), (490, 539))
    chords = np.float32([0.1 * (np.sin(low * phases) + np.sin(high * phases)) + noise for low, high in pairs])
    settled = pitch(spectra.power_spectra(spectra.by_hop(spectra.to_pcm(chords)), spectra.LONG))[2]
    assert (settled == 95 - 29).all()
    theirs = smile_oracle.reference(smile_oracle.extractors("compare130"), chords)
    errors = smile_oracle.errors(feature_set("compare130").compute(chords), theirs)
    assert errors[..., [*range(6), *range(65, 71)]].max() < smile_oracle.TOLERANCE


def test_compare130_has_the_wheels_column_names():
    names = [name for smile in smile_oracle.extractors("compare130") for name in smile.feature_names]
    assert list(feature_set("compare130").columns) == names
