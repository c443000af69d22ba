"""What the server holds for the page, and the sound and picture that it gives of it."""

import gc
import time
import tracemalloc

import numpy as np
import pytest
from audio.test_containers import write as write_tracks
from fastapi.testclient import TestClient
from voices import RATE, voice, write_wav

from maskspeech.audio import Recording
from maskspeech.model.file import load_model
from maskspeech.server import held, sound
from maskspeech.server.app import create_app
from maskspeech.server.settings import ServerSettings
from maskspeech.server.shared_file import SharedFile
from maskspeech.server.sound import Part, Sound
from maskspeech.support.errors import AudioError

PCM = (32767 * voice(6)).astype(np.int16)


@pytest.fixture(scope="module")
def client():
    app = create_app(load_model(None), ServerSettings(uploads=1, audio_seconds=10))
    return TestClient(app, base_url="http://127.0.0.1/v1/page/")


def hold(client, path):
    answer = client.post("files", params={"name": path.name}, content=path.read_bytes())
    assert answer.status_code == 200, answer.text
    return f"files/{answer.json()['key']}"


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "mp2"), ("a.mts", "mp2"), ("a.aiff", "pcm_s16be"), ("a.m4a", "alac")]
)
def test_pieces_of_sound_join_to_what_the_reader_gives(client, tmp_path, name, codec):
    route = hold(client, path := write_tracks(tmp_path / name, codec, [(0, PCM)]))
    answers = [client.get(f"{route}/sound?start={at}&end={at + 2}&duration=6") for at in (1, 3)]
    played = np.frombuffer(b"".join(each.content for each in answers), "<f4")
    assert played == pytest.approx(Recording(path).read(sound.RATE)[sound.RATE : 5 * sound.RATE], abs=1e-3)
    assert answers[0].headers["Cache-Control"] == "no-store"


def test_a_picture_shows_a_tone_at_its_time_and_frequency_on_its_channel(client, tmp_path):
    tone = 0.5 * np.sin(2 * np.pi * 3000 * np.arange(4 * RATE) / RATE) * (np.arange(4 * RATE) > 3 * RATE)
    route = hold(client, write_wav(tmp_path / "a.wav", np.column_stack([voice(4), tone])))
    answer = client.get(f"{route}/picture?start=2&end=4&duration=4&columns=10&channel=2")
    shades = np.frombuffer(answer.content, np.uint8).reshape(10, sound.ROWS)
    brightest_hz = np.nonzero(shades[5:] == shades.max())[1] * 8000 / sound.ROWS
    assert (shades[:4].max(), np.median(brightest_hz), np.ptp(brightest_hz) <= 125) == (0, 3000, True)


def test_wrong_requests_and_other_sites_are_refused(client, tmp_path):
    route = hold(client, write_wav(tmp_path / "a.wav", voice(12)))
    for query in ("start=2&end=1", "start=0&end=nan", "start=0&end=1&track=2", "start=0&end=1&channel=0"):
        for kind in ("sound", "picture"):
            assert client.get(f"{route}/{kind}?{query}&duration=12").status_code == 422
    for _ in range(2):  # the failure must not pass for the end of the sound
        assert client.get(f"{route}/sound?start=10&end=12&duration=12").status_code == 413
    assert client.get(route, headers={"Origin": "https://other.example"}).status_code == 403
    assert "notes.txt is not audio" in client.post("files?name=notes.txt", content=b"text").json()["error"]


def test_a_file_goes_when_it_is_dropped_or_crowded_out_or_its_lease_ends(client, tmp_path, monkeypatch):
    path = write_wav(tmp_path / "a.wav", voice(1))
    routes = [hold(client, path) for _ in range(4)]
    client.put(routes[0])
    hold(client, path)
    client.delete(routes[2])
    assert [client.put(route).status_code for route in routes] == [200, 410, 410, 200]

    monkeypatch.setattr(held, "LEASE_SECONDS", 0.05)
    with path.open("rb") as file:
        files = held.HeldFiles(most=1)
        files.add(held.Held("a.wav", SharedFile(file), 10))
        deadline = time.monotonic() + 30
        while not file.closed and time.monotonic() < deadline:
            time.sleep(0.02)
        assert file.closed


def test_a_long_recording_is_drawn_bit_by_bit_in_flat_memory_and_heard_at_once(tmp_path, monkeypatch):
    path = write_wav(tmp_path / "a.wav", np.tile(voice(10), 30))
    opened, late = Sound(lambda: Recording(path)), Part(start=290, end=291, duration=300)
    monkeypatch.setattr(sound, "_PATIENCE_SECONDS", 0.01)
    sought = opened.samples(late)
    gc.collect()
    tracemalloc.start()
    columns = [0]
    while columns[-1] < 100:
        columns.append(len(opened.picture(Part(start=0, end=300, duration=300, columns=100))) // sound.ROWS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert columns[1] < 100
    assert peak < 19e6  # its samples would take 38 MB
    assert sought == pytest.approx(opened.samples(late), abs=1e-3)
    with pytest.raises(AudioError, match="ends before 700 s"):
        opened.samples(Part(start=700, end=701, duration=800))
