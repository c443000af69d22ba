"""The promise that stored files open whole in later releases. A failure here is never mended in `stored/`."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from commands import succeed, written_since
from stored_files import REPRODUCE, STORED, model_scores, packet_scores, use_stored_backbone

from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.detection.link.packets import Kind, Parser
from maskspeech.model import file as model_file
from maskspeech.model import representations
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.experiments import bottom_up

TOLERANCE = 0.02  # another processor rounds differently, and may send a frame to a neighbouring word or route
RELEASES = sorted(STORED.iterdir())


def stored(kind):
    paths = sorted(STORED.glob(f"*/{kind}/*"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parents[1].name}-{path.stem}")


def expected(path):
    return json.loads((path.parents[1] / "scores.json").read_text())[path.parent.name][path.stem]


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@stored("models")
def test_a_model_gives_its_stored_scores(path, monkeypatch):
    use_stored_backbone(monkeypatch, path.parents[1] / "backbone")
    scores = expected(path)
    assert max(scores) - min(scores) > 10 * TOLERANCE  # or a constant would pass
    assert model_scores(path.parents[1], path) == pytest.approx(scores, abs=TOLERANCE)


@stored("packets")
def test_packets_give_their_stored_scores(path):
    assert packet_scores(path.parents[1], path) == pytest.approx(expected(path), abs=TOLERANCE)


def test_every_kind_of_model_and_packet_is_stored(monkeypatch):
    use_stored_backbone(monkeypatch, RELEASES[-1] / "backbone")
    scorers = [model_file.load_model(path).scorer for path in STORED.glob("*/models/*")]
    assert {scorer.kind for scorer in scorers} == set(model_file._SCORERS)
    fitted = {each.kind for scorer in scorers for each in getattr(scorer, "representations", ())}
    assert fitted == set(representations.KINDS)
    wires = (path.read_bytes() for path in STORED.glob("*/packets/*"))
    assert {packet.kind for wire in wires for packet in Parser("").feed(wire, final=True)} == set(Kind)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_simulated_corpus_keeps_every_column(release):
    folder = release / "corpus"
    corpus = load_corpus(folder)
    assert corpus.simulated
    assert [(i.name, i.label, i.speaker, i.partition, i.pair, i.reference) for i in corpus.items] == [
        (r["file"], r["label"], r["speaker"], r["partition"], r["pair"], folder / r["reference"])
        for r in rows(folder / "manifest.csv")
    ]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_reproduce_takes_up_stored_trials(release, tmp_path, monkeypatch):
    monkeypatch.setitem(bottom_up.CLUSTERS, "small", (16,))
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "copy"))
    table = Path("reproduced", "systems.csv")
    table.unlink()
    trials = written_since(table.parent / "trials")
    succeed(*REPRODUCE)
    assert not written_since(table.parent / "trials", trials)
    assert rows(table) == rows(release / table)


@pytest.mark.parametrize("project", sorted(STORED.glob("*/project")), ids=lambda path: path.parent.name)
def test_a_folder_of_results_keeps_the_answers_from_the_review_and_from_a_label_file(
    project, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "copy"))
    with ResultsFolder("results") as results:
        timelines = [results.timeline(each.number) for each in results.recordings()]
    checked = {(s.start, s.end, s.label, s.speaker) for each in timelines for s in each if s.checked}
    assert checked == {(0, 1.5, "mask", "Ann"), (1, 3, "mask", "speaker 1")}
