from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly
from voices import RATE, voice

import maskspeech
from maskspeech.audio import read
from maskspeech.simulation.curves import FLAT
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear


@pytest.fixture(scope="module")
def detector():
    return maskspeech.load()


def telephone(samples):
    return resample_poly(resample_poly(samples, 1, 2), 2, 1)


def masked_between(samples, start, end):
    worn = wear(samples, FLAT)
    worn[start * RATE : end * RATE] = wear(samples, NAMED_CURVES["cloth"])[start * RATE : end * RATE]
    return worn


def joined(data, speaker):
    return np.concatenate([read(path) for path in sorted((data / "english-long" / speaker).glob("*.flac"))])


def test_a_masked_stretch_of_real_speech_is_found(detector, data):
    found = 0
    for speaker in ("174", "251", "777", "1993", "2078"):
        audio = masked_between(joined(data, speaker)[: 50 * RATE], 20, 35)
        result = detector.detect((audio, RATE), reference_span=(0, 10))
        masks = [(s.start, s.end) for s in result.segments if s.label == "mask"]
        found += result.label == "mixed" and masks == [pytest.approx((20, 35), abs=3)]
    assert found >= 4


def test_a_copy_in_another_form_gives_the_same_probability(detector, data):
    for speaker in ("174", "3000", "5338", "6313"):
        clip = masked_between(joined(data, speaker)[: 5 * RATE], 0, 5 * (speaker < "4"))
        copies = [
            (resample_poly(clip, 441, 160), 44_100),
            (resample_poly(clip, 3, 1), 48_000),
            (np.round(clip * 0.1 * 32767).astype(np.int16), RATE),
            (clip * 1000, RATE),
            (np.stack([clip, np.zeros_like(clip)], axis=1), RATE),
        ]
        expected = detector.detect((clip, RATE)).p_mask
        assert [detector.detect(copy).p_mask for copy in copies] == pytest.approx([expected] * 5, abs=0.05)


@pytest.mark.parametrize("name", ["fireplace", "summer-night", "wind"])
def test_ambient_recordings_have_no_speech(detector, data, name):
    assert detector.detect(data / "noise" / f"{name}.ogg").label == "no-speech"


WHITE = np.random.default_rng(0).normal(size=20 * RATE)
HUM = np.sin(2 * np.pi * 120 * np.arange(20 * RATE + 700) / RATE) ** 3


@pytest.mark.parametrize("samples", [0 * WHITE, 0 * WHITE + 0.3, WHITE, lfilter([1], [1, -0.99], WHITE), HUM])
def test_silence_and_steady_noise_have_no_speech(detector, samples):
    result = detector.detect((samples, RATE))
    assert (result.label, result.p_mask, result.speech_seconds) == ("no-speech", None, 0)
    assert result.segments == [maskspeech.Segment(0, result.duration, "no-speech", None)]


@pytest.mark.parametrize("length", [1, 800, 5000])
def test_the_shortest_clips_get_an_answer_but_no_verdict(detector, length):
    result = detector.detect((voice(1)[2000 : 2000 + length], RATE))
    assert result.label in ("uncertain", "no-speech")
    assert result.p_mask is None or 0 <= result.p_mask <= 1
    assert "too short" in result.warnings[-1]


@pytest.mark.parametrize("form", ["8 kHz", "upsampled", "upsampled, with noise", "clipped"])
def test_telephone_band_is_uncertain_whatever_the_rate(detector, form):
    speech = voice(12)
    audio = {
        "8 kHz": (resample_poly(speech, 1, 2), 8000),
        "upsampled": (resample_poly(telephone(speech), 3, 1), 48_000),
        "upsampled, with noise": (telephone(speech) + 0.002 * WHITE[: len(speech)], RATE),
        "clipped": (np.clip(telephone(speech), -0.2, 0.2), RATE),
    }[form]
    result = detector.detect(audio)
    assert {result.label, *(s.label for s in result.segments)} == {"uncertain"}
    assert "telephone" in result.warnings[0]
    assert detector.detect((speech, RATE)).warnings == []


def test_a_telephone_call_within_a_recording_is_no_mask(detector):
    audio = np.concatenate([voice(10), voice(9.5), telephone(voice(20.5))])
    result = detector.detect((audio, RATE), reference_span=(0, 10))
    assert [segment.label for segment in result.segments] == ["clear", "clear", "uncertain"]
    assert result.segments[-1].start == pytest.approx(19.5, abs=1)
    assert "telephone" in result.warnings[0]


def test_segments_cover_the_recording_and_only_long_pauses_stand_alone(detector):
    quiet = np.zeros(RATE, np.float32)
    audio = np.concatenate([voice(3), quiet, voice(3, 1), *[quiet] * 5, voice(3.4, 2)])
    result = detector.detect((audio, RATE))
    assert (result.segments[0].start, result.segments[-1].end, result.duration) == (0, 15.4, 15.4)
    assert all(earlier.end == later.start for earlier, later in pairwise(result.segments))
    assert [(s.start, s.end) for s in result.segments if s.p_mask is None] == [(7, 12)]


def test_the_reference_span_is_left_out_of_the_recordings_probability(detector):
    audio = masked_between(voice(17), 10, 17)
    result = detector.detect((audio, RATE), reference_span=(0, 10))
    apart = detector.detect((audio[10 * RATE :], RATE), reference=(audio[: 10 * RATE], RATE))
    assert result.segments[0] == maskspeech.Segment(0, 10, "clear", 0, "speaker 1", "reference")
    assert result.p_mask == result.segments[1].p_mask >= apart.p_mask
    assert (apart.label, result.label) == ("mask", "mixed")


def test_a_prior_moves_the_odds_and_a_threshold_only_the_label(detector):
    audio = (voice(5), RATE)
    p = detector.detect(audio).p_mask
    assert detector.detect(audio, prior=0.2).p_mask == pytest.approx(p / (p + 4 * (1 - p)), abs=1e-3)
    results = [detector.detect(audio, threshold=threshold) for threshold in (1e-5, p, 1 - 1e-5)]
    assert [(r.label, r.p_mask) for r in results] == [("mask", p), ("uncertain", p), ("clear", p)]


@pytest.mark.parametrize("dullness", [0, 0.5])
def test_speech_that_sounds_like_its_reference_is_clear_on_any_microphone(detector, dullness):
    audio = (lfilter([1], [1, -dullness], voice(8)), RATE)
    assert detector.detect(audio, reference=audio).label == "clear"


def test_a_poor_reference_is_warned_of(detector):
    audio = (voice(5), RATE)
    assert "too short" in detector.detect(audio, reference=(voice(1.5, 1), RATE)).warnings[0]
    narrow = detector.detect(audio, reference=(telephone(voice(8, 1)), RATE))
    assert "another bandwidth" in narrow.warnings[0]
    assert narrow.p_mask == detector.detect(audio).p_mask


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"reference": (np.zeros(RATE), RATE)}, "no speech"),
        ({"reference_span": (9, 12)}, "beyond the end"),
        ({"reference_span": (0, 10)}, "nothing to judge"),
        ({"reference_span": (3, 1)}, "later end"),
        ({"reference_span": (0, 2), "reference": "a.wav"}, "not both"),
        ({"reference_span": 10}, "later end"),
        ({"reference": (voice(1), 0)}, "rate of 0 Hz"),
        ({"prior": 1}, "between 0 and 1"),
        ({"threshold": float("nan")}, "between 0 and 1"),
    ],
)
def test_a_wrong_call_is_explained(detector, arguments, cause):
    with pytest.raises(maskspeech.MaskSpeechError, match=cause):
        detector.detect((voice(5), RATE), **arguments)


def test_threads_may_share_a_detector(detector):
    clips = [(voice(3, seed), RATE) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector.detect, clips)) == [detector.detect(clip) for clip in clips]


def test_an_option_that_a_function_does_not_have_is_refused(detector):
    with pytest.raises(TypeError, match="treshold"):
        detector.detect((voice(1), RATE), treshold=0.6)
    with pytest.raises(TypeError, match="track"):
        detector.stream(RATE, track=1)
