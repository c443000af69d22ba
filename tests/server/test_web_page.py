import shutil

import numpy as np
import pytest
from commands import succeed
from playwright.sync_api import expect, sync_playwright
from serving import serving
from voices import RATE, voice, write_wav

from maskspeech.audio import resample
from maskspeech.server.app import LARGEST_MESSAGE_BYTES
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=45_000)

MASKED = wear(voice(8), NAMED_CURVES["transparent"])
WATCH_MICROPHONE = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wishes) => {
  const media = await open(wishes);
  window.captured = media.getAudioTracks()[0].getSettings();
  return media;
};
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    sounds = {"clear": voice(8), "masked": MASKED, "<img src=x>": np.concatenate([voice(8), MASKED])}
    return {name: write_wav(folder / f"{name}.wav", samples) for name, samples in sounds.items()}


@pytest.fixture(scope="module")
def browser(files):
    fake = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream", "--mute-audio"]
    fake += [f"--use-file-for-fake-audio-capture={files['masked']}", "--disable-quic"]
    with serving("--token", "s3cret") as server, sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=fake), server.url


@pytest.fixture
def page(browser):
    chromium, url = browser
    page = chromium.new_page(viewport={"width": 360, "height": 740})
    problems = []
    page.on("pageerror", problems.append)
    page.on(
        "request",
        lambda request: (
            url[:-1] in request.url or request.url.startswith("data:") or problems.append(request)
        ),
    )
    page.add_init_script(WATCH_MICROPHONE)
    page.goto(url)
    page.get_by_label("needs a token").fill("s3cret")
    page.keyboard.press("Enter")
    expect(page.get_by_text("learnt from simulated masks")).to_be_visible()
    yield page
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    assert problems == []
    page.close()


def test_an_upload_shows_plays_and_downloads_its_segments(page, files):
    talk = files["<img src=x>"]
    page.set_input_files("#reference-file", files["clear"])
    page.set_input_files("#audio-file", talk)
    expect(page.locator("#verdict")).to_have_text("<img src=x>.wav: a mask in some parts")
    assert page.locator("img").count() == 0
    colours = "canvas => new Set(canvas.getContext('2d').getImageData(0, 0, 999, 255).data).size"
    assert page.locator("#spectrogram").evaluate(colours) > 100
    page.locator("#segments button").last.press("Enter")
    page.wait_for_function("() => document.querySelector('#player').currentTime > 7")
    with page.expect_download() as download:
        page.get_by_text("Download Audacity labels").press("Enter")
    (expected,) = succeed("detect", talk, "--reference", files["clear"], "--format", "json").lines
    rows = [line.split("\t") for line in download.value.path().read_text().splitlines()]
    assert [(float(end), label) for _, end, label in rows] == [
        (s["end"], s["label"]) for s in expected["segments"]
    ]


def test_the_microphone_is_judged_live_and_unprocessed(page, files):
    page.set_input_files("#reference-file", files["clear"])
    page.get_by_role("button", name="Start the microphone").press("Enter")
    page.wait_for_function(
        "() => /0:(0[4-9]|[1-5]\\d) mask/.test(document.querySelector('#live-label').textContent)"
    )
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("microphone.wav: a mask is likely")
    settings = page.evaluate("() => window.captured")
    assert [settings[name] for name in ("noiseSuppression", "echoCancellation", "autoGainControl")] == [
        False
    ] * 3


def test_a_reference_recorded_through_the_microphone_is_used(page, files):
    page.get_by_role("button", name="Record 10 s").click()
    expect(page.locator("#reference-name")).to_have_text("recorded reference.wav")
    page.set_input_files("#audio-file", files["masked"])
    expect(page.locator("#verdict")).to_contain_text("probably no mask")  # it sounds like its reference


def test_a_dropped_file_that_is_not_audio_is_explained(page):
    dropped = """() => {
        const data = new DataTransfer();
        data.items.add(new File(['text'], 'notes.txt'));
        return data;
    }"""
    page.dispatch_event("#audio-box", "drop", {"dataTransfer": page.evaluate_handle(dropped)})
    expect(page.locator("#error")).to_contain_text("notes.txt is not audio")


def test_two_recordings_are_compared(page, files, tmp_path):
    page.get_by_label("With no mask").set_input_files(files["clear"])
    masked = write_wav(tmp_path / "cloth.wav", wear(voice(8), NAMED_CURVES["cloth"]), RATE)
    page.get_by_label("With the mask").set_input_files(masked)
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#conclusion")).to_have_text("cloth.wav loses high frequencies, as behind a mask")
    expect(page.locator("#findings")).to_contain_text("Loss from 4 to 7 kHz: 7.")


def test_a_comparison_claims_nothing_that_it_did_not_measure(page, files, tmp_path):
    page.get_by_label("With no mask").set_input_files(files["clear"])
    for masked, conclusion in [
        (
            write_wav(tmp_path / "silence.wav", np.zeros(RATE)),
            "cannot be compared: there is too little speech",
        ),
        (write_wav(tmp_path / "phone.wav", resample(voice(2), RATE, 8000), 8000), "cannot be measured above"),
        (write_wav(tmp_path / "same.wav", voice(2)), "shows no clear loss of high frequencies"),
    ]:
        page.get_by_label("With the mask").set_input_files(masked)
        page.get_by_role("button", name="Compare").click()
        expect(page.locator("#conclusion")).to_contain_text(conclusion)
        assert "must speak" not in page.inner_text("#findings")


def test_a_reference_larger_than_a_message_serves_the_microphone(page, files, tmp_path):
    studio = np.tile(resample(voice(8), RATE, 96_000)[:, None], 3)
    reference = write_wav(tmp_path / "studio.wav", studio, 96_000)
    assert reference.stat().st_size > LARGEST_MESSAGE_BYTES
    page.set_input_files("#reference-file", reference)
    page.get_by_role("button", name="Start the microphone").click()
    expect(page.locator("#live-label")).to_contain_text("0:0")
    page.set_input_files("#audio-file", files["clear"])
    expect(page.locator("#error")).to_have_text("clear.wav cannot be judged while the microphone is on.")
