"""One pair at a time: what is known about it comes back, and what cannot be known is not given."""

import json

import numpy as np
import pystoi
import pytest
from replays import CLOTH, replay
from scipy.signal import butter, resample, sosfiltfilt
from voices import RATE, voice

import maskspeech
from maskspeech.audio import find_audio, read
from maskspeech.comparison.pairing.alignment import Alignment, align
from maskspeech.comparison.pairing.kinds import pairing_of
from maskspeech.comparison.pairing.sides import Side
from maskspeech.comparison.phonetic import transcripts
from maskspeech.comparison.spectrum.spectra import cell_power
from maskspeech.comparison.stoi import stoi_sums
from maskspeech.simulation.channels import filtered
from maskspeech.simulation.curves import FLAT, Curve
from maskspeech.simulation.wearing import wear

SPEECH = voice(3)
CLEAR = (SPEECH, RATE)
BANDS = (250, 315, 400, 500, 630, 800, 1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300)


def side(samples, rate=RATE):
    return Side((samples, rate))


def test_a_known_filter_comes_back_through_delay_drift_rate_and_gain():
    speech = voice(6)
    result = maskspeech.compare((speech, RATE), replay(speech, CLOTH, 1.7, 1e-4, 44_100, 0.25, 1e-4))
    assert [result.attenuation_db[str(hz)] for hz in BANDS] == pytest.approx(CLOTH.at(BANDS), abs=0.5)
    assert result.depth_interval_db[0] < CLOTH.depth < result.depth_interval_db[1]
    assert result.level_db == pytest.approx(-12.04, abs=0.1)
    [pair] = result.pairs
    assert (result.kind, result.mask_effect) == ("replay", True)
    assert pair.delay_seconds == pytest.approx(1.7, abs=5e-4)
    assert pair.drift_ppm == pytest.approx(100, abs=10)
    assert result.stoi > 0.98
    assert result.unmeasured_bands["8000"] == "beyond the bandwidth"
    assert result.sii.noise_masked < result.sii.noise_clear
    assert 2 < result.sii.snr_loss_db < 3.5
    assert not any("microphones" in warning for warning in result.warnings)


def test_a_recording_against_itself_shows_nothing():
    result = maskspeech.compare(CLEAR, CLEAR)
    assert {result.attenuation_db[str(hz)] for hz in BANDS} == {0}
    assert (result.level_db, result.stoi, result.extended_stoi, result.sii.snr_loss_db) == (0, 1, 1, 0)
    confusions = result.confusions
    assert confusions.masked.aligned > 5
    assert (confusions.masked.rate, confusions.masked.insertions, confusions.masked.deletions) == (0, 0, 0)
    assert (confusions.distinguishable, result.mask_effect, result.warnings) == (False, False, [])


def test_a_dropout_does_not_bend_the_curve():
    speech = voice(6)
    masked, _ = replay(speech)
    masked[40_000:55_000] = 0
    whole, broken = (maskspeech.compare((speech, RATE), own) for own in (replay(speech), (masked, RATE)))
    assert broken.level_db == pytest.approx(whole.level_db, abs=0.05)
    assert broken.attenuation_db == pytest.approx(whole.attenuation_db, abs=0.15)
    assert (whole.warnings, "falls silent in 1" in broken.warnings[0]) == ([], True)


def test_extended_stoi_is_the_same_every_time_where_a_side_is_silent():
    silenced = SPEECH.copy()
    silenced[RATE : 2 * RATE] = 0
    pair = side(SPEECH), side(silenced), Alignment(0, None, 0, 2)
    np.testing.assert_equal(stoi_sums(*pair), stoi_sums(*pair))


def test_a_quieter_background_is_no_dropout():
    result = maskspeech.compare(replay(SPEECH, FLAT, noise=0.01), replay(SPEECH))
    assert (result.kind, result.warnings) == ("replay", [])


def test_a_mere_delay_confuses_the_control_just_as_much():
    confusions = maskspeech.compare(CLEAR, (np.pad(SPEECH, (8075, 0)), RATE)).confusions
    assert confusions.masked.rate > 0
    assert confusions.control.counts == confusions.masked.counts
    assert (confusions.control_kind, confusions.difference) == ("delayed copy", 0)


def test_noise_is_not_taken_for_a_mask():
    noisy = replay(SPEECH, FLAT, noise=0.02)
    result = maskspeech.compare(CLEAR, noisy)
    assert result.stoi == pytest.approx(pystoi.stoi(SPEECH, noisy[0], RATE), abs=0.01)
    assert result.attenuation_db["6300"] is None
    assert result.unmeasured_bands["6300"] == "in the noise floor"
    assert max(abs(db) for db in result.attenuation_db.values() if db is not None) < 1.5
    assert result.confusions.control.rate > 0
    assert (result.mask_effect, result.confusions.distinguishable) == (False, False)


@pytest.mark.parametrize("upsampled", [False, True])
def test_a_telephone_is_not_a_deep_mask(upsampled):
    narrow = resample(SPEECH, len(SPEECH) // 2)
    result = maskspeech.compare(CLEAR, (resample(narrow, len(SPEECH)), RATE) if upsampled else (narrow, 8000))
    assert result.attenuation_db["3150"] == pytest.approx(0, abs=0.3)
    assert {result.unmeasured_bands[hz] for hz in ("4000", "5000", "6300")} == {"beyond the bandwidth"}
    assert (result.depth_db, result.mask_effect, result.sii.highest_band_hz) == (None, False, 3150)
    assert "bandwidth" in result.not_available["depth_db"]


def test_bands_above_8_khz_are_measured_where_there_is_sound():
    rate, upsampled = 48_000, resample(SPEECH, 3 * len(SPEECH))
    assert maskspeech.compare((upsampled, rate), (upsampled, rate)).attenuation_db["10000"] is None
    wide = upsampled * (1 + 0.1 * np.random.default_rng(0).normal(size=len(upsampled)))
    halved = wide - 0.5 * sosfiltfilt(butter(8, 6000, "high", fs=rate, output="sos"), wide)
    result = maskspeech.compare((wide, rate), (halved, rate))
    assert [result.attenuation_db[hz] for hz in ("2000", "10000", "16000")] == pytest.approx(
        [0, -6, -6], abs=0.3
    )


@pytest.mark.parametrize(
    "samples", [SPEECH[:4800], SPEECH[:10], np.zeros(RATE)], ids=["short", "tiny", "silent"]
)
def test_too_little_speech_gives_no_figures(samples):
    result = maskspeech.compare((samples, RATE), (samples, RATE))
    assert (result.kind, result.stoi, result.confusions, result.sii) == (
        "too-little-speech",
        None,
        None,
        None,
    )
    assert set(result.attenuation_db.values()) == {None}
    assert "too little speech" in result.not_available["stoi"]
    json.dumps(result.to_dict(), allow_nan=False)


def test_other_microphones_and_swapped_sides_are_warned_of():
    thin = maskspeech.compare(CLEAR, replay(SPEECH, Curve((150, 600), (-12, 0))))
    assert any("different microphones" in warning and "bass" in warning for warning in thin.warnings)
    swapped = maskspeech.compare(replay(SPEECH), CLEAR)
    assert any("swapped" in warning for warning in swapped.warnings)
    assert not swapped.mask_effect


def retake(samples, seed):
    """The same syllables with other pauses between them."""
    rng = np.random.default_rng(seed)
    parts = np.split(samples, np.arange(3200, len(samples), 3200))
    return np.concatenate([np.pad(part, (0, rng.integers(20, 500))) for part in parts])


def test_two_takes_give_confusions_only_beside_a_third():
    masked = (filtered(retake(SPEECH, 1), CLOTH), RATE)
    alone = maskspeech.compare(CLEAR, masked, control=CLEAR)
    assert (alone.kind, alone.stoi, alone.confusions) == ("same-text", None, None)
    assert "second clear take" in alone.not_available["confusions"]
    assert any("not used as the control" in warning for warning in alone.warnings)
    assert alone.depth_interval_db[0] < CLOTH.depth < alone.depth_interval_db[1]
    assert maskspeech.compare(CLEAR, masked, (retake(SPEECH, 2), RATE)).confusions.control_kind == "recording"


def test_different_texts_give_spectra_only():
    # Backwards, since every synthetic syllable is much the same word.
    result = maskspeech.compare(CLEAR, (voice(3, seed=5, speaker=0)[::-1], RATE))
    assert (result.kind, result.stoi, result.confusions) == ("different-texts", None, None)
    assert not result.mask_effect
    assert np.ptp(result.depth_interval_db) > 3.9
    assert result.not_available.keys() == {"stoi", "confusions"}


def test_an_inverted_copy_that_starts_late_is_aligned():
    found = align(side(SPEECH), side(-SPEECH[8000:]))
    assert (found.delay, found.start, found.end) == pytest.approx((-0.5, 0.5, 3), abs=1e-3)


def test_what_follows_a_dropout_is_left_out():
    speech = voice(10)
    found = align(side(speech), side(np.delete(speech, slice(8 * RATE, 8 * RATE + 1600))))
    assert found.delay == pytest.approx(0, abs=1e-4)
    assert 7 < found.end < 8.1


def test_two_sides_decoded_at_once_give_the_same_phones(monkeypatch):
    monkeypatch.setattr(transcripts, "_LEAST_SECONDS_FOR_WORKERS", 0)
    takes = [SPEECH[:RATE]], [SPEECH[RATE : 2 * RATE], SPEECH[:RATE]]
    alone, shared = (transcripts.Transcriber(workers, {}).decode(*takes) for workers in (1, 2))
    np.testing.assert_equal(shared, alone)
    assert alone[0].tolist() == alone[1][100:].tolist() != alone[1][:100].tolist()


def test_spectra_do_not_depend_on_how_the_audio_arrives():
    times = np.arange(0, 3, 0.02)
    whole = cell_power([SPEECH], RATE, times)
    assert whole[-1].any()
    np.testing.assert_allclose(
        cell_power(np.array_split(SPEECH, 333), RATE, times), whole, rtol=1e-3, atol=1e-20
    )


def test_samples_on_disk_give_the_same_result(monkeypatch):
    in_memory = maskspeech.compare(CLEAR, replay(SPEECH, delay=0.2), phones=False)
    monkeypatch.setattr("maskspeech.comparison.pairing.sides._MOST_BYTES_IN_MEMORY", 1000)
    assert maskspeech.compare(CLEAR, replay(SPEECH, delay=0.2), phones=False) == in_memory


def test_a_recording_past_the_limit_is_refused_unread():
    with pytest.raises(maskspeech.AudioError, match="longer than the 60 minutes"):
        maskspeech.compare((np.zeros(3_700_000, np.int8), 1000), CLEAR)


def test_real_takes_are_told_from_other_sentences(data):
    files = {file.stem: file for file in find_audio(data / "german")}
    first, again, other = (Side(files[name]) for name in ("03a02Nc", "03a02Fc", "03a01Nc"))
    assert [pairing_of(first, each).kind for each in (first, again, other)] == [
        "replay",
        "same-text",
        "different-texts",
    ]


def test_real_hisses_lose_more_than_nasals(data):
    speech = read(find_audio(data / "english-many")[0])
    classes = maskspeech.compare((speech, RATE), (wear(speech, CLOTH), RATE)).sound_classes
    losses = {each.name: each.loss_db for each in classes}
    assert classes[0].name == "sibilants"
    assert losses["nasals"] < 1.5 < 5 < losses["sibilants"] < 8.2
