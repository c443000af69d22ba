import json
import mimetypes
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
import pytest
from archives import has_ended
from commands import run, succeed
from serving import serving
from voices import RATE, voice, write_wav
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import maskspeech
from maskspeech.audio.writer import encode
from maskspeech.model.file import load_model
from maskspeech.server.app import create_app
from maskspeech.server.settings import ServerSettings
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear
from maskspeech.support.parallel.child import core_count

PCM = np.round(voice(3.5) * 32767).astype("<i2")
LIMITS = {
    "upload-mb": 2,
    "audio-seconds": 20,
    "stream-seconds": 6,
    "streams": 3,
    "uploads": 2,
    "idle-seconds": 3,
}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("server-tmp")


@pytest.fixture(scope="module")
def server(scratch):
    options = [f"--max-{name}={value}" for name, value in LIMITS.items()]
    with serving(*options, "--origin", "https://lab.example", TMPDIR=str(scratch)) as running:
        yield running


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
        yield client
        assert eventually(lambda: client.get("healthz").json() == {"status": "ok", "streams": 0})


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def stream(server, query="", **options):
    return connect(f"{server.stream_url}?{query}", proxy=None, **options)


def until_closed(websocket):
    messages = []
    try:
        while True:
            messages.append(json.loads(websocket.recv(60)))
    except ConnectionClosed as closed:
        return messages, closed.rcvd.code, closed.rcvd.reason


def half_an_upload(server, sent):
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port))
    head = "POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=b\r\n"
    part = '--b\r\nContent-Disposition: form-data; name="audio"; filename="a.wav"\r\n\r\n'
    connection.sendall(f"{head}Content-Length: 1900000\r\n\r\n{part}".encode() + bytes(sent))
    return connection


def test_detect_returns_the_commands_json(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    talk, clear = write_wav(Path("ü talk.wav"), voice(5)), write_wav(Path("clear.wav"), voice(4, 1))
    files = {"audio": (talk.name, talk.read_bytes()), "reference": clear.read_bytes()}
    expected = succeed("detect", talk, "--reference", clear, "--format", "json").lines
    assert [client.post("v1/detect", files=files).json()] == expected


def test_compare_measures_a_mask(client, tmp_path):
    sides = {"clear": voice(8), "masked": wear(voice(8), NAMED_CURVES["cloth"])}
    files = {
        side: (f"{side}.wav", write_wav(tmp_path / side, own).read_bytes()) for side, own in sides.items()
    }
    comparison = client.post("v1/compare", files=files).json()
    assert (comparison["mask"], comparison["kind"]) == ("masked.wav", "replay")
    assert comparison["attenuation_db"]["5000"] == pytest.approx(-8, abs=1)


def test_compare_returns_the_commands_json_with_the_files_names(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sounds = {"clear": voice(2), "masked": 9 * voice(2), "control": np.zeros(RATE)}
    paths = {side: write_wav(Path(f"{side}.wav"), sound) for side, sound in sounds.items()}
    files = {side: (path.name, path.read_bytes()) for side, path in paths.items()}
    comparison = client.post("v1/compare", files=files).json()
    assert any(warning.startswith("masked.wav: it is clipped") for warning in comparison["warnings"])
    arguments = ("clear.wav", "masked.wav", "--control", "control.wav", "--format", "json")
    assert [comparison] == succeed("compare", *arguments).lines
    files["masked"] = ("long.wav", write_wav(Path("long.wav"), np.zeros(21 * RATE)).read_bytes())
    assert client.post("v1/compare", files=files).status_code == 413


def test_the_model_and_the_docs_need_no_network(client):
    assert client.get("v1/model").json()["limits"]["streams"] == 3
    assert {"/v1/detect", "/v1/compare", "/v1/restore", "/v1/model", "/healthz"} == set(
        client.get("openapi.json").json()["paths"]
    )
    for page in ("", "docs"):
        links = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', client.get(page).text)
        assert len(links) >= 3
        assert [link for link in links if "//" in link] == []
        assert {client.get(link).status_code for link in links} == {200}


def test_bad_uploads_are_refused_with_their_cause(client, tmp_path):
    with (tmp_path / "long.flac").open("wb") as file:
        encode(file, np.zeros(30 * RATE, np.float32), RATE, "flac", "flac")
    form = {"content-type": "multipart/form-data; boundary=b"}
    part = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    for request, status, cause in [
        ({"files": {"audio": ("a.mp3", b"junk" * 99)}}, 422, "a.mp3 is not audio"),
        ({"files": {"audio": ("a.mp3", b"")}}, 422, "a.mp3 is empty"),
        ({"files": {"reference": b"x"}}, 422, "audio: Field required"),
        ({"files": {"audio": b"x", "refrence": b"x"}}, 422, "there is no field 'refrence'"),
        ({"files": [("audio", b"x")] * 2}, 422, "audio is given more than once"),
        ({"files": {"audio": b"x"}, "params": {"prior": 0.1}}, 422, "the URL takes no query"),
        ({"files": {"audio": b"x"}, "data": {"prior": 2}}, 422, "between 0 and 1"),
        ({"content": b"junk", "headers": form}, 400, ""),
        ({"files": {"audio": bytes(2_100_000)}}, 413, "limit of 2 MB"),
        ({"content": iter([part, *[bytes(700_000)] * 3]), "headers": form}, 413, "limit of 2 MB"),
        ({"files": {"audio": (tmp_path / "long.flac").read_bytes()}}, 413, "limit of 20 s"),
    ]:
        response = client.post("v1/detect", **request)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text


def test_a_stream_is_unharmed_by_clients_that_vanish_and_no_file_is_left(server, client, scratch):
    with stream(server) as steady:
        steady.send(PCM.tobytes()[:33_333])
        with stream(server) as vanishing:
            vanishing.send(PCM.tobytes())
            vanishing.socket.shutdown(socket.SHUT_RDWR)
        half_an_upload(server, 1_500_000).close()
        steady.send(PCM.tobytes()[33_333:])
        steady.send("close")
        (*updates, result), code, _ = until_closed(steady)
    expected = maskspeech.load().detect((PCM, RATE))
    assert ([update["time"] for update in updates], code) == ([1, 2, 3], 1000)
    assert (result["type"], result["duration"]) == ("result", 3.5)
    assert result["p_mask"] == pytest.approx(expected.p_mask, abs=2e-4)
    assert [path for path in scratch.rglob("*") if path.is_file() and path.stat().st_size > 100_000] == []
    descriptors = Path(f"/proc/{server.process.pid}/fd")
    assert eventually(lambda: not any(str(scratch) in str(fd.resolve()) for fd in descriptors.glob("*")))


def test_streams_that_are_scored_together_get_what_each_gets_alone(server, client):
    talks = [(voice(2.5, seed) * 32767).astype("<i2") for seed in range(3)]
    rates = (16_000, 16_000, 15_000)  # the resampler holds back the end of each second
    with ExitStack() as stack:
        websockets = [stack.enter_context(stream(server, f"rate={rate}")) for rate in rates]
        for start in range(0, len(talks[0]), 1000):
            for websocket, talk in zip(websockets, talks, strict=True):
                websocket.send(talk[start : start + 1000].tobytes())
        for websocket, talk, rate in zip(websockets, talks, rates, strict=True):
            alone = maskspeech.load().stream(rate)
            for expected in alone.push(talk):  # they come before the stream is closed
                update = json.loads(websocket.recv(60))
                assert update == pytest.approx({"type": "update", **asdict(expected)}, abs=2e-4)
            websocket.send("close")
            (result,), _, _ = until_closed(websocket)
            assert result["duration"] == alone.close().duration


def test_too_many_uploads_get_429_and_stalled_ones_408(server, client):
    client.headers["Connection"] = "close"  # A kept connection would time out together with the uploads.
    with half_an_upload(server, 9) as first, half_an_upload(server, 9) as second:
        assert eventually(lambda: client.post("v1/detect", files={"audio": b"x"}).status_code == 429)
        assert [stalled.recv(12) for stalled in (first, second)] == [b"HTTP/1.1 408"] * 2
    assert client.post("v1/detect", files={"audio": b"x"}).status_code == 422


def test_packets_and_a_reference_go_through_the_websocket(server, client, tmp_path):
    talk, clear = write_wav(tmp_path / "talk.wav", voice(4)), write_wav(tmp_path / "clear.wav", voice(4, 1))
    succeed("encode", talk, "-o", tmp_path / "sent")
    wire = (tmp_path / "sent").read_bytes()
    sound, half = clear.read_bytes(), len(wire) // 2
    with stream(server, f"encoding=packets&reference_bytes={len(sound)}") as websocket:
        for message in (sound[:999], sound[999:], wire[half:], b"junk", wire[:half], "close"):
            websocket.send(message)
        (*updates, result), _, _ = until_closed(websocket)
    assert [update["time"] for update in updates] == [3, 4, 1, 2]
    assert result["warnings"][0].startswith("packets: 0 lost, 1 damaged, 0 repeated, 2 reordered")
    assert result["p_mask"] == pytest.approx(
        maskspeech.load().detect(talk, reference=clear).p_mask, abs=0.005
    )


def test_a_late_reference_packet_does_not_end_the_stream(server, client, tmp_path):
    talk = write_wav(tmp_path / "talk.wav", voice(4))
    succeed("encode", talk, "-o", tmp_path / "sent")
    packets = np.frombuffer((tmp_path / "sent").read_bytes(), np.uint8).reshape(4, -1)
    with stream(server, "encoding=packets&calibrate=1") as websocket:
        for message in (*map(bytes, packets[[1, 0, 2, 3]]), "close"):
            websocket.send(message)
        (*updates, result), code, _ = until_closed(websocket)
    assert ([update["label"] == "reference" for update in updates], code) == (
        [True, True, False, False],
        1000,
    )
    assert result["p_mask"] == maskspeech.load().detect(tmp_path / "sent", reference_span=(0, 1)).p_mask


@pytest.mark.parametrize(
    ("query", "messages", "code", "cause", "last_types"),
    [
        ("rate=5", [], 1008, "rate: ", ["error"]),
        ("rte=8000", [], 1008, "rte: ", ["error"]),
        ("reference_bytes=3000000", [], 1009, "limit of 2 MB", ["error"]),
        ("reference_bytes=9", [b"short", "close"], 1008, "add up to its 9 bytes", ["error"]),
        ("calibrate=1", [bytes(4 * RATE)], 1003, "no speech from 0 to 1 s", ["error"]),
        ("", ["hello"], 1008, "binary messages", ["error"]),
        ("", [b"RIFF...."], 1003, "raw PCM", ["error"]),
        ("", ["close"], 1003, "no samples", ["error"]),
        ("", [PCM.tobytes()] * 2, 1009, "limit of 6 s", ["result", "error"]),
        ("", [PCM.tobytes()], 1008, "idle for 3 s", ["result", "error"]),
    ],
    ids=[
        "rate",
        "unknown key",
        "large reference",
        "cut reference",
        "silent reference",
        "text",
        "a file",
        "empty",
        "too long",
        "idle",
    ],
)
def test_a_stream_is_closed_with_its_reason(server, client, query, messages, code, cause, last_types):
    with stream(server, query) as websocket:
        for message in messages:
            websocket.send(message)
        received, got, reason = until_closed(websocket)
    assert (got, cause in reason) == (code, True)
    assert [message["type"] for message in received if message["type"] != "update"] == last_types


def test_a_stream_beyond_the_limit_is_told_to_try_again(server, client):
    with stream(server), stream(server), stream(server), stream(server) as fourth:
        assert until_closed(fourth)[1:] == (1013, "the server has its limit of 3 streams")


def test_other_sites_pages_are_turned_away(server, client):
    with pytest.raises(InvalidStatus, match="403"), stream(server, origin="https://other.example"):
        pass
    for origin in (server.url.rstrip("/"), "https://lab.example"):
        with stream(server, origin=origin) as websocket:
            websocket.send("close")
            assert "no samples" in until_closed(websocket)[2]
    assert client.post("v1/detect", headers={"origin": "https://other.example"}).status_code == 403
    assert client.get("v1/model", headers={"host": "other.example"}).status_code == 403


def test_a_token_guards_everything_under_v1():
    with (
        serving(MASKSPEECH_TOKEN="s3cret") as guarded,
        httpx.Client(base_url=guarded.url, trust_env=False) as client,
    ):
        right = {"authorization": "Bearer s3cret"}
        assert [client.get(route).status_code for route in ("healthz", "", "v1/model")] == [200, 200, 401]
        assert client.post("v1/detect", headers={"authorization": "Bearer wrong"}).status_code == 401
        about = client.get("v1/model", headers=right).raise_for_status()
        assert ("s3cret" in about.text, about.json()["limits"]["upload_mb"]) == (False, 100)
        with stream(guarded) as websocket:
            assert until_closed(websocket)[1:] == (1008, "the bearer token is missing or wrong")
        for options in ({"additional_headers": right}, {"subprotocols": ["bearer", "s3cret"]}):
            with stream(guarded, **options) as websocket:
                websocket.send(PCM.tobytes())
                assert json.loads(websocket.recv(60))["type"] == "update"


def test_binding_beyond_loopback_needs_a_token(monkeypatch):
    monkeypatch.delenv("MASKSPEECH_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to bind"))
    result = run("serve", "--host", "0.0.0.0")
    assert (result.code, "a token is needed" in result.err) == (2, True)


def trickled_until_answered(connection):
    """The start of the answer, or nothing if the server hangs up."""
    connection.settimeout(0.3)
    for _ in range(100):
        try:
            connection.sendall(b"x")
            return connection.recv(12)
        except TimeoutError:
            continue
        except ConnectionError:
            return b""
    pytest.fail("it is still connected")


def test_clients_that_trickle_lose_their_place(server, client):
    def trickled_stream():
        with stream(server) as websocket, suppress(ConnectionClosed):
            for _ in range(100):
                websocket.send(b"x")
                time.sleep(0.3)
        return websocket.close_reason

    address = urlsplit(server.url)
    headers, silent, refused = (socket.create_connection((address.hostname, address.port)) for _ in range(3))
    with headers, silent, refused, half_an_upload(server, 9) as upload, ThreadPoolExecutor(4) as threads:
        headers.sendall(b"GET / HTTP/1.1\r\nHost: ")
        refused.sendall(b"POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n")
        answer = b""
        while not answer.endswith(b"}"):
            answer += refused.recv(999)
        reason = threads.submit(trickled_stream)
        answers = threads.map(trickled_until_answered, (upload, headers, refused))
        assert list(answers) == [b"HTTP/1.1 408", b"", b""]
        assert reason.result() == "the stream was idle for 3 s"
        silent.settimeout(30)
        assert silent.recv(1) == b""


def test_scripts_have_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    create_app(load_model(None), ServerSettings())
    assert mimetypes.guess_type("main.js")[0] == "text/javascript"


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGINT", "SIGKILL"])
def test_a_server_stopped_during_a_comparison_leaves_no_process(tmp_path, stop):
    sound = write_wav(tmp_path / "a.wav", np.tile(voice(10), 11)).read_bytes()
    request = {"files": {"clear": sound, "masked": sound}, "timeout": 120, "trust_env": False}
    with serving() as own, ThreadPoolExecutor() as threads, stream(own) as websocket:
        comparison = threads.submit(httpx.post, f"{own.url}v1/compare", **request)
        websocket.send(PCM.tobytes())
        assert [json.loads(websocket.recv(60))["time"] for _ in range(3)] == [1, 2, 3]
        family = partial(psutil.Process(own.process.pid).children, recursive=True)
        assert eventually(lambda: any(each.nice() >= 10 for each in family()))  # it is comparing
        children = family()
        with half_an_upload(own, 9) as upload:
            httpx.get(f"{own.url}healthz", trust_env=False)  # by when the upload has begun
            for process in (own.process, *children * (stop == "SIGINT")):  # a terminal signals them all
                process.send_signal(getattr(signal, stop))
            if stop != "SIGKILL":
                (result, _), code, reason = until_closed(websocket)
                assert (result["duration"], code, reason) == (3.5, 1012, "the server is stopping")
                assert (comparison.result().status_code, upload.recv(12)) == (503, b"HTTP/1.1 503")
        assert own.process.wait(60) == {"SIGTERM": 0, "SIGINT": 130, "SIGKILL": -9}[stop]
        assert eventually(lambda: all(has_ended(each.pid) for each in children))


def test_a_slow_stream_that_completes_no_second_is_not_idle(server, client):
    with stream(server) as websocket:
        for piece in np.split(PCM[:8000], 10):
            websocket.send(piece.tobytes())
            time.sleep(LIMITS["idle-seconds"] / 7)
        websocket.send("close")
        (result,), code, _ = until_closed(websocket)
    assert (result["duration"], code) == (0.5, 1000)


@pytest.mark.skipif(core_count() < 2, reason="with one core, the server starts no worker process")
def test_a_server_of_many_streams_replaces_a_dead_worker_and_stops_with_the_results(tmp_path):
    with serving("--max-streams", 200) as own:
        assert httpx.get(f"{own.url}v1/model", trust_env=False).json()["limits"]["upload_mb"] == 50_000
        family = psutil.Process(own.process.pid).children
        with stream(own) as websocket:
            websocket.send(PCM.tobytes())
            updates = [json.loads(websocket.recv(60))["p_mask"] for _ in range(3)]
            (worker,) = (each for each in family() if "resource_tracker" not in " ".join(each.cmdline()))
            worker.kill()
            websocket.send(PCM.tobytes())
            assert until_closed(websocket)[1] == 1011
        alone = maskspeech.load().stream(RATE).push(PCM)
        assert updates == pytest.approx([each.p_mask for each in alone], abs=2e-4)
        reference = write_wav(tmp_path / "clear.wav", voice(4, 1)).read_bytes()
        with stream(own, f"reference_bytes={len(reference)}") as websocket:
            websocket.send(reference)
            websocket.send(PCM.tobytes())
            assert [json.loads(websocket.recv(60))["basis"] for _ in range(3)] == ["reference"] * 3
            children = family()
            for process in (own.process, *children):
                process.send_signal(signal.SIGTERM)
            (result, _), code, _ = until_closed(websocket)
        assert (result["duration"], code, own.process.wait(60)) == (3.5, 1012, 0)
        assert eventually(lambda: all(has_ended(each.pid) for each in children))


def test_a_server_that_a_script_started_in_the_background_stops_on_sigint():
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server inherits this.
    try:
        with serving() as own:
            own.process.send_signal(signal.SIGINT)
            try:
                assert own.process.wait(30) == 130
            finally:
                own.process.kill()
    finally:
        signal.signal(signal.SIGINT, usual)
