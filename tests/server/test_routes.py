import asyncio
import io
import json
import os
from pathlib import Path

import av
import numpy as np
import pytest
from commands import succeed
from fastapi.testclient import TestClient
from voices import RATE, voice, write_wav

from maskspeech.audio import Recording
from maskspeech.audio.reader import Upload
from maskspeech.model.file import load_model
from maskspeech.server import services
from maskspeech.server.app import create_app
from maskspeech.server.background import Background
from maskspeech.server.settings import ServerSettings
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear

TURNS = "SPEAKER talk 1 0 3 <NA> <NA> Ann <NA> <NA>\nSPEAKER talk 1 3 3 <NA> <NA> Bo <NA> <NA>\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routes")
    sounds = {name: wear(voice(6), NAMED_CURVES[name]) for name in ("surgical", "cloth")}
    sounds |= {"clear": voice(6), "talk": voice(6, 1), "silence": np.zeros(RATE)}
    sounds["stereo"] = np.stack([voice(4), voice(4, 1)], axis=1)
    for name, samples in sounds.items():
        write_wav(folder / f"{name}.wav", samples)
    (folder / "turns.rttm").write_text(TURNS)
    (folder / "ears.csv").write_text("frequency,dB\n500,20\n4000,60\n")
    (folder / "curve.csv").write_text("frequency,dB\n250,0\n1000,0\n4000,-6\n8000,-6\n")
    (folder / "notes.csv").write_text("nothing,useful\n")
    return folder


@pytest.fixture(scope="module")
def client():
    """In this process, comparisons included; test_server.py covers the background process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Background, "call", lambda self, work: work())
        yield TestClient(create_app(load_model(), ServerSettings(audio_seconds=10)), "http://localhost")


@pytest.fixture
def post(client, folder, monkeypatch):
    """A Path is uploaded, a list repeats its field, and all else is text."""
    monkeypatch.chdir(folder)

    def post(route, **fields):
        parts = [
            (name, (each.name, each.read_bytes()) if isinstance(each, Path) else (None, str(each)))
            for name, value in fields.items()
            for each in (value if isinstance(value, list) else [value])
        ]
        return client.post(f"/v1/{route}", files=parts)

    return post


def refusal(response):
    return response.status_code, response.json()["error"]


@pytest.mark.parametrize("name", ["json", "csv", "audacity", "textgrid", "rttm", "vtt"])
def test_detect_gives_each_format_as_the_command_prints_it(post, name):
    response = post("detect", audio=Path("talk.wav"), speakers=Path("turns.rttm"), format=name)
    assert response.text == succeed("detect", "talk.wav", "--speakers", "turns.rttm", "--format", name).out
    assert ("talk." in response.headers.get("content-disposition", "")) == (name != "json")


def test_detect_takes_the_commands_options(post):
    fields = {"speakers": 1, "channel": 2, "track": 1, "reference_span": ["0:1", "3:4"]}
    flags = "--speakers 1 --channel 2 --track 1 --reference-span 0:1 --reference-span 3:4 --format json"
    expected = succeed("detect", "stereo.wav", *flags.split()).lines
    assert [post("detect", audio=Path("stereo.wav"), **fields).json()] == expected
    speakers = post("detect", audio=Path("stereo.wav"), speakers="channels").json()["speakers"]
    assert {speaker["name"] for speaker in speakers} == {"channel 1", "channel 2"}


def test_blank_fields_count_as_left_out(post):
    blanks = dict.fromkeys(("reference", "reference_span", "speakers", "track", "channel", "prior"), "")
    expected = post("detect", audio=Path("talk.wav")).raise_for_status().json()
    assert post("detect", audio=Path("talk.wav"), **blanks).json() == expected


def test_text_never_names_a_file_on_the_server(post):
    sides = {"clear": Path("clear.wav"), "masked": Path("cloth.wav")}
    for route, fields, cause in [
        ("detect", {"audio": "talk.wav"}, "audio: "),
        ("detect", {"audio": Path("talk.wav"), "speakers": "turns.rttm"}, "an uploaded file of turns"),
        ("restore", {"audio": Path("talk.wav"), "mask": "curve.csv"}, "an uploaded curve"),
        ("compare", {**sides, "audiogram": "ears.csv"}, "an uploaded table"),
        ("compare", {**sides, "audiogram": '"ears.csv"'}, "an uploaded table"),
        ("compare", {**sides, "masked": "cloth.wav"}, "masked: "),
    ]:
        status, error = refusal(post(route, **fields))
        assert (status, cause in error) == (422, True), error


def test_a_bad_table_is_refused_under_its_own_name(post):
    for route, fields in {
        "restore": {"audio": Path("talk.wav"), "mask": Path("notes.csv")},
        "compare": {"clear": Path("clear.wav"), "masked": Path("cloth.wav"), "audiogram": Path("notes.csv")},
    }.items():
        status, error = refusal(post(route, **fields))
        assert (status, error.startswith("notes.csv"), os.sep in error) == (422, True, False), error


@pytest.mark.parametrize(("mask", "ending"), [("FFP2", "wav"), (Path("curve.csv"), "flac")])
def test_restore_gives_the_commands_file(post, tmp_path, mask, ending):
    output, fields = tmp_path / f"out.{ending}", {"audio": Path("stereo.wav"), "mask": mask, "whole": True}
    (done,) = succeed("restore", "stereo.wav", "-o", output, "--mask", mask, "--whole", "--format=json").lines
    response = post("restore", **fields, format=ending)
    assert response.content == output.read_bytes()
    assert response.headers["content-disposition"].endswith(f"stereo%20restored.{ending}")
    assert float(response.headers["x-restored-seconds"]) == 4
    assert post("restore", **fields, format="json").json() == {**done, "output": None}


def test_a_video_comes_back_as_one_only_when_that_is_asked_for(post, tmp_path):
    with av.open(tmp_path / "talk.mkv", "w") as video:
        picture, sound = video.add_stream("mpeg4"), video.add_stream("flac", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, RATE), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        video.mux(picture.encode(av.VideoFrame(640, 480, "yuv420p")) + picture.encode())
        video.mux(sound.encode(frame) + sound.encode())
    for asked, media_type in {"": "audio/wav", "video": "video/x-matroska", "mp4": "video/mp4"}.items():
        response = post("restore", audio=tmp_path / "talk.mkv", format=asked)
        with av.open(io.BytesIO(response.content)) as answer:
            assert (response.headers["content-type"], len(answer.streams.video)) == (media_type, bool(asked))
    assert post("restore", audio=Path("silence.wav"), format="video").headers["content-type"] == "audio/wav"


def test_restore_takes_one_of_the_curves_that_compare_gave(post, tmp_path):
    masks = [{"mask": name, "attenuation_db": {"500": 0, "4000": -db}} for name, db in (("a", 3), ("b", 9))]
    (tmp_path / "masks.json").write_text(json.dumps(masks))
    fields = {"audio": Path("clear.wav"), "mask": tmp_path / "masks.json", "whole": True, "format": "json"}
    done = post("restore", **fields, mask_name="b").json()
    assert done["stretches"][0]["gain_db"]["4000"] == 9
    assert ["ends at 4000 Hz" in each and "/" not in each for each in done["warnings"]] == [True]
    assert "mask_name, with one of a, b" in refusal(post("restore", **fields))[1]


def test_with_nothing_to_restore_the_answer_says_so_and_is_a_copy(post):
    response = post("restore", audio=Path("silence.wav"))
    copy = Recording(Upload("copy.wav", io.BytesIO(response.content), 9)).read()
    assert (response.headers["x-restored-seconds"], len(copy), copy.any()) == ("0", RATE, False)


def test_restore_refuses_what_would_unfold_into_a_huge_answer(post, tmp_path):
    wide = write_wav(tmp_path / "wide.wav", np.zeros((2 * 96_000, 8)), 96_000)
    cause = "wide.wav is longer than the limit of 1 s for restoring 8 channels at 96000 Hz"
    status, said = refusal(post("restore", audio=wide))
    assert (status, said.startswith(cause)) == (413, True)


def test_compare_ranks_masks_for_a_listener_as_the_command_does(post):
    flags = "--audiogram ears.csv --no-aids --snr 0 --speech-level 70 --no-phones --format json"
    expected = succeed("compare", "clear.wav", "cloth.wav", "surgical.wav", *flags.split()).lines
    fields = {"audiogram": Path("ears.csv"), "aids": False, "snr_db": 0, "speech_level": 70, "phones": False}
    masks = [Path("cloth.wav"), Path("surgical.wav")]
    assert post("compare", clear=Path("clear.wav"), masked=masks, **fields).json() == expected
    assert [each["mask"] for each in expected] == ["surgical.wav", "cloth.wav"]


@pytest.mark.parametrize(
    ("audiogram", "at_4000"), [("Moderate", 60), ('{"left": {"500": 20, "4000": 45}}', 45)]
)
def test_an_audiogram_may_be_typical_or_typed(post, audiogram, at_4000):
    sides = {"clear": Path("clear.wav"), "masked": Path("cloth.wav")}
    sii = post("compare", **sides, audiogram=audiogram, phones=False).json()["sii"]
    assert (sii["thresholds_db_hl"]["4000"], sii["aided"] is not None) == (at_4000, True)


def test_compare_gives_the_commands_files(post, tmp_path):
    names = {"equaliser-wav": "a.wav", "equaliser-apo": "a.txt", "equaliser-audacity": "a.audacity.txt"}
    flags = [f"--equaliser={tmp_path / name}" for name in names.values()]
    table = succeed("compare", "clear.wav", "cloth.wav", "--no-phones", "--format=csv", *flags).out
    fields = {"clear": Path("clear.wav"), "masked": Path("cloth.wav"), "phones": False}
    for kind, name in names.items():
        assert post("compare", **fields, format=kind).content == (tmp_path / name).read_bytes()
    assert post("compare", **fields, format="csv").text == table


def test_compare_refuses_what_it_cannot_give(post):
    clear, cloth = Path("clear.wav"), Path("cloth.wav")
    for fields, cause in [
        ({"clear": cloth, "masked": clear, "format": "equaliser-apo"}, "seem to be swapped"),
        ({"clear": clear, "masked": [cloth] * 2, "format": "equaliser-apo"}, "undoes one mask"),
        ({"clear": clear, "masked": [cloth] * 9}, "at most 8 masks"),
        ({"clear": clear, "masked": cloth, "snr_db": 99}, "from -10 to 30"),
        ({"clear": clear, "masked": cloth, "audiogram": '{"500": [1]}'}, "must map frequencies"),
        ({"clear": [clear] * 2, "masked": cloth}, "clear is given more than once"),
    ]:
        status, error = refusal(post("compare", **fields))
        assert (status, cause in error) == (422, True), error


def test_the_page_can_have_only_a_real_result_described(post, client):
    result = post("detect", audio=Path("talk.wav")).json()
    assert client.post("/v1/page/describe", json=result).json()["explanation"][0].startswith("The verdict")
    for change in ({"segments": []}, {"segments": result["segments"] * 2}, {"p_mask": float("nan")}):
        body, kind = json.dumps(result | change), {"content-type": "application/json"}
        assert client.post("/v1/page/describe", content=body, headers=kind).status_code == 422


def test_work_shows_its_progress_and_ends_when_its_client_has_gone(client, folder, monkeypatch):
    seen = []

    async def gone(request):
        seen.append(client.get("/v1/page/progress/mine").json())
        return True

    monkeypatch.setattr(services, "_SECONDS_BETWEEN_CHECKS", 0)
    monkeypatch.setattr(services.Request, "is_disconnected", gone)
    files = {"audio": (folder / "talk.wav").read_bytes()}
    response = client.post("/v1/detect", files=files, headers={"X-Progress-Id": "mine"})
    assert (refusal(response), seen) == ((422, "the client has gone"), [{"step": 1, "share": 1.0}])
    assert client.get("/v1/page/progress/mine").json() == {"step": 0, "share": None}


def test_a_stream_whose_client_never_reads_loses_its_place():
    app = create_app(load_model(), ServerSettings(idle_seconds=0.1))
    messages = iter([{"type": "websocket.connect"}, {"type": "websocket.receive", "bytes": bytes(2 * RATE)}])
    scope = {"type": "websocket", "path": "/v1/stream", "query_string": b"", "subprotocols": []}
    open_at_each_send = []

    async def receive():
        return next(messages)

    async def send(message):
        open_at_each_send.append(app.state.services.streams.open)
        if message["type"] == "websocket.send":
            await asyncio.Event().wait()

    asyncio.run(app(scope | {"headers": [(b"host", b"localhost")]}, receive, send))
    assert (open_at_each_send, app.state.services.streams.open) == ([0, 1], 0)


def test_a_stream_that_opens_while_the_server_stops_is_told_why():
    app = create_app(load_model(), ServerSettings())
    app.state.services.stopping.begun = True
    with TestClient(app).websocket_connect("ws://localhost/v1/stream") as socket:
        assert socket.receive_json() == {"type": "error", "error": "the server is stopping"}
        assert socket.receive()["code"] == 1012
