import json
import signal
import subprocess
import sys
import types

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly
from voices import RATE, voice, write_wav

import maskspeech
from maskspeech.audio.microphone import microphone
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear

DETECTOR = maskspeech.load()
MASKED = wear(voice(7), NAMED_CURVES["transparent"])
TALK = np.concatenate([voice(6), voice(6), MASKED, np.zeros(4 * RATE), voice(2.3)])
LISTEN = (sys.executable, "-m", "maskspeech", "listen")


@settings(max_examples=12)
@given(st.integers(0, 99), st.sampled_from([16_000, 44_100]), st.sampled_from([None, (0, 6)]))
def test_any_blocks_give_what_detect_gives(seed, rate, span):
    samples = resample_poly(TALK, rate, RATE)
    sizes = np.exp(np.random.default_rng(seed).uniform(-1, 11.5, 300)).astype(int)
    stream = DETECTOR.stream(rate, reference_span=span)
    updates = [update for block in np.split(samples, np.cumsum(sizes)) for update in stream.push(block)]
    result, expected = stream.close(), DETECTOR.detect((samples, rate), reference_span=span)
    assert [update.time for update in updates] == list(range(1, 26))
    assert len(expected.segments) >= 3
    assert (result.label, result.duration, result.warnings) == (expected.label, 25.3, expected.warnings)
    for ours, theirs in zip(result.segments, expected.segments, strict=True):
        assert (ours.start, ours.end, ours.label) == (theirs.start, theirs.end, theirs.label)
        assert ours.p_mask == pytest.approx(theirs.p_mask, abs=1.01e-4)


def test_updates_follow_the_reference_the_mask_and_the_silence():
    labels = [update.label for update in DETECTOR.stream(RATE, reference_span=(0, 6)).push(TALK)]
    assert labels[:6] == ["reference"] * 6
    assert (labels[11], labels[18], labels[22]) == ("clear", "mask", "no-speech")


def test_an_update_doubts_speech_that_is_much_quieter_too():
    quieter = np.concatenate([voice(12), 0.25 * MASKED])
    assert DETECTOR.stream(RATE, reference_span=(0, 6)).push(quieter)[-1].label != "mask"


def test_a_stream_at_its_limit_refuses_more_but_loses_nothing(monkeypatch):
    monkeypatch.setattr("maskspeech.detection.stream.LONGEST_STREAM_SECONDS", 3)
    stream = DETECTOR.stream(RATE)
    stream.push(TALK[: 3 * RATE])
    with pytest.raises(maskspeech.AudioError, match="limit of 3 s"):
        stream.push(TALK[:10])
    assert stream.close() == stream.close() == DETECTOR.detect((TALK[: 3 * RATE], RATE))
    with pytest.raises(maskspeech.UsageError, match="closed"):
        stream.push(TALK[:10])


@pytest.mark.parametrize(("block", "cause"), [(np.zeros((2, 999)), "shape"), (np.zeros(0), "no samples")])
def test_a_wrong_or_empty_stream_is_explained(block, cause):
    stream = DETECTOR.stream(RATE)
    with pytest.raises(maskspeech.AudioError, match=cause):
        (stream.push(block), stream.close())


def test_listen_prints_json_lines_for_piped_pcm():
    stereo = np.stack([TALK, TALK], axis=1).astype("<f4")
    options = ("--format", "json", "--encoding", "f32", "--channels", "2", "--calibrate", "6")
    done = subprocess.run([*LISTEN, *options], input=stereo.tobytes(), capture_output=True, check=True)
    *updates, result = map(json.loads, done.stdout.splitlines())
    assert updates[0] == {"time": 1, "label": "reference", "p_mask": None, "speaker": None, "basis": None}
    assert len(updates) == 25
    assert result["p_mask"] == pytest.approx(
        DETECTOR.detect((TALK, RATE), reference_span=(0, 6)).p_mask, abs=2e-4
    )


def test_ctrl_c_prints_the_timeline():
    with subprocess.Popen(LISTEN, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write((TALK[: 2 * RATE] * 32767).astype("<i2").tobytes())
        process.stdin.flush()
        assert [b"] mask" in process.stdout.readline() for _ in range(2)] == [True, True]
        process.send_signal(signal.SIGINT)
        assert b"s of speech in 2.0 s" in process.stdout.read()
    assert process.returncode == 0


def test_listen_refuses_a_file_with_a_header(tmp_path):
    done = subprocess.run(
        LISTEN, input=write_wav(tmp_path / "a.wav", voice(1)).read_bytes(), capture_output=True
    )
    assert done.returncode == 1
    assert b"raw PCM with no header" in done.stderr


def fake_sounddevice(monkeypatch, source, folder):
    (folder / "sounddevice.py").write_text(source)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setitem(sys.modules, "sounddevice", types.ModuleType("placeholder"))
    del sys.modules["sounddevice"]


DEVICES = """
import contextlib, types, numpy
class PortAudioError(Exception): pass
def query_devices(device=None, kind=None):
    if kind and (not DEVICES or device): raise PortAudioError("no such device")
    return DEVICES[0] if kind else DEVICES
def InputStream(rate, **options):
    return contextlib.nullcontext(types.SimpleNamespace(read=lambda n: (numpy.zeros((n, 1)), False)))
"""
USB = 'DEVICES = [{"index": 3, "name": "USB", "max_input_channels": 1, "default_samplerate": 48000.0}]'


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("raise OSError('PortAudio library not found')", "apt install libportaudio2"),
        (DEVICES + "DEVICES = []", "no input device; connect a microphone"),
        (DEVICES + USB, r"--device takes 3 \(USB\)"),
    ],
    ids=["no PortAudio", "no device", "another device"],
)
def test_a_missing_microphone_says_what_to_do(monkeypatch, tmp_path, source, advice):
    fake_sounddevice(monkeypatch, source, tmp_path)
    with pytest.raises(maskspeech.AudioError, match=advice), microphone("7", None):
        pass


def test_a_microphone_runs_at_its_own_rate(monkeypatch, tmp_path):
    fake_sounddevice(monkeypatch, DEVICES + USB, tmp_path)
    with microphone(None, None) as (blocks, rate):
        assert (rate, next(blocks).shape) == (48_000, (4800, 1))
