import shutil
import signal
import subprocess
import sys
from itertools import cycle

import numpy as np
import pytest
import virtual_devices
from commands import run
from scipy.signal import correlate, welch
from voices import RATE, voice

from maskspeech.audio import microphone, resample
from maskspeech.cli import main
from maskspeech.restoration import live
from maskspeech.restoration.filtering import restore_samples
from maskspeech.restoration.live import RestorationStream, without_delay
from maskspeech.simulation.channels import filtered
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.support.errors import AudioError, UsageError
from maskspeech.timelines.result import Update

FFP2 = NAMED_CURVES["ffp2"]
LIVE = [sys.executable, "-m", "maskspeech", "restore", "--live", "--whole", "--mask", "ffp2"]


def third_octaves(samples, rate=RATE):
    hz, power = welch(samples.astype(float), rate, nperseg=rate // 10)
    return 10 * np.log10(np.histogram(hz, 1000 * 10 ** ((np.arange(-7, 10) - 0.5) / 10), weights=power)[0])


def in_blocks(samples, sizes):
    at = 0
    for size in cycle(sizes):
        if at >= len(samples):
            return
        yield samples[at : at + size]
        at += size


def restored(samples, rate=RATE, sizes=(1000,), whole=True):
    stream = RestorationStream(rate, mask="ffp2", whole=whole)
    return np.concatenate(list(without_delay(stream, in_blocks(samples, sizes))))


def after_a_pause(seconds):
    return np.r_[np.random.default_rng(0).normal(0, 1e-4, RATE // 4), voice(seconds)].astype(np.float32)


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
def test_it_sounds_as_a_restored_file_does(rate):
    masked = resample(filtered(after_a_pause(3), FFP2), RATE, rate)
    file = restore_samples(masked, FFP2, rate)
    assert third_octaves(restored(masked, rate), rate) == pytest.approx(third_octaves(file, rate), abs=0.3)
    assert third_octaves(file, rate)[-3] > third_octaves(masked, rate)[-3] + 6


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 22_050, 44_100, 48_000, 96_000])
def test_the_delay_is_as_stated_and_under_20_ms(rate):
    stream, speech = RestorationStream(rate, whole=True), resample(voice(0.5), RATE, rate)
    late = correlate(np.diff(stream.push(speech)), np.diff(speech)).argmax() - (len(speech) - 2)
    assert late == stream.delay < 0.02 * rate


def test_the_sizes_of_the_blocks_change_nothing():
    stereo = (np.c_[voice(1), np.tanh(9 * voice(1, 1))] * 32_000).astype(np.int16)
    whole = restored(stereo, sizes=(RATE,))
    assert (whole.shape, whole.dtype, (whole != stereo).mean() > 0.3) == (stereo.shape, stereo.dtype, True)
    for sizes in ((128,), (1, 0, 7, 129, 2000)):
        np.testing.assert_array_equal(restored(stereo, sizes=sizes), whole)


def test_hiss_is_not_lifted_even_after_a_muted_microphone():
    hiss = np.random.default_rng(0).normal(0, 2e-3, 5 * RATE).astype(np.float32)
    heard = hiss + np.pad(voice(2), (RATE, 2 * RATE))
    heard[3 * RATE : 7 * RATE // 2] = 0
    lifted = restored(heard)
    for pause in (slice(RATE), slice(7 * RATE // 2, None)):
        assert third_octaves(lifted[pause]) == pytest.approx(third_octaves(heard[pause]), abs=0.2)
    assert third_octaves(lifted)[-3] > third_octaves(heard)[-3] + 3


def test_loud_speech_does_not_clip():
    loud = np.round(np.tanh(8 * after_a_pause(2)) * 31_000).astype(np.int16)
    lifted = restored(loud)
    assert np.abs(lifted.astype(int)).max() < 32_200
    assert third_octaves(lifted)[-2] > third_octaves(loud)[-2] + 3


def test_the_gain_fades_in_and_out_with_the_verdict_whatever_the_blocks(monkeypatch):
    class Verdicts:
        def __init__(self):
            self.samples = 0

        def push(self, block):
            self.samples += len(block)
            second, rest = divmod(self.samples, RATE)
            label = ["clear", "mask", "no-speech", "uncertain", "clear", "clear"][second - 1]
            return [] if rest else [Update(second, label, 0.6)]

    monkeypatch.setattr(live, "Stream", lambda *call: Verdicts())
    speech = voice(6)
    lifted = restored(speech, whole=False)
    changed = np.flatnonzero(lifted != speech) / RATE
    assert (changed.min(), changed.max()) == pytest.approx((2, 5.3), abs=0.15)
    added, in_full = lifted - speech, restored(speech) - speech
    fading, on = slice(2 * RATE, 2 * RATE + 1600), slice(5 * RATE // 2, 49 * RATE // 10)
    assert 0 < added[fading].std() < 0.4 * in_full[fading].std()
    np.testing.assert_allclose(added[on], in_full[on], atol=1e-6)
    np.testing.assert_array_equal(restored(speech, sizes=(777, 30_000), whole=False), lifted)


def test_a_block_of_another_form_and_a_closed_stream_are_refused():
    stream = RestorationStream(RATE, whole=True)
    stream.push(np.zeros((10, 2), np.int16))
    for block in (np.zeros(10, np.int16), np.zeros((10, 2)), "text"):
        with pytest.raises(AudioError, match="a block"):
            stream.push(block)
    assert stream.close().shape == (stream.delay, 2)
    with pytest.raises(UsageError, match="closed"):
        stream.push(np.zeros((10, 2), np.int16))


def test_raw_pcm_goes_out_as_it_came_in(tmp_path, monkeypatch, capsysbinary):
    stereo = resample(voice(1), RATE, 48_000)[:-7, None] * np.float32([1, 0.5])
    flags = ["--rate", "48000", "--channels", "2", "--encoding", "f32"]
    (tmp_path / "in.pcm").write_bytes(stereo.tobytes())
    with (tmp_path / "in.pcm").open() as source:
        monkeypatch.setattr(sys, "stdin", source)
        with pytest.raises(SystemExit, match="0"):
            main([*LIVE[3:], *flags])
    assert capsysbinary.readouterr().out == restored(stereo, 48_000).tobytes()


@pytest.mark.parametrize("call", ["--live a.wav", "--live -o a.wav", "a.wav -o b.wav --device 1", "a.wav"])
def test_flags_of_files_and_of_live_sound_do_not_mix(call):
    refused = run("restore", *call.split())
    assert (refused.code, "--live" in refused.err) == (2, True)


def test_a_loop_is_told_from_speech_noise_silence_and_a_tone():
    tone = np.sin(np.arange(RATE) * 2 * np.pi * 100 / RATE)
    others = [*voice(9).reshape(9, -1), np.random.default_rng(0).normal(size=RATE), np.zeros(RATE), tone]
    assert not any(map(microphone._goes_round, others))
    assert microphone._goes_round(np.resize(others[9][:2100], RATE))


@pytest.mark.skipif(not shutil.which("pulseaudio"), reason="needs pulseaudio and its ALSA plugin")
@pytest.mark.parametrize("ending", ["stopped", "server gone"])
def test_it_can_be_the_microphone_of_a_call(tmp_path, ending):
    command = [*LIVE, "--device", "pulse", "--output-device", "pulse"]
    with (
        virtual_devices.sound_server() as (server, env),
        virtual_devices.running(command, env, stderr=subprocess.PIPE, text=True) as process,
    ):
        assert "feedback" in process.stderr.readline()
        assert "Sound passes" in process.stderr.readline()
        if ending == "stopped":
            spoken = resample(np.tile(after_a_pause(1), 3), RATE, 48_000)
            heard = virtual_devices.heard_in_the_call(spoken, env, tmp_path)
            gain = third_octaves(heard, 48_000) - third_octaves(spoken, 48_000)
            assert gain[-3] - gain[:5].mean() == pytest.approx(7, abs=2.5)
            process.send_signal(signal.SIGINT)
        else:
            server.kill()
        said = process.communicate(timeout=30)[1]
    assert (process.returncode, "unplugged" in said) == ((0, False) if ending == "stopped" else (1, True))
