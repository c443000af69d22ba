import csv

import pytest
from commands import succeed, written_since
from muffled import muffled_corpus
from typesetting import check_reproduced_tables, needs_latex

from maskspeech.features.phones.inventory import CLASSES, PHONES
from maskspeech.research.experiments import bottom_up, second_paper
from maskspeech.research.reports.cues import THIN


def test_the_published_figures_name_our_phones():
    assert set(second_paper.PHONES) <= set(PHONES)
    assert set(second_paper.CLASSES) == set(CLASSES) - {"silence"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bottom-up")
    call = ("reproduce", "bottom-up", muffled_corpus(folder / "corpus", 4, 2, seconds=1), "-o", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(bottom_up.CLUSTERS, "small", (16,))
        first, trials = succeed(*call), written_since(folder / "trials")
        assert succeed(*call).out == first.out
    assert trials
    assert not written_since(folder / "trials", trials), "a rerun trains nothing"
    return folder


@needs_latex
def test_the_latex_tables_compile(results, tmp_path):
    check_reproduced_tables(results, tmp_path)


def test_the_tables_are_written(results):
    shares, systems, clusters, phones = (
        list(csv.DictReader((results / f"{name}.csv").read_text("utf-8").splitlines()))
        for name in ("table-1", "systems", "table-2", "table-5")
    )
    assert sum(float(row["%"]) for row in shares if row["Phone"] == "all") == pytest.approx(100, abs=0.01)
    assert [(row["System"], row["Published: chunk UAR"]) for row in systems + clusters] == [
        ("generic", "59.6"),
        ("phonetic", "63.9"),
        ("clusters-16", "64.4"),
    ]
    assert float(systems[0]["Chunk UAR"]) > 70
    page = (results / "index.html").read_text("utf-8")
    assert f"{float(systems[1]['Chunk UAR']):.1f} %" in page.partition("<table")[0]
    assert page.count("unweighted average recall") == 1
    assert {row["Note"] for row in phones if int(row["Frames"]) < 400} == {THIN}
