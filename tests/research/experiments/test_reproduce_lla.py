import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from backbones import tiny_baselines
from commands import run, succeed, written_since
from muffled import TINY_LLA, muffled_corpus
from typesetting import check_reproduced_tables, needs_latex
from voices import voice, write_wav

from maskspeech.model.file import load_model
from maskspeech.research.corpus.items import Corpus, Item
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.metrics import confusion
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.experiments import second_paper
from maskspeech.research.experiments.lla import protocol, published, sheets
from maskspeech.research.experiments.lla.outcomes import LlaOutcome, percent_uar
from maskspeech.research.experiments.results import Results, Sheet, Spread, write_results
from maskspeech.research.experiments.split import Split
from maskspeech.research.experiments.study import Study
from maskspeech.research.training.recipe import load_recipe
from maskspeech.support.errors import CorpusError

# So little training that trials differ, and make mistakes.
QUICK = protocol.Protocol("lla", TINY_LLA | {"epochs": 1, "batch": 512, "learning_rate": 0.003}, 2, 1)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return muffled_corpus(tmp_path_factory.mktemp("corpus"), train=3)


@pytest.fixture(scope="module")
def runs(corpus, tmp_path_factory):
    """A whole run, and another after one trial's files are lost."""
    folder = tmp_path_factory.mktemp("results")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(protocol.PROTOCOLS, "small", QUICK)
        tiny_baselines(patch, tmp_path_factory.mktemp("backbones"))
        first = succeed("reproduce", "lla", corpus, "-o", folder)
        for path in folder.glob("trials/plp-2.*"):
            path.unlink()
        kept = written_since(folder / "trials")
        second = succeed("reproduce", "lla", corpus, "-o", folder)
        return folder, first, second, written_since(folder / "trials", kept)


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_every_table_and_figure_is_written(runs):
    folder, first, *_ = runs
    names = {"table-1", "table-2", "table-3", "table-4", "figure-2", "figure-3", "anova"}
    assert {path.stem for path in folder.glob("*.csv")} == names
    assert (folder / "index.html").read_text(encoding="utf-8").count("<img") == 5
    assert first.err.startswith("12 of 12 trials are left")
    vote = rows(folder / "table-1.csv")[0]
    assert (vote["Published: test"], vote["Published: test, SD"]) == ("68.3", "0.3")
    raw, opus, evidence, descriptors = rows(folder / "table-4.csv")[-4:]
    assert (descriptors["Values"], descriptors["Bytes"]) == ("6500", "6799")
    assert 2 * int(evidence["Values"]) < float(evidence["Bytes"]) < float(opus["Bytes"])
    assert float(opus["Bytes"]) < 4000 < 32_000 < float(raw["Bytes"]) < 32_100


@needs_latex
def test_the_latex_tables_compile(runs, tmp_path):
    check_reproduced_tables(runs[0], tmp_path)


def test_a_rerun_does_only_what_is_missing(runs):
    _, first, second, made_again = runs
    assert {path.name.partition(".")[0] for path, _ in made_again} == {"plp-2"}
    assert second.out == first.out


def test_the_tables_show_what_the_saved_models_do(corpus, runs):
    folder, test = runs[0], protocol.paper_roles(load_corpus(corpus), 0).test

    def counts(path):
        predictions = predict(load_model(path), test, "chunk")
        return confusion(predictions.label == 1, predictions.says_mask)

    shown = [int(row["Fusion, test"]) for row in rows(folder / "figure-3.csv")]
    assert shown == counts(folder / "lla-fused.model").ravel().tolist()
    uars = [percent_uar(counts(path)) for path in folder.glob("trials/vad-*.model")]
    vad = rows(folder / "table-1.csv")[2]
    assert [float(vad["Test"]), float(vad["Test, SD"])] == pytest.approx(
        [np.mean(uars), np.std(uars, ddof=1)], abs=1e-3
    )
    assert not {item.speaker for item in test} & set(load_model(folder / "lla-fused.model").speakers)


def test_the_baselines_rows_show_what_their_saved_models_do(corpus, runs):
    table = {row["Approach"]: row for row in rows(runs[0] / "table-3.csv")}
    devel = [item for item in load_corpus(corpus).items if item.partition == "devel"]
    for name, system in {"BoAW": "boaw", "S2SAE": "audeep", "ResNet50": "deepspectrum"}.items():
        model = load_model(next(runs[0].glob(f"trials/{system}.*.model")))
        found = predict(model, devel, "chunk")
        counts = confusion(found.label == 1, found.says_mask)
        assert float(table[name]["Devel*"]) == pytest.approx(percent_uar(counts))
        assert not {item.speaker for item in devel} & set(model.speakers)
    assert [int(row["ResNet50, devel"]) for row in rows(runs[0] / "figure-3.csv")] == counts.ravel().tolist()
    assert table["ComParE functionals"]["Devel*"] == "skipped"


def test_the_test_half_does_not_rank_trials():
    masked, tested = np.array([False, True] * 2), np.array([False, False, True, True])
    trials = [
        LlaOutcome([np.array([[1, vote, vote, 4] for vote in votes])], masked, tested, np.arange(4))
        for votes in ([4, 4, 0, 4], [1, 3, 4, 0])
    ]
    assert sheets.ranking(trials) == [1, 0]
    assert (trials[1].uar("validation", "frame"), trials[1].uar("validation")) == (75, 100)


def test_the_published_confusions_give_the_published_scores():
    assert round(percent_uar(published.FUSION_CONFUSION), 1) == published.FUSION
    assert round(percent_uar(published.RESNET50_CONFUSION), 1) == second_paper.UAR["deepspectrum"]


def test_the_paper_scale_is_the_papers_protocol(corpus, tmp_path):
    study = Study((corpus,), load_corpus(corpus), tmp_path, "paper")
    plan = protocol.planned_trials(study, Split(study.corpus, protocol.paper_roles(study.corpus, 0)))
    assert all(len({trial.seed for trial in trials}) == 10 for trials in plan.values())
    assert [trials[0].recipe.settings.filters for trials in plan.values()] == [512, 512, 256, 128, 512, 512]
    for name, system in {"lld": "lla", "vad": "lla-vad", "mfcc": "lla-mfcc", "plp": "lla-plp"}.items():
        assert plan[name][0].recipe.settings == load_recipe(system).settings


@pytest.mark.parametrize("masked", [4014, 4013])
def test_masc_is_halved_in_file_order(monkeypatch, caplog, masked):
    monkeypatch.setattr(protocol, "check_disjoint", lambda sides: None)
    labels = ["mask"] * masked + ["clear"] * (7323 - masked) + ["mask"] * 3967 + ["clear"] * 3357
    devel = [Item(Path(), f"devel_{n:05}.wav", label, None, "devel") for n, label in enumerate(labels)]
    train = [Item(Path(), label, label, None, "train") for label in ("clear", "mask")]
    roles = protocol.paper_roles(Corpus("MASC", "compare", (*train, *reversed(devel))), 0)
    assert (roles.select, roles.test) == (tuple(devel[:7323]), tuple(devel[7323:]))
    assert ("not the paper's" in caplog.text) == (masked != 4014)


def test_one_devel_speaker_cannot_be_halved(tmp_path):
    with pytest.raises(CorpusError, match="too few speakers"):
        protocol.paper_roles(load_corpus(muffled_corpus(tmp_path, 1, 1)), 0)


def test_a_trials_key_follows_its_content(corpus, tmp_path):
    def trial(folder, seed=0, **changes):
        loaded = load_corpus(folder)
        return Split(loaded, protocol.paper_roles(loaded, 0)).trial("a", load_recipe("lla", changes), seed)

    copy = shutil.copytree(corpus, tmp_path / "moved")
    same = trial(copy)
    assert same.key == trial(corpus).key
    roles = same.split.roles
    roles = replace(roles, test=tuple(replace(item, label="mask") for item in roles.test))
    relabelled = replace(same.split, roles=roles).trial("a", same.recipe, 0)
    keys = {same.key, trial(copy, 1).key, trial(copy, batch=8).key, relabelled.key}
    write_wav(copy / "train/clear/s0/a.wav", voice(2, seed=77))
    assert len(keys | {trial(copy).key}) == 5


def test_work_under_another_key_is_noticed_and_kept(tmp_path, caplog):
    study = Study((), Corpus("c", "folders", ()), tmp_path)
    for key, offered, expected in [("a", 1, 1), ("b", 2, 2), ("a", 3, 1)]:
        assert study.measured("trial", key, lambda n=offered: {"n": np.array(n)})["n"] == expected
    assert [record.levelname for record in caplog.records if record.levelname != "INFO"] == ["WARNING"]


def test_simulated_masks_are_flagged_and_text_stays_text(tmp_path):
    sheet = Sheet("t", "Table", ["Name", "UAR", "Published: UAR"], [["=<b>", Spread(61.25, 2), None]])
    write_results(Results("T", "a paper", [sheet]), Study((), Corpus("<i>", "folders", (), True), tmp_path))
    assert rows(tmp_path / "t.csv") == [
        {"Name": "'=<b>", "UAR": "61.25", "UAR, SD": "2", "Published: UAR": "", "Our masks": "simulated"}
    ]
    latex = (tmp_path / "t.tex").read_text(encoding="utf-8")
    assert r"\caption{Table (ours on simulated masks). Published figures are from a paper.}" in latex
    assert r"=$<$b$>$ & 61.2 $\pm$ 2.0 & – \\" in latex
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "Table (ours on simulated masks)" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_wrong_calls_are_refused(corpus, tmp_path):
    assert "choose from" in run("reproduce", "llama", corpus, "-o", tmp_path).err
    assert "is a file" in run("reproduce", "lla", corpus, "-o", corpus / "train/clear/s0/a.wav").err
    assert "not both" in run("reproduce", "lla", corpus, "-o", tmp_path, "--jobs", 2, "--scheduler", "x").err
    assert "no device" in run("reproduce", "lla", corpus, "-o", tmp_path, "--device", "gpu").err
