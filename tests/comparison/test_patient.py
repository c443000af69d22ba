"""A listener's two ears, masks that need no recordings, and warnings that reach the reader."""

import csv
import datetime

import pytest
from commands import run, succeed
from replays import CLOTH, replay
from voices import RATE, voice, write_wav

import maskspeech
from maskspeech.simulation.masks import NAMED_CURVES

EARS = {"right": {250: 10, 1000: 15, 8000: 20}, "left": {250: 40, 1000: 50, 2000: 60, 4000: "NR", 8000: "NR"}}


def by_curve(*masks, **options):
    return maskspeech.compare(list(masks), **options)


def test_each_ear_has_the_figures_of_its_own_audiogram():
    [both] = by_curve("cloth", audiogram=EARS)
    for name, thresholds in EARS.items():
        [alone] = by_curve("cloth", audiogram=thresholds)
        assert (both.ears[name].sii, both.ears[name].mask_program) == (alone.sii, alone.mask_program)
        assert alone.ears == {}
    assert both.sii == both.ears["right"].sii


def test_no_gain_is_advised_for_normal_hearing_or_where_nothing_is_heard():
    [result] = by_curve("cloth", audiogram=EARS)
    assert (result.sii.aided, result.mask_program, result.ears["right"].mask_program) == (None, None, None)
    gains = {each.frequency_hz: each for each in result.ears["left"].mask_program.gains}
    assert gains[2000].extra_gain_db == 3
    assert {(gains[hz].prescribed_gain_db, gains[hz].extra_gain_db) for hz in (4000, 6000)} == {(0, 0)}
    [profound] = by_curve("cloth", audiogram="profound")
    assert not any(each.extra_gain_db for each in profound.mask_program.gains)


def test_what_was_assumed_of_an_audiogram_reaches_every_output(tmp_path):
    (tmp_path / "ears.csv").write_text("frequency,right,left\n250,,90\n500,20,95\n4000,30,110\n8000,,120\n")
    call = ("compare", "ffp2", "--audiogram", tmp_path / "ears.csv")
    [result] = succeed(*call, "--format", "json").lines
    assert [result["sii"]["thresholds_db_hl"][hz] for hz in ("250", "8000")] == [20, 30]
    assumed = "20 dB HL at 250 Hz, 30 dB HL at 8000 Hz"
    text, table = succeed(*call, "--report", tmp_path / "r.html").out, succeed(*call, "--format", "csv").out
    for output in (str(result["warnings"]), text, table, (tmp_path / "r.html").read_text()):
        assert assumed in output
    assert "mask program, left ear" in text
    assert "95 % interval" not in text
    assert "left_extra_gain_db_1000" in table


def test_named_masks_and_tables_are_ranked_with_no_recordings(tmp_path):
    (tmp_path / "own.csv").write_text("mask,250,1000,2000,7000\nthin,0,0,-1,-1\nthick,0,0,-20,-20\n")
    call = ("compare", "transparent", "FFP2", "n95", tmp_path / "own.csv", "--audiogram", "moderate")
    results = succeed(*call, "--format", "json").lines
    assert [each["mask"] for each in results] == ["thin", "FFP2", "n95", "transparent", "thick"]
    assert [each["rank_by_aided_sii"]["best"] for each in results] == [1, 2, 2, 4, 5]
    assert results[1]["depth_db"] == pytest.approx(NAMED_CURVES["ffp2"].depth, abs=0.1)
    assert (results[1]["kind"], results[1]["depth_interval_db"]) == ("curve", None)
    assert "lip-reading" in results[0]["ranking_note"]
    titles = [line for line in succeed(*call).out.splitlines() if line.startswith("Ranking by")]
    assert [("lip-reading" in title) for title in titles] == [True] * 3
    rows = csv.DictReader(succeed(*call, "--format", "csv").out.splitlines())
    assert any("lip-reading" in row["note"] for row in rows)


def test_a_measured_mask_is_ranked_among_typical_ones_and_the_report_says_whose(tmp_path):
    speech = voice(2)
    clear = write_wav(tmp_path / "smith" / "bare.wav", speech)
    masks = {"mine": replay(speech), "usual": "surgical"}
    options = {"audiogram": "mild", "listener": "A. <b>Smith", "report": tmp_path / "r.html"}
    usual, mine = maskspeech.compare(clear, masks, phones=False, **options)
    assert (usual.mask, mine.rank_by_depth.best) == ("usual", 2)
    [typical] = by_curve("cloth", audiogram="mild")
    assert mine.sii.noise_masked == pytest.approx(typical.sii.noise_masked, abs=0.005)
    page = (tmp_path / "r.html").read_text()
    for shown in ("A. &lt;b&gt;Smith", "bare.wav", str(datetime.date.today().year)):
        assert shown in page


def test_each_caveat_is_printed_once(tmp_path):
    (tmp_path / "own.csv").write_text("frequency,dB\n250,0\n1000,0\n4000,-9\n")
    done = succeed("compare", "ffp2", "cloth", tmp_path / "own.csv")
    printed = done.out + done.err
    assert (printed.count("a named mask stands for"), printed.count("the curve ends at 4000 Hz")) == (1, 1)
    assert "ffp2, cloth: a named mask" in done.out


def test_a_clear_recording_is_not_ignored_and_a_misspelt_mask_is_named():
    with pytest.raises(maskspeech.UsageError, match="need no clear recording"):
        maskspeech.compare((voice(1), RATE), "cloth")
    done = run("compare", "cloth", "fpp2")
    assert (done.code, "no mask 'fpp2'" in done.err) == (2, True)


def test_an_equaliser_replaces_a_recording_only_when_asked_to(tmp_path):
    other = write_wav(tmp_path / "other.wav", voice(1))
    before = other.read_bytes()
    done = run("compare", "cloth", "--equaliser", other)
    assert (done.code, "--overwrite" in done.err, other.read_bytes()) == (2, True, before)
    succeed("compare", "cloth", "--equaliser", other, "--overwrite")
    assert other.read_bytes() != before
    assert by_curve("cloth", equaliser=other, overwrite=True)[0].depth_db == pytest.approx(
        CLOTH.depth, abs=0.1
    )


def test_a_report_of_named_masks_has_one_table_of_gains_for_each_ear(tmp_path):
    by_curve("cloth", "n95", audiogram=EARS, report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert (page.count("mask program, left ear"), page.count("mask program, right ear")) == (1, 0)
    assert ("Extra, n95" in page, "there are no recordings" in page) == (True, False)
