"""The reports at a phone's width, and on paper."""

import shutil
import subprocess

import pytest
from commands import succeed
from playwright.sync_api import sync_playwright
from replays import CLOTH, replay
from stored_files import COMPACT
from voices import RATE, voice

import maskspeech
from maskspeech.research.corpus.items import Corpus
from maskspeech.research.experiments.results import Results, Sheet, Spread, write_results
from maskspeech.research.experiments.study import Study

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

LONG_NAME = "transparent_window_mask_second_fitting_final_" * 2
A4_TEXT_WIDTH = 672  # px, inside the margins
TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll('.table')]
  .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText.slice(0, 60))"""
# Figures are drawn in points, with text of 10.
SMALLEST_FIGURE_TEXT = (
    """() => Math.min(99, ...[...document.images].map((image) => 13.3 * image.width / image.naturalWidth))"""
)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder, speech = tmp_path_factory.mktemp("reports"), voice(1.5)
    masks = {LONG_NAME: replay(speech, CLOTH.with_depth(12)), "cloth": replay(speech)}
    maskspeech.compare(
        (speech, RATE), masks, audiogram="mild", phones=False, report=folder / "comparison.html"
    )
    succeed(
        "evaluate", COMPACT.parents[1] / "corpus", "--model", COMPACT, "--report", folder / "evaluation.html"
    )
    header = ["System", *["Validation chunk UAR"] * 5, *["Published: devel"] * 4]
    sheet = Sheet("wide", "A wide table", header, [[LONG_NAME, *[Spread(61.25, 2.5)] * 9]])
    write_results(Results("T", "a paper", [sheet]), Study((), Corpus("c", "folders", (), True), folder))
    return folder


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.mark.parametrize("name", ["comparison", "evaluation", "index"])
def test_nothing_is_cut_off_on_a_phone_or_on_paper(chromium, reports, name):
    page = chromium.new_page(viewport={"width": 390, "height": 800})
    page.goto((reports / f"{name}.html").as_uri())
    assert page.evaluate(TOO_WIDE) == []
    assert page.evaluate(SMALLEST_FIGURE_TEXT) > 11
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate(TOO_WIDE) == []
    page.close()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on PATH")
def test_every_mask_is_printed_and_no_heading_ends_a_page(chromium, reports):
    page = chromium.new_page()
    page.goto((reports / "comparison.html").as_uri())
    page.wait_for_function("[...document.querySelectorAll('audio')].every((audio) => audio.duration > 1)")
    headings = page.locator("h2, h3, caption").all_inner_texts()
    pdf = page.pdf(format="A4")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    assert (text.count("Verdict: loss"), text.count("Extra,")) == (2, 2)
    last_lines = [sheet.strip().splitlines()[-1] for sheet in text.split("\f")[:-1]]
    assert not set(last_lines) & set(headings)
