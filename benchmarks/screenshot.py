"""Remakes docs/page.png: the web page on the demo's synthetic voice, with a simulated mask in the middle.

Usage: python benchmarks/screenshot.py [WIDTH FILE.png]    (needs chromium)
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from processes import write_wav

from maskspeech.audio import RATE, read
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))


def main(folder, width="1000", output=ROOT / "docs" / "page.png"):
    from serving import serving

    voice = read(ROOT / "demo" / "voice.opus")
    talk = voice[10 * RATE :].copy()
    talk[10 * RATE : 21 * RATE] = wear(talk, NAMED_CURVES["ffp2"])[10 * RATE : 21 * RATE]
    with serving() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": int(width), "height": 600})
        page.goto(server.url)
        page.set_input_files("#reference-file", write_wav(folder / "no mask.wav", voice[: 10 * RATE]))
        page.set_input_files("#audio-file", write_wav(folder / "synthetic voice, simulated mask.wav", talk))
        page.wait_for_selector("#result")
        page.screenshot(path=output, full_page=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
