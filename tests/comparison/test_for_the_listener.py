"""What a mask costs a listener with a hearing loss, the gain that offsets it, and what the report plays."""

import base64
import csv
import re

import numpy as np
import pytest
from commands import run, succeed
from replays import CLOTH, replay
from scipy.signal import welch
from voices import RATE, voice, write_wav

import maskspeech
from maskspeech.audio import read
from maskspeech.simulation.masks import mask_curve

SPEECH = voice(3)


def measured(curve=CLOTH, **options):
    return maskspeech.compare((SPEECH, RATE), replay(SPEECH, curve), phones=False, **options)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smith")
    return write_wav(folder / "clear.wav", SPEECH), write_wav(folder / "mask.wav", *replay(SPEECH))


def test_a_severe_loss_is_told_as_such_and_measured_with_aids(pair):
    sii = measured(audiogram="severe").sii
    assert (sii.quiet_clear, len(sii.inaudible_hz)) == (0, 18)
    assert sii.aided.quiet_clear > sii.aided.quiet_masked + 0.03 > 0.2
    text = succeed("compare", *pair, "--audiogram", "Severe", "--no-phones").out
    assert "the typical audiogram “severe” (N5) cannot hear speech at 62 dB SPL, mask or no mask" in text
    assert " 0 %" not in text


def test_a_steep_loss_hides_the_mask_only_until_it_is_aided(pair):
    sii = measured(audiogram="steep-mild").sii
    assert sii.aided.quiet_clear - sii.aided.quiet_masked > sii.quiet_clear - sii.quiet_masked
    assert (
        "cannot hear speech from 2 kHz up"
        in succeed("compare", *pair, "--audiogram", "S2", "--no-phones").out
    )


def test_the_program_gives_back_the_loss_up_to_its_cap():
    result = measured(CLOTH.with_depth(13), audiogram="mild")
    program, aided = result.mask_program, result.sii.aided
    extra = {each.frequency_hz: each.extra_gain_db for each in program.gains}
    assert [extra[hz] for hz in (250, 500, 1000, 2000, 4000, 6000, 8000)] == [0, 0, 0, 5, 10, 10, 0]
    assert aided.quiet_masked < program.sii_quiet < aided.quiet_clear
    assert program.sii_quiet_won_back == pytest.approx(program.sii_quiet - aided.quiet_masked, abs=2e-4)
    assert 0 < program.sii_noise_won_back < program.sii_quiet_won_back


def test_there_is_no_program_without_aids_or_without_a_loss():
    results = (
        measured(),
        measured(audiogram="mild", aids=False),
        measured(CLOTH.with_depth(0.1), audiogram="mild"),
    )
    assert [(each.mask_program, bool(each.sii.aided)) for each in results] == [
        (None, False),
        (None, False),
        (None, True),
    ]


def test_louder_speech_reaches_a_listener_with_a_loss():
    soft, loud = (measured(audiogram="moderate", speech_level=level).sii for level in (50, 75))
    assert soft.quiet_clear + 0.3 < loud.quiet_clear
    assert set(loud.inaudible_hz) < set(soft.inaudible_hz)


def test_the_csv_names_the_audiogram_and_is_still_a_curve(pair, tmp_path):
    text = succeed("compare", *pair, "--audiogram", "mild", "--no-phones", "--format", "csv").out
    notes = [row["note"] for row in csv.DictReader(text.splitlines()) if "sii" in row["measure"]]
    assert (len(notes), set(notes)) == (10, {"for a listener with the typical audiogram “mild” (N2)"})
    (tmp_path / "mask.csv").write_text(text, "utf-8")
    assert mask_curve(str(tmp_path / "mask.csv")).depth == pytest.approx(CLOTH.depth, abs=0.4)


def test_the_report_plays_speech_that_is_clear_masked_and_restored(tmp_path):
    late = np.concatenate([1e-4 * np.random.default_rng(0).normal(size=11 * RATE), voice(10)])
    maskspeech.compare((late, RATE), replay(late), phones=False, report=tmp_path / "r.html")
    players = re.findall(
        r'aria-label="([^"]*)" src="data:audio/mpeg;base64,([^"]*)"', (tmp_path / "r.html").read_text()
    )
    sounds = {}
    for name, data in players:
        (tmp_path / "a.mp3").write_bytes(base64.b64decode(data))
        sounds[name] = read(tmp_path / "a.mp3")

    def treble(name):
        hz, power = welch(sounds[f"{name}, in quiet"], RATE)
        return 10 * np.log10(power[(hz > 4000) & (hz < 6500)].mean())

    assert treble("Without the mask") - treble("With the mask") == pytest.approx(CLOTH.depth, abs=0.7)
    assert treble("Restored") == pytest.approx(treble("Without the mask"), abs=1)
    quiet, noisy = (sounds[f"Without the mask, in {setting}"] for setting in ("quiet", "noise"))
    assert quiet[: 2 * RATE].std() > 0.5 * quiet.std()
    assert 20 * np.log10(quiet.std() / (noisy - quiet).std()) == pytest.approx(5, abs=0.7)


def test_a_report_names_no_folder(tmp_path):
    clear, masked = tmp_path / "smith" / "clear", tmp_path / "smith" / "cloth"
    write_wav(clear / "jones" / "a.wav", SPEECH)
    write_wav(masked / "jones" / "a.wav", 20 * replay(SPEECH)[0])
    for folder in (clear, masked):
        write_wav(folder / "jones" / f"only-{folder.name}.wav", SPEECH)
        (folder / "jones" / "broken.wav").write_text("not audio")
    (clear.parent / "ears.csv").write_text("frequency,dB\n500,0\n4000,0\n")
    run(
        "compare",
        clear,
        masked,
        "--no-phones",
        "--audiogram",
        clear.parent / "ears.csv",
        "--report",
        tmp_path / "r.html",
    )
    page = re.sub('"data:[^"]*"', "", (tmp_path / "r.html").read_text())
    for shown in ("a.wav: it is clipped", "only-cloth.wav", "broken.wav is not audio", "ears.csv"):
        assert shown in page
    assert not re.search(f"smith|jones|{tmp_path.name}", page)


def test_equalisers_are_written_but_never_over_a_recording(pair, tmp_path):
    maskspeech.compare(*pair, phones=False, equaliser=[tmp_path / "eq.txt", tmp_path / "eq.wav"])
    assert "GraphicEQ:" in (tmp_path / "eq.txt").read_text()
    response = np.abs(np.fft.rfft(read(tmp_path / "eq.wav", 48_000), 48_000))
    assert 20 * np.log10(response[5000] / response[500]) == pytest.approx(8, abs=0.5)
    before = pair[0].read_bytes()
    for arguments, cause in [
        (("--equaliser", pair[0]), "one of the files being compared"),
        ((tmp_path / "eq.wav", "--equaliser", tmp_path / "other.wav"), "undoes one mask"),
        (("--audiogram", "moderat"), "the typical ones are normal, very-mild"),
        (("--speech-level", "5"), "from 40 to 90 dB SPL"),
    ]:
        done = run("compare", *pair, *arguments)
        assert (done.code, done.out, cause in done.err) == (2, "", True)
    assert pair[0].read_bytes() == before
