"""Restoring on timelines that are given, so that the detector's errors play no part."""

import io

import numpy as np
import pytest
from scipy.signal import welch
from voices import RATE, voice, write_wav

from maskspeech.audio import Recording, find_audio, read
from maskspeech.audio.reader import Upload
from maskspeech.detection.options import Options
from maskspeech.model.file import load_model
from maskspeech.restoration import speech_spectrum
from maskspeech.restoration.output import Output
from maskspeech.restoration.restorer import Restorer
from maskspeech.simulation.channels import filtered, rms
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.timelines.result import Result, Segment

CLOTH = NAMED_CURVES["cloth"]


def timeline(*parts, basis="own-speech"):
    """Each part is its seconds, its label and its speaker."""
    ends = np.cumsum([part[0] for part in parts], dtype=float).tolist()
    segments = [
        Segment(
            end - seconds, end, label, {"mask": 0.9, "clear": 0.1}.get(label, 0.5), speaker, speaker and basis
        )
        for end, (seconds, label, speaker) in zip(ends, parts, strict=True)
    ]
    return Result(None, "mixed", 0.5, ends[-1], ends[-1], [], segments)


def distance(one, other):
    """In dB, over the third octaves from 1 to 6.3 kHz."""
    edges = 1000 * 10 ** ((np.arange(10) - 0.5) / 10)
    spectra = (welch(each.astype(float), RATE, nperseg=1024) for each in (one, other))
    return rms(10 * np.log10(np.divide(*(np.histogram(hz, edges, weights=p)[0] for hz, p in spectra))))


def test_each_speaker_gets_back_their_own_loss():
    turns = [voice(12, seed, speaker=seed % 2) for seed in range(5)]
    light, dense = CLOTH.with_depth(4), CLOTH.with_depth(10)
    heard = np.concatenate([*turns[:2], filtered(turns[2], light), filtered(turns[3], dense), turns[4]])
    found = timeline(
        (12, "clear", "A"), (12, "clear", "B"), (12, "mask", "A"), (12, "mask", "B"), (12, "uncertain", "A")
    )
    result = Restorer(Options()).restore((heard, RATE), found, None)
    first, second = result.stretches
    assert (first.speaker, first.start, second.speaker, second.end) == ("A", 24, "B", 48)
    assert (first.gain_db["5000"], second.gain_db["5000"]) == pytest.approx((4, 10), abs=2)
    restored = result.samples.reshape(5, -1)
    assert max(distance(restored[at], turns[at]) for at in (2, 3)) < 1.5
    np.testing.assert_array_equal(restored[[0, 1, 4]], heard.reshape(5, -1)[[0, 1, 4]])
    assert "Uncertain speech (12 s) was left" in result.note


@pytest.mark.parametrize(("basis", "curve"), [("reference", "estimated"), ("blind", "typical")])
def test_a_reference_serves_only_the_speaker_that_it_belongs_to(basis, curve):
    restorer = Restorer.for_model(load_model(), None, reference=(0.1 * voice(20, 1, speaker=0), RATE))
    masked = filtered(voice(20, 2, speaker=0), CLOTH.with_depth(12))
    [stretch] = restorer.restore((masked, RATE), timeline((20, "mask", "A"), basis=basis), None).stretches
    assert stretch.curve == curve
    assert stretch.gain_db["5000"] == pytest.approx(12 if basis == "reference" else 6.5, abs=2.5)


@pytest.mark.parametrize(
    ("whole", "changed"), [(False, [[False, False], [False, True]]), (True, [[True, True], [True, True]])]
)
def test_with_one_person_on_each_channel_each_is_restored_on_their_own(whole, changed):
    stereo = np.stack([voice(4), voice(4, 1)])
    found = timeline((2, "clear", "channel 1"), (2, "mask", "channel 2"))
    result = Restorer(Options(speakers="channels"), whole=whole).restore((stereo, RATE), found, None)
    assert (result.samples != stereo).reshape(2, 2, -1).any(axis=2).tolist() == changed


def test_a_span_that_was_given_as_clear_is_kept_inside_a_masked_segment():
    options, speech = Options(reference_spans=((1, 2),)), voice(3)
    result = Restorer(options, CLOTH).restore((speech, RATE), timeline((3, "mask", "A")), None)
    assert (result.samples != speech).reshape(3, -1).any(axis=1).tolist() == [True, False, True]


def test_an_upload_is_restored_into_an_open_file(tmp_path):
    path, found, file = write_wav(tmp_path / "a.wav", voice(2)), timeline((2, "mask", "A")), io.BytesIO()
    Restorer(Options()).restore(Upload("a", io.BytesIO(path.read_bytes()), 10), found, Output("b.flac", file))
    Restorer(Options()).restore(path, found, Output(str(tmp_path / "b.flac")))
    assert file.getvalue() == (tmp_path / "b.flac").read_bytes()


def test_real_speech_comes_closer_to_its_original(data):
    distances = []
    for speaker, mask in {"174": "cloth", "1993": "ffp2", "3000": "transparent"}.items():
        speech = np.concatenate([read(path) for path in find_audio(data / "english-long" / speaker)])
        reference, clear = speech[: 10 * RATE], speech[10 * RATE : 30 * RATE]
        masked = filtered(clear, NAMED_CURVES[mask])
        found = timeline((10, "clear", "A"), (20, "mask", "A"))
        restored = Restorer(Options()).restore((np.r_[reference, masked], RATE), found, None).samples
        distances.append([distance(each, clear) for each in (masked, restored[0, 10 * RATE :])])
    before, after = np.mean(distances, axis=0)
    assert after < 2.3 < 4.5 < before


def test_long_speech_is_measured_at_places_all_along_it(monkeypatch):
    monkeypatch.setattr(speech_spectrum, "_ENOUGH_SECONDS", 60)
    bright, dull = (np.tile(filtered(voice(6), CLOTH.with_depth(depth)), 20) for depth in (0, 6))
    spectra = speech_spectrum.speech_spectra(Recording((np.r_[bright, dull], RATE)), {"all": [(0, 240)]})
    sides = [
        speech_spectrum.speech_spectra(Recording((each, RATE)), {0: [(0, 6)]})[0] for each in (bright, dull)
    ]
    assert spectra["all"].seconds < 100
    assert sides[1].db[-2] + 1.5 < spectra["all"].db[-2] < sides[0].db[-2] - 1.5
