"""`compare` on files and folders, its outputs, and what takes them up."""

import csv
import shutil

import numpy as np
import pytest
from commands import run, succeed, written_since
from replays import CLOTH, replay
from typesetting import check_reproduced_tables, needs_latex
from voices import voice, write_wav

import maskspeech
from maskspeech.comparison.pairing.matching import match
from maskspeech.simulation.curves import Curve
from maskspeech.simulation.masks import mask_curve


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("pairs")
    for speaker in range(5):
        write_wav(root / "speech" / f"s{speaker}" / "a.wav", voice(1.5, speaker))
    succeed("simulate", root / "speech", "-o", root / "corpus", "--paired", "--mask", "cloth")
    return root / "corpus"


@pytest.fixture
def pair(tmp_path):
    speech = voice(2)
    return write_wav(tmp_path / "clear.wav", speech), write_wav(tmp_path / "=<b>mask.wav", *replay(speech))


def test_a_simulated_corpus_is_measured_and_says_that_it_is_simulated(corpus):
    done = succeed("compare", corpus / "clear", corpus / "mask", "--format", "json")
    [result] = done.lines
    assert (result["kind"], result["n_pairs"], result["interval_unit"]) == ("replay", 5, "speakers")
    assert result["attenuation_db"]["3150"] == pytest.approx(CLOTH.at(3150), abs=1)
    low_bands = [result["attenuation_db"][str(hz)] for hz in (200, 250, 315, 400, 500, 630, 800)]
    assert np.mean(low_bands) == pytest.approx(0, abs=0.01)
    assert result["stoi_interval"][0] <= result["stoi"] <= 1
    assert result["simulated"]
    assert "the mask is simulated" in done.err


def test_odd_files_are_listed_and_the_rest_is_measured(corpus, tmp_path):
    clear, masked = (shutil.copytree(corpus / side, tmp_path / side) for side in ("clear", "mask"))
    (masked / "s0" / "a.flac").rename(masked / "s0" / "other.flac")
    (masked / "s1" / "a.flac").write_text("not audio")
    shutil.copy(masked / "s3" / "a.flac", masked / "s2" / "a.flac")
    done = run("compare", clear, masked, "--format", "json")
    [result] = done.lines
    assert (done.code, result["n_pairs"], result["simulated"]) == (1, 2, False)
    assert result["unmatched"] == [str(clear / "s0" / "a.flac"), str(masked / "s0" / "other.flac")]
    assert [str(masked / "s1" / "a.flac") in failure for failure in result["failures"]] == [True]
    assert any("left out" in warning and "s2" in warning for warning in result["warnings"])


def test_names_match_without_case_and_suffix_unless_that_is_ambiguous(tmp_path):
    for name in ("c/A.wav", "m/a.M4A", "c/b.wav", "c/b.mp3", "m/b.wav", "c/d.wav", "m/d.mp3", "m/d.ogg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    matched = match(tmp_path / "c", {"m": tmp_path / "m"}, None)
    assert [(job.clear[-5:], job.masked["m"][-5:]) for job in matched.jobs] == [
        ("A.wav", "a.M4A"),
        ("b.wav", "b.wav"),
    ]
    assert [name[-5:] for name in matched.unmatched("m")] == ["b.mp3", "d.wav", "d.mp3", "d.ogg"]


def test_workers_change_no_figure(corpus):
    alone, shared = (
        maskspeech.compare(corpus / "clear", corpus / "mask", phones=False, jobs=jobs) for jobs in (1, 2)
    )
    assert alone == shared


def test_masks_are_ranked_and_near_ones_tied(tmp_path):
    speech = voice(2)
    clear = write_wav(tmp_path / "clear.wav", speech)
    depths = {"deep": 9, "light": 4, "alike": 4.2}
    masks = [
        write_wav(tmp_path / f"{name}.wav", *replay(speech, CLOTH.with_depth(db)))
        for name, db in depths.items()
    ]
    done = succeed("compare", clear, *masks, "--no-phones", "--format", "json")
    assert [result["mask"] for result in done.lines] == ["light.wav", "alike.wav", "deep.wav"]
    for key in ("rank_by_depth", "rank_by_sii"):
        ranks = [tuple(result[key].values()) for result in done.lines]
        assert ranks == [(1, 2, ["alike.wav"]), (1, 2, ["light.wav"]), (3, 3, [])]
    text = succeed("compare", clear, *masks, "--no-phones").out
    assert "light.wav or alike.wav: these recordings cannot separate them" in text
    (tmp_path / "masks.json").write_text(done.out)
    assert mask_curve(f"{tmp_path}/masks.json:deep.wav").depth == pytest.approx(9, abs=0.3)


def test_the_report_is_one_file_in_which_names_stay_text(pair, tmp_path):
    (tmp_path / "ears.csv").write_text("frequency,dB HL\n500,20\n4000,60\n")
    done = succeed("compare", *pair, "--report", tmp_path / "r.html", "--audiogram", tmp_path / "ears.csv")
    page = (tmp_path / "r.html").read_text()
    assert done.out.startswith("Verdict: loss. The mask takes 7.")
    assert done.out.splitlines()[0].removeprefix("Verdict: loss. ") in page
    assert "a listener with the audiogram in ears.csv" in page
    assert "lip-reading" in page
    assert page.count('src="data:audio/') == 20
    assert page.count("src=") == page.count('src="data:')
    assert "<b>" not in page


def test_the_csv_drives_simulate(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = succeed("compare", pair[0], pair[1].name, "--format", "csv").out
    rows = {(row["measure"], row["frequency_hz"]): row for row in csv.DictReader(text.splitlines())}
    assert rows["depth_db", ""]["mask"] == "'=<b>mask.wav"
    assert rows["attenuation_db", "8000"]["note"] == "beyond the bandwidth"
    (tmp_path / "curve.csv").write_text(text)
    succeed("simulate", pair[0], "-o", "again", "--paired", "--no-channel", "--mask", "curve.csv")
    assert maskspeech.compare("again/clear", "again/mask").depth_db == pytest.approx(CLOTH.depth, abs=1.5)


def test_silence_gets_a_page_and_no_claim(tmp_path):
    silence = write_wav(tmp_path / "silence.wav", np.zeros(16_000))
    done = succeed("compare", silence, silence, "--report", tmp_path / "r.html")
    assert done.out.startswith("Verdict: inconclusive. These recordings cannot show what the mask does")
    assert "Not available" in (tmp_path / "r.html").read_text()


def test_wrong_calls_name_the_cause(pair, corpus, tmp_path):
    clear, masked = pair
    for arguments, code, cause in [
        ((clear, corpus / "mask"), 2, "is a folder and"),
        ((clear, tmp_path / "absent.wav"), 1, "absent.wav does not exist"),
        ((corpus / "clear", tmp_path), 1, "give the two sides of each pair the same name"),
        ((clear, masked, masked), 2, "given twice"),
        ((clear, masked, "--report", masked), 2, "ends in .html"),
        ((clear, masked, "--snr", "nan"), 2, "from -10 to 30 dB"),
    ]:
        done = run("compare", *arguments)
        assert (done.code, done.out) == (code, "")
        assert cause in done.err


def test_reproduce_sets_the_published_figures_beside_ours(corpus, tmp_path):
    done = succeed("reproduce", "intelligibility", corpus, "-o", tmp_path)
    assert "ours on simulated masks" in done.out
    rows = {
        name: list(csv.reader((tmp_path / f"{name}.csv").read_text().splitlines()))
        for name in ("confusions", "table-3", "objective")
    }
    assert [rows[name][1][-2] for name in rows] == ["35", "20.4", "0.95"]
    assert 0.9 < float(rows["objective"][1][1]) <= 1
    trials = written_since(tmp_path / "trials")
    again = succeed("reproduce", "intelligibility", corpus, "-o", tmp_path)
    assert again.out == done.out
    assert trials
    assert not written_since(tmp_path / "trials", trials)
    assert "has no pairs" in run("reproduce", "intelligibility", corpus.parent / "speech", "-o", tmp_path).err


@needs_latex
def test_the_tables_of_reproduce_compile(corpus, tmp_path):
    succeed("reproduce", "intelligibility", corpus, "-o", tmp_path / "results")
    check_reproduced_tables(tmp_path / "results", tmp_path)


def test_one_unreadable_mask_does_not_stop_the_others(pair, tmp_path):
    (tmp_path / "broken.wav").write_text("not audio")
    done = run("compare", pair[0], tmp_path / "broken.wav", pair[1], "--format", "json")
    assert (done.code, [result["mask"] for result in done.lines]) == (1, [pair[1].name])
    assert "broken.wav is not audio" in done.err


def test_a_mask_that_was_not_measured_gets_no_place(pair, tmp_path):
    silence = write_wav(tmp_path / "silence.wav", np.zeros(16_000))
    deep = write_wav(tmp_path / "deep.wav", *replay(voice(2), CLOTH.with_depth(12)))
    results = succeed("compare", pair[0], silence, deep, pair[1], "--no-phones", "--format", "json").lines
    for key in ("rank_by_depth", "rank_by_sii"):
        ranks = [result[key] and tuple(result[key].values()) for result in results]
        assert ranks == [(1, 1, []), (2, 2, []), None]
    text = succeed("compare", pair[0], silence, deep, pair[1], "--no-phones").out
    assert f"Of the 2 masks that were measured, {pair[1].name} loses least" in text
    assert "silence.wav: it has no place in the ranking: there is too little speech" in text
    assert (
        "These recordings cannot tell which" in succeed("compare", pair[0], silence, deep, "--no-phones").out
    )


def test_a_narrower_recording_does_not_flatter_its_mask():
    speech, steep = voice(3), Curve(np.array([100, 2500, 4500, 8000]), np.array([0, 0, -12, -12]))
    sides = {"wide": replay(speech, steep), "narrow": replay(speech, steep, rate=8000)}
    results = {result.mask: result for result in maskspeech.compare((speech, 16_000), sides, phones=False)}
    assert results["narrow"].rank_by_sii.tied_with == results["narrow"].rank_by_depth.tied_with == ["wide"]
    assert any("only up to 3150 Hz" in warning for warning in results["narrow"].warnings)
    assert results["wide"].warnings == []


def test_a_ranking_of_unlike_kinds_of_pair_says_so():
    speech = voice(3)
    sides = {"played": replay(speech), "spoken": replay(voice(3, seed=1, speaker=0))}
    warnings = {
        result.mask: result.warnings for result in maskspeech.compare((speech, 16_000), sides, phones=False)
    }
    assert any("not one playback recorded twice, unlike" in warning for warning in warnings["spoken"])
    assert warnings["played"] == []
