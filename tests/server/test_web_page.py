"""The page in a real browser. One file, so that one browser and one server serve all of it."""

import json
import os
import re
import zipfile

import av
import numpy as np
import pytest
from archives import eventually
from audio.test_containers import write as write_tracks
from browsing import CHROMIUM, PLAYED_RATE, SIZES, chromium, visiting
from commands import succeed
from playwright.sync_api import expect
from serving import serving
from voices import RATE, voice, write_wav

from maskspeech.audio import Recording, read, resample
from maskspeech.research.corpus.load import load_corpus
from maskspeech.server.app import LARGEST_MESSAGE_BYTES
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

HOSTILE = "<img src=x>"
FAKE_MICROPHONE = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]


def result_with(label, *segments):
    """A made-up answer, where a test is about the page alone. A segment is (end, label, speaker, basis)."""
    starts = [0, *(end for end, *_ in segments)]
    rows = [
        {"start": start, "end": end, "label": own, "p_mask": 0.5, "speaker": who, "basis": basis}
        | {"reason": "too little speech" if own == "uncertain" else None}
        for start, (end, own, who, basis) in zip(starts, segments, strict=False)
    ]
    speakers = {
        row["speaker"]: {"name": row["speaker"], "speech_seconds": 3}
        | {key: row[key] for key in ("label", "p_mask", "basis")}
        for row in rows
        if row["speaker"]
    }
    facts = {"file": "a.wav", "label": label, "p_mask": 0.5, "duration": starts[-1], "speech_seconds": 6}
    return facts | {"warnings": [], "segments": rows, "speakers": [*speakers.values()]}


INTERVIEW = result_with(
    "mixed",
    (1, "clear", "Ann", "own-speech"),
    (3, "uncertain", HOSTILE, "blind"),
    (6, "mask", "Ann", "own-speech"),
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    sounds = {name: wear(voice(6), NAMED_CURVES[name]) for name in ("surgical", "cloth")}
    sounds |= {"clear": voice(6), HOSTILE: voice(6, 1), "short": voice(2), "silence": np.zeros(RATE)}
    sounds["two microphones"] = np.column_stack([voice(6), np.roll(voice(6), 3)])
    paths = {name: write_wav(folder / f"{name}.wav", samples) for name, samples in sounds.items()}
    (folder / "turns.rttm").write_text("SPEAKER a 1 0 6 <NA> <NA> Cy <NA> <NA>\n")
    (folder / "notes.txt").write_text("no sound")
    return paths | {"turns": folder / "turns.rttm", "notes": folder / "notes.txt", "folder": folder}


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


@pytest.fixture(scope="module")
def tab(files):
    with chromium(*FAKE_MICROPHONE, f"--use-file-for-fake-audio-capture={files['two microphones']}") as page:
        yield page


@pytest.fixture(params=SIZES)
def user(request, tab, server):
    with visiting(tab, request.param) as user:
        tab.goto(f"{server.url}?{request.param}-{request.function.__name__}")  # a new address starts afresh
        yield user


def once(device):
    return pytest.mark.parametrize("user", [device], indirect=True)


def judged(user, file):
    user.choose("Choose a recording", file)
    user.sees(file.name, "#verdict")


def take_is_judged(user):
    user.sees(re.compile(r"^take .*\.wav"), "#verdict")


def hold_speech_sounds(page):
    """Lets the request for the curve through. Gives the list of requests, whose second waits."""
    held = []
    page.route("**/v1/page/compare", lambda route: (held.append(route), len(held) > 1 or route.continue_()))
    return held


def with_limits(page, server, **limits):
    model = page.request.get(f"{server.url}v1/model").json()
    page.route("**/v1/model", lambda route: route.fulfill(json=model | {"limits": model["limits"] | limits}))
    with page.expect_response("**/v1/page/choices"):
        page.reload()


def pcm(samples):
    return (32767 * samples).astype(np.int16)


def listening(user, seconds=1):
    user.press("Use the microphone")
    user.speak(seconds)


def test_detect_judges_again_against_a_marked_stretch_and_gives_every_format(user, files, monkeypatch):
    page, talk = user.page, files[HOSTILE]
    user.look("detect-empty")
    judged(user, talk)
    assert page.locator("img").count() == 0
    assert np.ptp(user.picture()) > 0.5
    if user.device == "desktop":
        page.get_by_label("To", exact=True).fill("0:03")
    else:
        user.drag(0.001, 0.5)
    user.press("No mask here")
    user.sees("Judged again.")
    expect(page.locator("#verdict")).to_contain_text("no mask from 0:00 to 0:03")
    expect(page.locator("#verdict .basis.reference")).to_be_visible()
    user.look("detect-marked")
    monkeypatch.chdir(talk.parent)
    formats = {"CSV": "csv", "TextGrid": "textgrid", "Audacity": "audacity"}
    for text, name in (formats if user.device == "phone" else {"VTT": "vtt", "RTTM": "rttm"}).items():
        expected = succeed("detect", talk.name, "--reference-span=0:3", f"--format={name}").out
        assert user.download(text).path().read_bytes().decode() == expected
    page.get_by_label("Say who speaks").check()
    assert all(
        "speaker 1" in user.download(text).path().read_text().replace("_", " ")
        for text in ("Audacity", "RTTM")
    )
    assert "<ANNOTATION_DOCUMENT" in user.download("ELAN").path().read_text()
    for start, end, cause in [("9:00", "9:01", "9:00 is past the end"), ("0", "0:06", "from 0:00 to 0:06")]:
        page.get_by_label("From", exact=True).fill(start)
        page.get_by_label("To", exact=True).fill(end)
        user.press("No mask here")
        user.sees(cause, "#marks-status")
    assert json.loads(user.download("JSON").path().read_text())["segments"][0]["end"] >= 3
    expect(page.locator("#marks li")).to_have_text([re.compile("0:00 to 0:03")])
    user.use(page.get_by_text("Speakers and channels", exact=True))
    user.choose("Choose a file of turns", files["turns"])
    expect(page.locator("#timeline .lane-name strong")).to_have_text(["Cy", "Marked by you"])


@once("phone")
def test_a_verdict_shows_its_speakers_its_basis_and_its_doubts(user, files):
    page = user.page
    user.answer_detect_with(INTERVIEW)
    judged(user, files["clear"])
    expect(page.locator("#timeline .lane-name strong")).to_have_text(["Ann", HOSTILE])
    expect(page.locator("#verdict .people .basis")).to_contain_text(["own voice", "Weak evidence"])
    expect(page.locator("#timeline .axis")).to_contain_text("0:04")
    expect(page.locator("#timeline .key")).to_contain_text("Uncertain")
    for text in ("verdict on Ann", "reason here: too little speech", "simulated masks"):
        expect(page.locator("#verdict")).to_contain_text(text)
    user.use(page.get_by_text("Each stretch"))
    user.look("detect-interview")


def test_the_headline_is_never_firmer_than_its_rows_and_only_silence_is_grey(user, files):
    page, firm, silence = user.page, "own-speech", (6, "no-speech", None, None)
    for label, rows, headline in [
        ("clear", [(6, "clear", "Ann", "blind")], "Perhaps no mask"),
        ("clear", [(3, "clear", "Ann", firm), silence], "Probably no mask"),
        ("clear", [(3, "clear", "Ann", firm), (6, "clear", "Bo", "blind")], "Perhaps no mask"),
        ("clear", [(3, "clear", "Ann", firm), (6, "uncertain", "Ann", firm)], "Perhaps no mask, but"),
        ("mask", [(6, "mask", "Ann", firm)], "A mask is likely"),
        ("mask", [(2, "mask", "Ann", "blind"), (4, "uncertain", "Bo", firm), silence], "Perhaps a mask in"),
    ]:
        user.answer_detect_with(result_with(label, *rows))
        user.choose("Choose a recording", files["clear"])
        user.sees(headline, "#verdict .headline")
        assert page.locator("#verdict.weak").count() == headline.startswith("Perhaps")
    user.view(6)
    for lane in page.locator("#timeline .lane").all():
        assert lane.locator(".no-speech").get_attribute("title").endswith("0:04 to 0:06")
        expect(lane.locator(".track")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    user.look("detect-weak")


@pytest.fixture(scope="module")
def long(files):
    """Ten minutes. Only 400 to 410 s has sound."""
    samples = np.zeros(600 * 8000)
    samples[400 * 8000 : 410 * 8000] = resample(voice(10), RATE, 8000)
    return write_wav(files["folder"] / "long.wav", samples, 8000)


def test_a_long_recording_is_heard_while_it_is_judged_and_zooms_by_every_means(user, long):
    page, waiting = user.page, []
    page.route("**/v1/**/detect", lambda route: waiting.append(route))
    page.route("**/v1/page/progress/*", lambda route: route.fulfill(json={"step": 1, "share": 0.4}))
    user.choose("Choose a recording", long)
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 0.4)
    bright = np.flatnonzero((picture := user.picture()) > 0.5) * 600 / len(picture)
    assert (bright[0], bright[-1]) == pytest.approx((400, 410), abs=2)
    user.look("detect-progress")
    turns = [(at, ("mask", "clear")[at > 300], f"p{at % 3}", "own-speech") for at in range(1, 601)]
    waiting[0].fulfill(json=result_with("mixed", *turns))
    user.sees("10:00", "#verdict")
    assert page.locator(".segments li").count() == 20
    user.look("detect-long")

    if user.device == "desktop":
        page.mouse.move(*user.point(0.5))
        page.mouse.wheel(0, -400)
    else:
        devtools, (x, y) = page.context.new_cdp_session(page), user.point(0.5)
        for kind, apart in [("touchStart", 30), ("touchMove", 120), ("touchEnd", None)]:
            fingers = [{"x": x + side * apart, "y": y, "id": side + 1} for side in (-1, 1) if apart]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    expect(user.button("Zoom out")).to_be_enabled()
    assert user.view(600) == pytest.approx((225, 375), abs=2)
    user.drag(0.5, 0.25, ".overview")
    assert user.view(600) == pytest.approx((75, 225), abs=3)

    time = page.get_by_role("textbox", name="Go to a time")
    time.fill("11:00")
    time.press("Enter")
    assert "11:00 is past the end" in time.evaluate("field => field.validationMessage")
    time.fill("6:45")
    time.press("Enter")
    for _ in range(4):
        page.keyboard.press("+") if user.device == "desktop" else user.press("Zoom in")
    assert user.view(600) == pytest.approx((405 - 1.875, 405 + 1.875), abs=0.01)
    expect(page.locator("#timeline .axis")).to_contain_text("6:45")
    user.press("Play")
    assert is_part_of(long, 405, user.played()[:PLAYED_RATE])
    user.look("detect-zoomed")
    user.press("Pause")
    user.press("Show all")
    assert user.view(600) == (0, 600)


def is_part_of(file, start, played, **choice):
    own = Recording(file, **choice).excerpt(start, start + len(played) / PLAYED_RATE, 0, PLAYED_RATE)
    return np.abs(own - played)[200:-200].max() < 0.002 < np.abs(played).max()


def test_a_selection_plays_alone_and_loops_without_a_gap(user, files):
    page = user.page
    judged(user, files["clear"])
    user.drag(2 / 6, 2.5 / 6)
    played = user.hears_it_out()
    assert (len(played), user.position(), is_part_of(files["clear"], 2, played)) == (16_000, 2.5, True)
    user.press("Loop")
    user.press("Play")
    page.wait_for_function("() => played.length >= 3")
    starts = page.evaluate("() => played.map(({when}) => when)")
    assert np.diff(starts).min() == pytest.approx(0.5, abs=1e-6)
    user.press("Loop")
    assert len(user.hears_it_out()) % 16_000 == 0
    user.drag(2.5 / 6, 4 / 6)  # its end
    expect(page.get_by_label("To", exact=True)).to_have_value("0:04")
    expect(page.get_by_label("From", exact=True)).to_have_value("0:02")
    user.press("Fit selection")
    assert user.view(6) == pytest.approx((1.5, 4.5), abs=0.01)


def test_what_is_heard_and_drawn_is_the_track_that_was_judged_in_its_place(user, files):
    """No browser plays MTS. Its second track starts 2 s late."""
    page, video = user.page, files["folder"] / "camera.mts"
    write_tracks(video, "mp2", [(0, pcm(voice(5, 1)))], [(2, pcm(voice(3, 2)))], picture=5)
    judged(user, video)
    expect(page.locator("#verdict")).to_contain_text("“Sound track”")
    assert "--" not in page.inner_text("#verdict")
    user.use(page.get_by_text("Speakers and channels", exact=True))
    page.get_by_label("Sound track").select_option("2")
    expect(page.locator("#verdict")).not_to_contain_text(re.compile("Judging|Sound track"))
    picture = user.picture()
    assert np.flatnonzero(picture > 0.3)[0] / len(picture) == pytest.approx(2 / 5, abs=0.02)
    user.press("Play")
    assert is_part_of(video, 0, user.played()[: 4 * PLAYED_RATE], track=2)


def test_a_row_shows_that_it_plays_and_marking_from_the_list_keeps_the_place(user, files):
    page = user.page
    user.answer_detect_with(result_with("mask", *((at / 5, "mask", "Ann", "blind") for at in range(1, 31))))
    judged(user, files["clear"])
    user.use(page.get_by_text("Each stretch"))
    user.press("Show more")
    user.press("Loop")
    row = page.locator(".segments li").nth(25)
    row.get_by_role("button").first.click()
    expect(row.get_by_role("button").first).to_have_accessible_name("Stop 0:05 to 0:05")
    expect(user.button("Pause")).to_be_in_viewport()
    user.look("detect-list")
    row.get_by_role("button").first.click()
    expect(page.locator(".segments .playing")).to_have_count(0)
    assert not user.is_playing()
    place = row.bounding_box()["y"]
    user.use(row.get_by_role("button", name="No mask here"))
    user.sees("Judged again.")
    expect(row.get_by_role("button", name="No mask here")).to_be_focused()
    assert row.bounding_box()["y"] == pytest.approx(place, abs=2)


def test_marks_and_references_never_go_without_a_word(user, files):
    page = user.page
    judged(user, files["cloth"])
    for start, end in [("0", "1"), ("2", "3"), ("4", "5")]:
        page.get_by_label("From", exact=True).fill(start)
        page.get_by_label("To", exact=True).fill(end)
        user.press("No mask here")
    user.sees("Judged again.")
    user.button("Remove No mask from 0:00").dblclick()
    expect(page.locator("#verdict")).to_contain_text("no mask from 0:02 to 0:03 and 0:04 to 0:05")
    user.choose("Choose a reference", files["clear"])
    user.sees("reference: clear.wav", "#verdict")
    expect(page.locator("#marks li")).to_have_count(2)
    user.look("detect-marks-set-aside")
    user.press("Use the marks instead")
    expect(page.locator("#verdict")).to_contain_text("no mask from 0:02")

    judged(user, files["surgical"])
    assert "reference:" not in page.inner_text("#verdict")
    expect(page.locator("#detect-recording")).to_contain_text(re.compile("clear.wav was the ref.* 2 marks"))
    user.look("detect-next-recording")
    user.press("It is the same person")
    user.sees("reference: clear.wav", "#verdict")
    page.get_by_label("Keep it").check()
    judged(user, files["cloth"])
    expect(page.locator("#marks li")).to_have_count(2)
    expect(page.locator("#detect-reference li")).to_contain_text("clear.wav")


@once("desktop")
def test_the_server_holds_a_recording_only_while_the_page_uses_it(user, files, server):
    page = user.page

    def held(file):
        with page.expect_request("**/files/*/detect") as request:
            judged(user, file)
        return request.value.url.removesuffix("/detect")

    def wait_until_dropped(url):
        def is_dropped():
            page.wait_for_timeout(20)  # The page's intercepted requests go on only while Playwright runs.
            return page.request.get(url).status == 410

        eventually(is_dropped)

    first = held(files["short"])
    assert page.request.get(first).body() == files["short"].read_bytes()
    second = held(files["clear"])
    wait_until_dropped(first)
    user.view(6)
    page.request.delete(second)  # as if the server had been started again
    with page.expect_response(lambda answer: "/sound" in answer.url and answer.ok) as sound:
        user.press("Play")
    assert is_part_of(files["clear"], 0, user.played())
    page.route("**/files/*/detect", lambda route: None)
    with page.expect_request("**/files/*/detect") as cancelled:
        user.choose("Choose a recording", files["cloth"])
    with page.expect_event("requestfailed", lambda request: request == cancelled.value):
        user.press("Cancel")  # the server ends its work when the connection goes
    wait_until_dropped(cancelled.value.url.removesuffix("/detect"))
    page.unroute_all(behavior="ignoreErrors")  # Interception can lose the request of a page that is left.
    page.goto(f"{server.url}healthz")
    wait_until_dropped(sound.value.url.partition("/sound")[0])


@once("phone")
def test_a_reference_is_used_while_listening_and_cannot_change_and_two_clicks_stop_once(user, files):
    page = user.page
    user.choose("Choose a reference", files["clear"])
    listening(user)
    user.sees("Compared with speech known to have no mask", "#live")
    expect(user.button("Stop")).to_be_in_viewport()
    expect(user.button("Remove clear.wav")).to_be_disabled()
    expect(page.get_by_label("Choose a reference")).to_be_disabled()
    user.drop("#detect-reference", "other.wav")
    user.sees("other.wav was not used, because the microphone is on")
    user.look("detect-live")
    user.button("Stop").dblclick()
    take_is_judged(user)
    expect(page.locator("#verdict")).to_contain_text("reference: clear.wav")
    expect(page.get_by_text("other.wav was not used")).to_have_count(0)
    assert (user.microphone_is_free(), page.evaluate("() => tracks.length")) == (True, 1)
    settings = page.evaluate("() => captured")
    assert not any(settings[name] for name in ("noiseSuppression", "echoCancellation", "autoGainControl"))

    judged(user, files["cloth"])
    with page.expect_event("dialog") as question:
        user.press("Delete take")
    assert "has not been saved" in question.value.message
    user.look("detect-takes")
    take = Recording(user.download("Save take").path())
    assert len(take.read()) >= RATE


@once("desktop")
def test_a_stereo_microphone_is_mixed_as_files_are(user):
    """Its channels are 3 samples apart at 16 kHz, so their sum would have a notch at 2.7 kHz."""
    listening(user)
    user.press("Stop")
    take_is_judged(user)
    live, take = json.loads(user.download("JSON").path().read_text()), user.download("Save take").path()
    assert live["p_mask"] == pytest.approx(
        succeed("detect", take, "--format=json").lines[0]["p_mask"], abs=0.01
    )
    mixed, left = (Recording(take, channel=channel).read() for channel in (None, 1))
    assert np.abs(mixed - left).max() < 0.001 < np.abs(Recording(take, channel=2).read() - left).max()


@once("phone")
def test_a_take_outlives_its_connection(user):
    page = user.page
    listening(user)
    page.route("**/v1/**", lambda route: route.abort())
    page.evaluate("() => { WebSocket.prototype.send = function () { this.close(4000); }; }")
    user.sees("The connection to the server was lost. The recording goes on")
    user.press("Stop")
    user.sees("The server cannot be reached.")
    user.look("detect-lost")
    page.unroute("**/v1/**")
    user.press("Try again")
    take_is_judged(user)


@once("desktop")
def test_a_take_past_the_upload_limit_can_be_judged_again(user, server, files):
    page = user.page
    with_limits(page, server, upload_mb=0.05)
    listening(user, 2)
    user.press("Stop")
    take_is_judged(user)
    user.choose("Choose a recording", files["cloth"])
    user.sees("cloth.wav is larger than this server's limit of 0.05 MB. Save the sound alone")
    studio = np.tile(resample(voice(8), RATE, 96_000)[:, None], 3)
    reference = write_wav(files["folder"] / "studio.wav", studio, 96_000)
    assert reference.stat().st_size > LARGEST_MESSAGE_BYTES
    user.choose("Choose a reference", reference)
    user.sees("reference: studio.wav", "#verdict")
    expect(page.locator("#verdict .basis.reference")).to_be_visible()


@once("desktop")
def test_the_microphones_true_state_is_shown_and_stop_always_frees_it(user):
    page = user.page
    page.evaluate("() => { WebSocket.prototype.send = () => {}; }")  # so the server never answers
    page.evaluate("() => { window.question = new Promise((resolve) => (window.allow = resolve)); }")
    user.press("Use the microphone")
    user.sees("Waiting for you to allow the microphone")
    user.press("Stop")
    page.evaluate("() => allow()")
    page.wait_for_function("() => tracks[0]?.readyState === 'ended'")

    listening(user)
    user.press("Stop")
    assert user.microphone_is_free()
    user.sees("Judging take")
    page.evaluate("() => { const now = performance.now(); performance.now = () => now + 11_000; }")
    user.sees("The server does not answer. Your take is kept.")

    listening(user)
    page.evaluate("() => tracks.at(-1).dispatchEvent(new Event('ended'))")
    user.sees("The microphone was unplugged or switched off. What was heard is kept.")
    expect(page.get_by_role("button", name="Save take")).to_have_count(2)
    assert user.microphone_is_free()


@once("phone")
def test_recording_a_reference_stops_playback_and_can_be_cancelled(user, files):
    judged(user, files["cloth"])
    user.press("Play")
    user.plays_past(0)
    user.press("Record 10 s")
    user.sees("Speak for 10 s with no mask.")
    assert not user.is_playing()
    expect(user.button("Play")).to_be_disabled()
    user.press("Cancel")
    expect(user.button("Play")).to_be_enabled()
    assert (user.microphone_is_free(), user.page.locator("#detect-reference li").count()) == (True, 0)
    user.press("Record 10 s")
    user.speak()
    user.press("Stop")
    user.sees(re.compile(r"reference: reference .*\.wav"), "#verdict")
    assert len(read(user.download("Save reference").path())) >= RATE
    user.press("Remove reference")
    expect(user.button("Use as the reference")).to_be_visible()


@once("phone")
def test_a_server_that_wants_a_token_gets_the_form(user, files):
    def guard(route):
        if route.request.headers.get("authorization") == "Bearer s3cret":
            route.continue_()
        elif route.request.method == "POST":
            route.abort()  # as when the refusal comes before a large upload is read
        else:
            route.fulfill(status=401, json={"error": "the bearer token is missing or wrong"})

    page = user.page
    page.route("**/v1/**", guard)
    user.choose("Choose a recording", files["clear"])
    field = page.get_by_label("needs a token")
    expect(field).to_be_focused()
    for token, refusal in [("it’s", "only the letters"), ("wrong", "refused it"), ("пароль", "only the")]:
        field.fill(token)
        user.press("Sign in")
        user.sees(refusal, "#sign-in")
    user.look("sign-in")
    field.fill("s3cret")
    user.press("Sign in")
    user.sees("clear.wav", "#verdict")
    expect(field).to_be_hidden()


@once("desktop")
def test_what_cannot_be_used_is_named_at_once(user, files):
    page = user.page
    box = page.locator("#detect-recording").bounding_box()
    drag = {"x": box["x"] + 30, "y": box["y"] + 30}
    drag["data"] = {"items": [], "files": [str(files["folder"])], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, **drag})
    user.sees(f"{files['folder'].name} is a folder")
    user.drop("#detect-recording", "a.wav", "b.wav")
    user.sees("That was 2 files: a.wav and b.wav.")
    user.drop("footer", "letter.txt")
    user.sees("letter.txt is not audio")
    for name, cause in {"silence": "silence.wav has no speech", "notes": "notes.txt is not audio"}.items():
        user.choose("Choose a reference", files[name])
        user.sees(cause, "#detect-reference")
        expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    user.look("detect-refusals")
    user.open("Measure a mask")
    user.choose("Choose files with a mask", files["silence"], files["cloth"])
    user.sees("silence.wav has no speech", "#measure-masked")
    expect(page.locator("#measure-masked li")).to_have_text([re.compile("cloth.wav")])


def test_tab_runs_along_one_ear_and_a_typed_audiogram_is_kept(user):
    page = user.page
    user.open("Measure a mask")
    hearing = page.get_by_role("combobox", name="Hearing")
    hearing.select_option(label="Your own audiogram")
    page.get_by_label("right ear at 250 Hz").focus()
    page.keyboard.type("10")
    for text in ("20", "NR"):
        page.keyboard.press("Tab")
        page.keyboard.type(text)
    hearing.select_option("moderate")
    page.get_by_label("right ear at 500 Hz").fill("99")
    hearing.select_option(label="Your own audiogram")
    typed = [page.get_by_label(f"right ear at {hz} Hz").input_value() for hz in (250, 500, 1000)]
    assert (typed, page.locator("[aria-invalid=true]").count()) == (["10", "20", "NR"], 0)
    user.look("measure-audiogram")
    hearing.select_option(label="Typical loss: moderate, altered")
    expect(page.get_by_label("right ear at 500 Hz")).to_have_value("99")


@once("desktop")
def test_masks_are_ranked_for_a_listener_and_the_curve_comes_first(user, files):
    """At both widths in one go, since the phones and the report are slow."""
    page = user.page
    user.open("Measure a mask")
    user.look("measure-empty")
    user.choose("Choose a file without the mask", files["clear"])
    user.choose("Choose files with a mask", files["cloth"], files["surgical"])
    page.get_by_role("combobox", name="Hearing").select_option("moderate")
    expect(page.get_by_label("left ear at 4000 Hz")).to_have_value("60")
    page.get_by_label("left ear at 4000 Hz").fill("4o")
    user.press("Measure")
    user.sees("left ear at 4000 Hz must be a number")
    page.get_by_label("left ear at 4000 Hz").fill("47,5")
    held = hold_speech_sounds(page)
    user.press("Measure")
    user.sees("Of the 2 masks, surgical.wav loses least")
    expect(page.locator("#curve polyline")).to_have_count(2)
    expect(page.get_by_text("Still working out")).to_be_visible()
    assert "recogniser" not in page.text_content("#comparison")
    while len(held) < 2:
        page.wait_for_timeout(50)
    held[1].continue_()
    expect(page.locator("#mask-details")).to_contain_text("A speech recogniser hears")
    expect(page.locator("#mask-details")).to_contain_text("With hearing aids")
    user.use(page.get_by_text("The figures, band by band").first)
    for size in SIZES.values():
        page.set_viewport_size(size)
        page.wait_for_function("() => document.querySelector('.plot svg').clientWidth < innerWidth")
        user.look("measure-ranking")
    best, _ = json.loads(user.download("JSON").path().read_text())
    assert (best["mask"], best["sii"]["thresholds_db_hl"]["4000"]) == ("surgical.wav", 47.5)
    assert "GraphicEQ" in user.download("Equalizer APO").path().read_text()
    report = user.download("The full report")
    assert report.suggested_filename == "masks report.html"
    assert "What 2 masks do to speech" in report.path().read_text()
    user.press("Restore a recording made with this mask")
    page.get_by_label("The mask is on throughout").check()
    user.choose("Choose a recording to restore", files["surgical"])
    expect(page.locator("#restoration")).to_contain_text(re.compile(r"up to 5\.\d dB.*that you chose"))
    page.get_by_label("Kind of mask").select_option("cloth")
    expect(page.get_by_label("Kind of mask")).to_contain_text("surgical, as measured")


@once("phone")
def test_named_masks_are_ranked_for_each_ear_with_no_recordings(user, files):
    page = user.page
    user.open("Measure a mask")
    for name in ("ffp2", "transparent"):
        page.get_by_label("Add a typical mask").select_option(name)
    page.get_by_role("combobox", name="Hearing").select_option(label="Your own audiogram")
    for ear, thresholds in {"right": ("5", "10", ""), "left": ("40", "70", "NR")}.items():
        for hz, text in zip((500, 2000, 4000), thresholds, strict=True):
            page.get_by_label(f"{ear} ear at {hz} Hz").fill(text)
    with page.expect_response("**/v1/page/compare") as answer:
        user.press("Measure")
    user.sees("ffp2", "#conclusion .headline")
    expect(page.locator("#conclusion .caution li")).to_have_count(len(answer.value.json()["warnings"]))
    expect(page.locator("#conclusion")).to_contain_text("lip")
    expect(page.locator("#conclusion .caution")).to_contain_text("ear")
    for title in ("What the listener hears", "A mask program"):
        user.use(page.get_by_text(title).first)
        expect(page.locator("#mask-details details", has_text=title).first).to_contain_text("left ear")
    expect(page.locator("#pairs")).to_be_hidden()
    user.look("measure-ears")


@once("phone")
def test_a_comparison_names_both_files_and_goes_when_one_changes(user, files):
    page = user.page
    user.open("Measure a mask")
    user.choose("Choose a file without the mask", files["cloth"])
    user.choose("Choose files with a mask", files["clear"])
    user.press("Measure")
    user.sees("clear.wav against cloth.wav")
    user.sees("seem to be swapped")
    expect(page.locator("#curve")).to_be_hidden()
    assert "equaliser" not in page.inner_text("#comparison")
    user.look("measure-swapped")
    hold_speech_sounds(page)
    user.press("Swap them")
    user.sees("cloth.wav against clear.wav")
    expect(page.locator("#curve polyline")).to_have_count(1)
    user.choose("Choose a file without the mask", files["surgical"])
    user.sees("surgical.wav", "#measure-clear")
    expect(page.locator("#comparison")).to_be_hidden()


@once("phone")
def test_a_recorded_pair_is_saved_in_the_folders_of_a_corpus(user, tmp_path):
    page = user.page
    user.open("Measure a mask")
    for side in ("without", "with"):
        user.press(f"Record {side} the mask")
        user.speak()
        user.sees("Six fishing ships")
        expect(user.button("Stop")).to_be_in_viewport()
        user.look("measure-recording")
        user.press("Stop")
    page.get_by_label("Name of the mask").fill("FFP2/3")
    page.get_by_label("Speaker (optional)").fill("Zoë")
    saved = user.download("Save the pair")
    assert saved.suggested_filename.startswith("FFP2_3 Zoë ")
    with zipfile.ZipFile(saved.path()) as archive:
        archive.extractall(tmp_path)
    items = load_corpus(tmp_path).items
    assert sorted((item.label, item.speaker) for item in items) == [("clear", "Zoë"), ("mask", "Zoë")]
    (result,) = succeed(
        "compare", tmp_path / "clear", tmp_path / "mask", "--no-phones", "--format=json"
    ).lines
    assert (len(result["pairs"]), result["unmatched"]) == (1, [])


@once("desktop")
def test_pairs_that_share_a_clear_take_do_not_replace_each_other(user, files, tmp_path):
    user.open("Measure a mask")
    for name in ("cloth", "surgical"):
        os.utime(files[name], (1e9, 1e9))
    user.choose("Choose a file without the mask", files["clear"])
    user.choose("Choose files with a mask", files["cloth"], files["surgical"])
    for name in ("cloth", "surgical"):
        with zipfile.ZipFile(user.download(f"Save the pair with {name}").path()) as archive:
            archive.extractall(tmp_path)
    clear, masked = (sorted((tmp_path / side).iterdir()) for side in ("clear", "mask"))
    assert [path.name for path in clear] == [path.name for path in masked]
    assert {path.read_bytes() for path in masked} == {
        files[name].read_bytes() for name in ("cloth", "surgical")
    }


@once("phone")
def test_a_take_that_reaches_the_limit_says_so(user, server):
    with_limits(user.page, server, compare_seconds=1.5)
    user.open("Measure a mask")
    user.press("Record without the mask")
    user.sees(" of 0:02", "#measure-clear")
    user.sees("The take ended by itself")


def test_restore_switches_while_it_plays_and_gives_the_commands_file(user, files, tmp_path):
    page = user.page
    user.open("Restore")
    user.choose("Choose a recording to restore", files["silence"])
    user.sees("Nothing to restore")
    user.look("restore-nothing")
    user.use(page.get_by_label("The mask is on throughout"), "Space")
    page.get_by_label("Kind of mask").select_option("cloth")
    user.choose("Choose a recording to restore", files["cloth"])
    user.sees("Restored 0:06 of 0:06")
    user.press("Play")
    user.plays_past(0.3)
    after, left_at = user.played(), user.position()
    if user.device == "desktop":
        page.get_by_role("radio", name="After").press("ArrowLeft")
    else:
        page.get_by_text("Before", exact=True).click()
    before = user.played()
    switched_at = 6 - len(before) / PLAYED_RATE
    assert (switched_at >= left_at - 0.05, is_part_of(files["cloth"], switched_at, before)) == (True, True)
    user.look("restore")
    succeed("restore", files["cloth"], "-o", tmp_path / "a.wav", "--whole", "--mask=cloth")
    assert is_part_of(tmp_path / "a.wav", 0, after)
    saved = user.download("Download the restored recording")
    assert saved.suggested_filename == "cloth restored.wav"
    assert saved.path().read_bytes() == (tmp_path / "a.wav").read_bytes()


@once("phone")
def test_a_video_comes_back_as_a_video_restored_with_one_mask_of_several(user, files):
    page, curves = user.page, files["folder"] / "curves.csv"
    curves.write_text("frequency,thin,thick\n250,0,0\n1000,0,0\n4000,-3,-7\n8000,-3,-7\n")
    video = write_tracks(files["folder"] / "lecture.mp4", "aac", [(1, pcm(voice(3)))], picture=4)
    user.open("Restore")
    page.get_by_label("The mask is on throughout").check()
    user.choose("Choose a recording to restore", video)
    assert av.open(user.download("Download the restored").path()).streams.video[0].frames == 20
    user.choose("Choose a curve", curves)
    user.sees("type one of thin, thick", "#restore-mask .status")
    page.get_by_label("Which mask").fill("thick")
    page.keyboard.press("Enter")
    expect(page.locator("#restoration")).to_contain_text(re.compile(r"up to [67]\.\d dB.*that you chose"))
    user.look("restore-video")
    page.get_by_label("the sound alone").check()
    user.sees("Restored", "#restored")
    assert user.download("Download the restored").suggested_filename == "lecture restored.wav"


@once("desktop")
def test_tab_reaches_every_control_and_each_has_a_name(user, files):
    page = user.page
    judged(user, files["clear"])
    unreached = """() => [...document.querySelectorAll('a, button, input, select, summary')]
        .filter((node) => node.checkVisibility() && !node.disabled)
        .filter((node) => !node.wasFocused || !(node.ariaLabel || (node.labels?.[0] ?? node).textContent))
        .map((node) => node.outerHTML)"""
    page.evaluate("() => addEventListener('focusin', ({target}) => (target.wasFocused = true))")
    for view in ("Detect", "Measure a mask", "Restore"):
        user.open(view)
        page.get_by_role("link", name="Detect").focus()
        while not page.evaluate("() => document.activeElement.matches('footer a')"):
            page.keyboard.press("Tab")
        assert page.evaluate(unreached) == []


@once("desktop")
def test_try_it_out_works_with_only_the_files_filled_in(user, files):
    page = user.page
    user.use(page.get_by_role("link", name="the API"))
    for route, fields in {"detect": ["audio"], "restore": ["audio"], "compare": ["clear", "masked"]}.items():
        title = page.get_by_text(f"/v1/{route}").first
        title.click()
        user.press("Try it out")
        for field in fields:
            page.locator(f"tr[data-property-name={field}] input[type=file]").set_input_files(files["short"])
        with page.expect_response(f"**/v1/{route}") as answer:
            user.press("Execute")
        assert answer.value.status == 200, answer.value.text()
        title.click()
