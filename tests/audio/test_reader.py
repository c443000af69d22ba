import contextlib
import io
import itertools
import os
import socket
import threading
import wave

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from voices import voice, write_wav

from maskspeech.audio import Recording, chunk_batches, find_audio, read
from maskspeech.audio.reader import Upload
from maskspeech.audio.writer import encode
from maskspeech.support.errors import AudioError, UsageError

LOSSY = [("mp3", "libmp3lame"), ("mp4", "aac"), ("ogg", "libopus")]
DEPTHS = ["pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_s64le", "pcm_f32le", "pcm_f64le"]


def tone(rate, seconds=1, hz=1000):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(round(rate * seconds)) / rate)).astype(np.float32)


def encoded(path, samples, container, codec, rate=16_000):
    with path.open("wb") as file:
        encode(file, samples, rate, container, codec)
    return path


@pytest.mark.parametrize(("container", "codec"), [*(("wav", depth) for depth in DEPTHS), ("flac", "flac")])
def test_every_depth_gives_the_same_samples(tmp_path, container, codec):
    samples = read(encoded(tmp_path / "a", tone(16_000), container, codec))
    np.testing.assert_allclose(samples, tone(16_000), atol=1e-2 if codec == "pcm_u8" else 1e-4)


@pytest.mark.parametrize(("container", "codec"), LOSSY)
def test_lossy_formats_decode_without_a_warning(tmp_path, container, codec):
    recording = Recording(encoded(tmp_path / "a", tone(48_000, 2), container, codec, 48_000))
    samples = recording.read()
    assert len(samples) == pytest.approx(32_000, abs=800)
    assert samples[2000:-2000].std() == pytest.approx(0.5 / np.sqrt(2), rel=0.08)
    assert recording.warnings == []


def write_video(path, with_sound):
    with av.open(str(path), "w") as output:
        video = output.add_stream("mpeg4", rate=5, width=32, height=32)
        sound = output.add_stream("aac", rate=44_100, layout="5.1") if with_sound else None
        output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), format="rgb24")))
        output.mux(video.encode(None))
        if sound:
            frame = av.AudioFrame.from_ndarray(np.tile(tone(44_100, hz=100), (6, 1)), "fltp", "5.1")
            frame.sample_rate = 44_100
            output.mux([*sound.encode(frame), *sound.encode(None)])
    return path


def test_the_sound_of_a_video_is_read_and_a_silent_film_is_refused(tmp_path):
    assert read(write_video(tmp_path / "a.mp4", True))[2000:-2000].std() == pytest.approx(0.354, rel=0.05)
    with pytest.raises(AudioError, match=r"b\.mp4 has no audio stream"):
        read(write_video(tmp_path / "b.mp4", False))


@pytest.mark.parametrize("rate", [16_000, 22_050, 44_100, 48_000, 96_000])
def test_resampling_keeps_length_and_the_level_at_7_khz(rate):
    samples = read((tone(rate, hz=7000), rate))
    assert len(samples) == 16_000
    assert samples[500:-500].std() == pytest.approx(0.5 / np.sqrt(2), rel=0.005)


@pytest.mark.parametrize("channels", [2, 6, 11])
def test_sound_on_any_one_channel_is_read(tmp_path, channels):
    samples = np.zeros((16_000, channels))
    samples[:, -1] = tone(16_000)
    for source in (write_wav(tmp_path / "a.wav", samples), (samples, 16_000), (samples.T, 16_000)):
        np.testing.assert_allclose(read(source), tone(16_000), atol=1e-4)


@pytest.mark.parametrize(
    "samples", [np.int16([-32768, 0, 16384]), np.int32([-(2**31), 0, 2**30]), np.uint8([0, 128, 192])]
)
def test_integers_are_scaled(samples):
    assert read((samples, 16_000)).tolist() == [-1, 0, 0.5]


def test_floats_beyond_full_scale_neither_wrap_nor_clip(tmp_path):
    loud = 8 * tone(48_000)
    for source in ((loud, 48_000), encoded(tmp_path / "a.wav", loud, "wav", "pcm_f32le", 48_000)):
        assert read(source)[500:-500].max() == pytest.approx(4, rel=0.01)


def test_samples_that_are_not_numbers_become_silence_with_a_warning():
    recording = Recording((np.array([0.5, np.nan, np.inf]), 16_000))
    assert recording.read().tolist() == [0.5, 0, 0]
    assert "NaN" in recording.warnings[0]


@pytest.mark.filterwarnings("error")
def test_integers_read_as_floats_raise_no_numpy_warning():
    signalling_nan = np.array([0x7F800001], np.uint32).view(np.float32)
    assert Recording((signalling_nan, 16_000)).read().tolist() == [0]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros(9), "a pair"),
        ((np.zeros(0), 16_000), "no samples"),
        ((np.zeros(9), 0), "rate of 0 Hz"),
        ((np.zeros(9), 16_000.5), "whole number"),
        ((np.zeros((2, 2, 2)), 16_000), "2 dimensions"),
        ((np.zeros(9, complex), 16_000), "real numbers"),
        ((np.zeros((99, 99)), 16_000), "channels"),
    ],
)
def test_a_wrong_array_is_explained(source, cause):
    with pytest.raises(AudioError, match=cause):
        read(source)


@pytest.mark.parametrize(
    "name", ["ü 中.wav", "concat:a|b.wav", "-x%d.wav", os.fsdecode(b"\xff.wav"), "a.mp3"]
)
def test_any_file_name_is_just_a_name(tmp_path, monkeypatch, name):
    write_wav(tmp_path / name, tone(16_000))
    monkeypatch.chdir(tmp_path)
    assert len(read(name)) == 16_000


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s16le"), ("w64", "pcm_s16le"), ("flac", "flac"), LOSSY[0], LOSSY[2]]
)
def test_a_truncated_file_is_read_as_far_as_it_goes(tmp_path, container, codec):
    path = encoded(tmp_path / "a", voice(6), container, codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = Recording(path)
    assert 1.5 < len(recording.read()) / 16_000 < 3.5
    assert "truncated" in recording.warnings[0]


def test_urls_and_playlists_reach_nothing(tmp_path):
    write_wav(tmp_path / "a.wav", tone(16_000))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        (tmp_path / "remote.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        )
        (tmp_path / "local.wav").write_text("ffconcat version 1.0\nfile a.wav\n")
        for source in (url, tmp_path / "remote.m3u8", tmp_path / "local.wav"):
            with pytest.raises(AudioError):
                read(source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(AudioError, match="device or a pipe"):
        read(tmp_path / "pipe")


@given(
    st.sampled_from([("wav", "pcm_s16le"), ("flac", "flac"), *LOSSY]),
    st.integers(0, 120),
    st.binary(max_size=8),
)
def test_a_damaged_header_gives_samples_or_an_audio_error(tmp_path_factory, kind, at, junk):
    path = encoded(tmp_path_factory.mktemp("damaged") / "a", tone(16_000, 0.3), *kind)
    content = path.read_bytes()
    path.write_bytes(content[:at] + junk + content[at + len(junk) :])
    with contextlib.suppress(AudioError):
        assert np.isfinite(read(path)).all()


@given(st.lists(st.integers(0, 40_000), min_size=1, max_size=6))
def test_chunks_do_not_depend_on_the_blocks(sizes):
    samples = np.arange(sum(sizes) + 1, dtype=np.float32)
    batches = list(chunk_batches(np.split(samples, np.cumsum(sizes)), size=2))
    assert np.array_equal(np.concatenate([b.samples for b in batches]).ravel()[: len(samples)], samples)
    assert sum(b.seconds.sum() for b in batches) == pytest.approx(len(samples) / 16_000, abs=1e-5)


@pytest.mark.parametrize(("codec", "bits"), [("pcm_u8", 8), ("pcm_s24le", 24), ("flac", 16), ("aac", None)])
def test_the_bit_depth_is_that_of_the_stored_samples(tmp_path, codec, bits):
    assert Recording(encoded(tmp_path / "a", tone(16_000), "matroska", codec)).bit_depth() == bits


def test_a_channel_is_chosen_by_its_number(tmp_path):
    both = np.int16([[1, 2, 3], [-4, 5, 6]])
    path = write_pcm(tmp_path / "a.wav", both)
    with path.open("rb") as file:
        for source in (path, Upload("a.wav", file, 60), (both, 16_000)):
            assert np.array_equal(next(Recording(source).source_blocks()), both)
            second = Recording(source, channel=2)
            assert (second.channel_count(), (second.read() * 32768).tolist()) == (2, [-4, 5, 6])
            with pytest.raises(AudioError, match="no channel 3; it has channels 1 to 2"):
                Recording(source, channel=3).read()
            with pytest.raises(AudioError, match="no track 2; it has only one track"):
                Recording(source, track=2).read()
    with pytest.raises(UsageError, match="counted from 1"):
        Recording(path, channel=0)


def write_pcm(path, channels):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, 16_000, 0, "NONE", ""))
        file.writeframes(channels.T.tobytes())
    return path


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda samples: np.uint8(samples * 127 + 128), "8 bits"),
        (lambda samples: np.int16(samples * 127) * 256, "8 bits"),
        (lambda samples: np.append(samples / 1000, 0.9), "very quiet"),
        (lambda samples: np.append(np.zeros(99_000), samples / 10), None),
        (np.zeros_like, None),
    ],
)
def test_coarse_and_very_quiet_audio_is_warned_of(change, word):
    recording = Recording((change(tone(16_000, hz=441)), 16_000))
    recording.read()
    assert [word in warning for warning in recording.warnings] == [True] * bool(word)


def test_linked_folders_are_searched_once_and_other_files_are_counted(tmp_path, caplog):
    for name in ("top/real/a.bwf", "outside/b.m2ts", "top/a.txt", "top/b.txt", "top/README", "beside.wav"):
        write_wav(tmp_path / name, tone(16_000, 0.01))
    links = {"top/again": "top/real", "top/link": "outside", "top/up": ".", "outside/back": "top"}
    for link, target in {**links, "top/self": "top/self"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    with caplog.at_level("INFO", "maskspeech"):
        assert find_audio(tmp_path / "top") == [tmp_path / "top/link/b.m2ts", tmp_path / "top/real/a.bwf"]
    assert "passed over 4 files" in caplog.text
    assert "2 .txt" in caplog.text


def test_folders_are_searched_in_depth_without_hidden_files(tmp_path):
    for name in ("b.WAV", "deep/a.flac", "._b.wav", ".git/c.wav", "notes.txt"):
        write_wav(tmp_path / name, tone(16_000, 0.01))
    assert find_audio(tmp_path) == [tmp_path / "b.WAV", tmp_path / "deep/a.flac"]


class Download(io.BytesIO):
    def seekable(self):
        return False

    def seek(self, *_):
        raise io.UnsupportedOperation


def test_bytes_and_open_files_give_what_the_path_gives(tmp_path):
    path = encoded(tmp_path / "a.m4a", tone(16_000), "mp4", "aac")
    content, expected = path.read_bytes(), read(path)
    with path.open("rb") as file:
        file.read(99)
        for source in (content, bytearray(content), io.BytesIO(content), Download(content), file):
            assert [np.array_equal(read(source), expected) for _ in range(2)] == [True, True]
        assert (Recording(file).name, file.closed) == (str(path), False)
    with path.open() as text, path.open("ab") as unreadable:
        for wrong, cause in ((text, "rb"), (file, "rb"), (unreadable, "cannot be read"), (b"", "is empty")):
            with pytest.raises(AudioError, match=cause):
                read(wrong)


def test_blocks_of_many_channels_take_no_more_memory_than_those_of_two(tmp_path):
    def largest_block(channels):
        with wave.open(str(tmp_path / "a.wav"), "wb") as file:
            file.setparams((channels, 2, 8000, 0, "NONE", ""))
            file.writeframes(bytes(2_000_000))
        return max(block.nbytes for block in Recording(tmp_path / "a.wav").source_blocks())

    assert largest_block(32) <= largest_block(2)


def test_reading_ahead_keeps_the_place_of_an_error_and_leaves_no_thread(tmp_path):
    path, threads = write_wav(tmp_path / "a.wav", tone(16_000, 120)), threading.active_count()
    with path.open("rb") as file:
        blocks, seen = Recording(Upload("a", file, 100)).blocks(), []
        with pytest.raises(AudioError, match="limit of 100 s"):
            seen.extend(blocks)
    assert 90 * 16_000 < sum(map(len, seen)) <= 100 * 16_000
    assert len(list(itertools.islice(Recording(path).blocks(), 7))) == 7
    assert threading.active_count() == threads
