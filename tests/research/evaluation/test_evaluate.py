"""`evaluate` and `inspect`, from files to their output, with a scorer whose answers are known."""

import base64
import json
import re
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import typer
from scipy.signal import resample_poly
from typer.testing import CliRunner
from voices import voice, write_wav

import maskspeech
from maskspeech.cli.verbs.evaluate import evaluate
from maskspeech.cli.verbs.inspect import inspect
from maskspeech.features.sets import FeatureSet
from maskspeech.model import file as model_file
from maskspeech.model.file import Model
from maskspeech.model.scorer import Scorer
from maskspeech.research.corpus.cache import fingerprints
from maskspeech.research.corpus.items import Item
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation import api as evaluating
from maskspeech.research.evaluation.predict import Predictions, predict
from maskspeech.research.evaluation.scores import score
from maskspeech.support.errors import CorpusError, UsageError

LEVEL = FeatureSet("level", 1, ("level",), 1, 1.0, lambda chunks: np.median(chunks, axis=1).reshape(-1, 1, 1))


class LevelScorer(Scorer):
    """A recording's constant value is its p_mask; a reference's value moves 0.5 there."""

    feature_names = (LEVEL,)
    uses_reference = True
    parts = from_parts = None

    def chunk_sums(self, features):
        level = features["level"][:, 0]
        return np.hstack([level > 0, level])

    def probability(self, sums, reference_sums=None):
        level = sums[:, 1] / sums[:, 0]
        return level if reference_sums is None else level - reference_sums[:, 1] / reference_sums[:, 0] + 0.5


class AlwaysMask(LevelScorer):
    def probability(self, sums, reference_sums=None):
        return np.ones(len(sums))


class Strict(LevelScorer):
    def probability(self, sums, reference_sums=None):
        return super().probability(sums) * 0.6


def recording(path, *levels, seconds=None):
    """One second for each level, with a first sample that makes it unlike any other."""
    samples = np.repeat(levels, 16_000).astype(float)[: seconds and round(seconds * 16_000)]
    samples[: len(path.name)] = np.frombuffer(path.name.encode(), np.uint8) / 256 * any(levels)
    return write_wav(path, samples)


def study(folder, rows, columns="label,speaker"):
    """Each row is a level, then the manifest's other columns."""
    lines = [f"{recording(folder / f'{at}.wav', level).name},{rest}" for at, (level, rest) in enumerate(rows)]
    (folder / "manifest.csv").write_text("\n".join([f"file,{columns}", *lines]))
    return folder


ROWS = [
    *[(0.2, "clear,anna"), (0.6, "clear,anna"), (0.7, "mask,anna")],
    *[(0.3, "clear,ben"), (0.9, "mask,ben"), (0, "mask,ben"), (0.8, "?,ben")],
    *[(0.1, "clear,cem"), (0.8, "mask,cem")],
]


@pytest.fixture
def models(monkeypatch):
    manifest = {"system": "level", "seed": 7, "recipe": {"scorer": {"epochs": 3}}}
    models = {None: Model(LevelScorer(), manifest), "always": Model(AlwaysMask(), {}, name="always")}
    for module in (model_file, evaluating):
        monkeypatch.setattr(
            module, "load_model", lambda path: models[path and str(path).removesuffix(".model")]
        )
    return models


def run(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def scores(*arguments):
    return json.loads(run(evaluate, *arguments, "--format", "json"))


def test_scores_count_no_speech_as_wrong_and_unlabelled_not_at_all(tmp_path, models):
    result = scores(study(tmp_path, ROWS))
    assert (result["n"], result["n_no_speech"], result["n_unlabelled"]) == (8, 1, 1)
    assert (result["confusion"], result["recall"]) == ([[3, 1], [1, 3]], {"clear": 0.75, "mask": 0.75})
    assert result["uar_interval"][0] < result["uar"] == 0.75 < result["uar_interval"][1]
    assert result["auc"] == 0.75
    assert [(each["speaker"], each["uar"]) for each in result["speakers"]] == [
        ("anna", 0.75),
        ("ben", 0.75),
        ("cem", 1),
    ]
    assert (result["resampled"], result["warnings"], result["simulated"]) == ("speakers", [], False)


def test_row_sums_its_seconds_and_chunks_drop_a_short_tail(tmp_path):
    lengths = {"a.wav": 2.25, "b.wav": 2.5, "c.wav": 0.25}
    items = [
        Item(recording(tmp_path / name, 0.2, 0.4, 0.9, seconds=end), name) for name, end in lengths.items()
    ]
    rows, chunks = (predict(Model(LevelScorer()), items, unit) for unit in ("row", "chunk"))
    assert rows.p_mask == pytest.approx([0.825 / 2.25, 1.05 / 2.5, 0.2], abs=1e-4)
    assert chunks.p_mask == pytest.approx([0.2, 0.4, 0.2, 0.4, 0.9, 0.2], abs=1e-4)
    assert (chunks.start.tolist(), chunks.end.tolist()) == ([0, 1, 0, 1, 2, 0], [1, 2, 1, 2, 2.5, 0.25])


def test_folds_concatenate(tmp_path):
    items = load_corpus(study(tmp_path, ROWS)).items
    parts = [predict(Model(LevelScorer()), part) for part in (items[:3], items[3:])]
    assert score(Predictions.concatenate(parts)) == score(predict(Model(LevelScorer()), items))


def test_references_are_used_unless_blind_or_silent(tmp_path, models):
    recording(tmp_path / "loud.wav", 0.7)
    recording(tmp_path / "mute.wav", 0)
    rows = [(0.6, "clear,loud.wav"), (0.8, "mask,loud.wav"), (0.4, "clear,"), (0.6, "mask,mute.wav")]
    result = scores(study(tmp_path, rows, "label,reference"))
    assert (result["uar"], result["n_with_reference"]) == (1, 2)
    assert "has no speech: 3.wav" in result["warnings"][0]
    assert scores(tmp_path, "--blind")["uar"] == 0.75


@pytest.mark.parametrize(("test_label", "partition"), [("mask", "test"), ("?", "devel")])
def test_default_partition(tmp_path, models, test_label, partition):
    study(
        tmp_path, [(0.2, "clear,train"), (0.3, "clear,devel"), (0.8, f"{test_label},test")], "label,partition"
    )
    assert [scores(tmp_path)[key] for key in ("partition", "n")] == [partition, 1]


def test_one_class_is_undefined_with_a_reason(tmp_path, models):
    result = scores(study(tmp_path, [(0.7, "mask,a"), (0.2, "mask,b")]), "--against", "always")
    assert [result[key] for key in ("uar", "uar_interval", "auc", "calibration")] == [None] * 4
    assert (result["recall"], result["against"]["difference"]) == ({"clear": None, "mask": 0.5}, None)
    assert result["undefined"]["uar"] == "no item is labelled clear"
    assert re.search("UAR +undefined: no item is labelled clear", run(evaluate, tmp_path))


@pytest.mark.parametrize("role", [None, "always"])
def test_what_either_model_heard_is_left_out_unless_asked_for(tmp_path, models, role):
    items = load_corpus(study(tmp_path, ROWS)).items
    models[role] = replace(models[role], heard=fingerprints(items[3:7]), speakers=("Ben",))
    result = scores(tmp_path, "--against", "always")
    assert ([each["speaker"] for each in result["speakers"]], result["n_left_out"]) == (["anna", "cem"], 4)
    assert len(result["warnings"]) == 1
    heard, overlap = scores(tmp_path, "--against", "always", "--partition", "all")["warnings"]
    assert "on 4 of these 9 rows" in heard
    assert "1 of these 3 speakers (ben)" in overlap
    models[role] = replace(models[role], heard=fingerprints(items))
    with pytest.raises(CorpusError, match="nothing is left"):
        scores(tmp_path, "--against", "always")


@pytest.mark.parametrize(("speaker", "cause"), [("", "no speaker ids"), ("me", "only one speaker")])
def test_warnings_go_wherever_the_result_does(tmp_path, models, caplog, speaker, cause):
    rows = [(level, f"{rest.split(',')[0]},{speaker},simulated") for level, rest in ROWS]
    text = run(
        evaluate,
        study(tmp_path, rows, "label,speaker,mask_source"),
        "--report",
        tmp_path / "r.html",
        "--no-cues",
    )
    for output in (text, caplog.text, (tmp_path / "r.html").read_text(), str(scores(tmp_path)["warnings"])):
        assert "the masks are simulated" in output
        assert cause in output


def test_telephone_speech_is_pointed_out(tmp_path):
    write_wav(tmp_path / "clear/a.wav", voice(2))
    write_wav(tmp_path / "mask/call.wav", resample_poly(voice(2, 1), 1, 2), 8000)
    warning, *_ = maskspeech.evaluate(tmp_path).warnings
    assert re.fullmatch(r"1 of 2 rows do not reach 7 kHz.*: mask/call\.wav", warning)


def test_pairs_in_order(tmp_path, models):
    levels = [(0.6, 0.7), (0.2, 0.3), (0.4, 0.4), (0.9, 0.1)]
    rows = [
        (level, f"{label},s{at // 2},{at % 2}")
        for at, pair in enumerate(levels)
        for level, label in zip(pair, ("clear", "mask"), strict=True)
    ]
    pairs = scores(study(tmp_path, rows, "label,speaker,pair"))["pairs"]
    assert (pairs["n"], pairs["in_order"]) == (4, 2.5 / 4)


def test_against_gives_the_paired_difference(tmp_path, models):
    against = scores(study(tmp_path, ROWS), "--against", "always")["against"]
    assert (against["other_uar"], against["difference"]) == (0.375, 0.375)
    assert against["interval"][0] < 0.375 < against["interval"][1]


@pytest.fixture
def three(tmp_path, models):
    """A corpus, and the names of models whose UAR on it is 75, 37.5 and 62.5 %."""
    models["level"] = Model(LevelScorer(), name="runs/level.model")
    models["strict"] = Model(Strict(), name="strict")
    return study(tmp_path, ROWS), ["level", "always", "strict"]


def test_several_models_each_get_the_difference_that_against_gives(three):
    corpus, names = three
    lines = run(evaluate, corpus, *(f"--model={name}" for name in names), "--format", "json").splitlines()
    first, *others = map(json.loads, lines)
    assert first == scores(corpus, "--model", "level")
    assert others == [scores(corpus, "--model", name, "--against", "level") for name in names[1:]]
    assert [each["against"]["difference"] for each in others] == [-0.375, -0.125]


def test_what_one_model_heard_is_left_out_for_all(three, models):
    corpus, names = three
    models["strict"] = replace(models["strict"], heard=fingerprints(load_corpus(corpus).items[:3]))
    result = maskspeech.evaluate(corpus, names)
    assert [row.n for row in result.scores] == [5, 5, 5]
    [warning] = result.warnings
    assert "3 of 9 rows" in warning
    assert "strict" in warning


def test_one_table_of_all_models_as_text_latex_and_a_page(three, tmp_path):
    corpus, names = three
    result = maskspeech.evaluate(corpus, names[1:], against="level", report=tmp_path / "r.html", no_cues=True)
    low, high = (f"{100 * end:+.1f}" for end in result.to_dicts()[1]["against"]["interval"])
    row = rf"strict\W+62.5\W+[\d.]+ to [\d.]+\W+100.0\W+25.0\W+0.750\W+-12.5\W+{low} to \{high}"
    page = re.sub(r"(<[^>]+>\s*)+", " ", (tmp_path / "r.html").read_text())
    for text in (result.to_text(), result.to_latex().replace("$", ""), page):
        assert re.search(row, text)
        assert re.search(r"level(\.model)?\W+75.0 .* baseline", text)
    assert "runs/" not in page + result.to_latex()
    assert page.count("Right on ") == 2


def test_the_rows_go_straight_into_pandas(three):
    result = maskspeech.evaluate(*three)
    table, speakers, items = map(pd.DataFrame, (result.scores, result.speakers, result.predictions))
    assert table.set_index("model").loc["strict", ["sensitivity", "specificity"]].tolist() == [0.25, 1]
    assert (table.difference_low < table.difference).tolist() == [False, True, True]
    assert speakers.query("model == 'strict'").sensitivity.tolist() == [0, 0.5, 0]
    right = items.dropna(subset="label").eval("label == prediction").groupby(items.model, sort=False).mean()
    assert right.tolist() == table.uar.tolist() == [0.75, 0.375, 0.625]


def test_a_comparison_warns_if_only_some_models_use_references(tmp_path, models):
    models["always"].scorer.uses_reference = False
    recording(tmp_path / "loud.wav", 0.7)
    study(tmp_path, [(0.6, "clear,loud.wav"), (0.8, "mask,loud.wav")], "label,reference")
    assert (
        "only the model used the corpus's references"
        in scores(tmp_path, "--against", "always")["warnings"][0]
    )
    assert "references" not in str(scores(tmp_path, "--against", "always", "--blind")["warnings"])


def test_predictions_are_of_one_model(three, tmp_path):
    with pytest.raises(UsageError, match="only once"):
        maskspeech.evaluate(*three, predictions=tmp_path / "p.csv")


def test_compare_submission_is_of_the_unlabelled_test_partition(tmp_path, models):
    for name, level in {"devel_1": 0.2, "devel_2": 0.7, "test_1": 0.9, "test_2": 0.1, "test_3": 0}.items():
        recording(tmp_path / f"wav/{name}.wav", level, level)
    (tmp_path / "lab").mkdir()
    rows = [
        "file_name,label",
        "devel_1.wav,clear",
        "devel_2.wav,mask",
        *(f"test_{n}.wav,?" for n in (1, 2, 3)),
    ]
    (tmp_path / "lab/labels.csv").write_text("\n".join(rows))
    for options, n in (["--unit", "chunk"], 4), (["--partition", "test"], 0):
        out = tmp_path / f"{n}.csv"
        assert scores(tmp_path, "--predictions", out, *options)["n"] == n
        assert (
            out.read_text() == "file_name,prediction\ntest_1.wav,mask\ntest_2.wav,clear\ntest_3.wav,clear\n"
        )
    with pytest.raises(CorpusError, match="has no labels"):
        scores(tmp_path, "--partition", "test")
    with pytest.raises(UsageError, match="would replace the labels"):
        scores(tmp_path, "--predictions", tmp_path / "lab/labels.csv")


def test_kaggle_submission(tmp_path, models):
    for name, level in {"validation/validation/1": 0.2, "test/test/2": 0.9, "test/test/3": 0.1}.items():
        recording(tmp_path / f"{name}.wav", level)
    (tmp_path / "validation.txt").write_text("1.wav,0\n")
    (tmp_path / "test.txt").write_text("3.wav\n2.wav\n")
    run(evaluate, tmp_path, "--predictions", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "name,label\n3.wav,0\n2.wav,1\n"


def test_users_text_stays_text(tmp_path, models):
    names = ["=1+1", "<script>$x^$", "[bold]\x1b[2J話"]
    study(
        tmp_path,
        [(level, f"{label},{name}") for name in names for level, label in ((0.25, "clear"), (0, "mask"))],
    )
    text = run(
        evaluate, tmp_path, "--predictions", tmp_path / "p.csv", "--report", tmp_path / "r.html", "--no-cues"
    )
    assert "[bold]\\x1b[2J話" in text
    assert (tmp_path / "p.csv").read_text().splitlines()[:3] == [
        "file,start,end,speaker,label,prediction,p_mask",
        "0.wav,0.0,1.0,'=1+1,clear,clear,0.250000",
        "1.wav,0.0,1.0,'=1+1,mask,no-speech,",
    ]
    assert "<script" not in (tmp_path / "r.html").read_text()


def test_report_is_one_page_with_figures_and_provenance(tmp_path, models):
    run(evaluate, study(tmp_path, ROWS), "--against", "always", "--report", tmp_path / "r.html", "--no-cues")
    page = (tmp_path / "r.html").read_text()
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    images = [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in sources]
    assert [ElementTree.fromstring(image).tag.endswith("svg") for image in images] == [True] * 5
    text = re.sub(r"(<[^>]+>\s*)+", " ", page)
    for fact in ("(UAR) is 75.0 % (95 %", "3 (75.0 %)", "+37.5", "seed 7", "without a reference", "numpy 2."):
        assert fact in text
    assert "6 of 8 clips" in text
    assert "missed 1 of 4" in text
    assert "does not say whether real or simulated" in text


def test_inspect_corpus_counts_and_then_reports_a_leak(tmp_path):
    rows = [(level, f"{rest},{'devel' if 'cem' in rest else 'train'}") for level, rest in ROWS]
    text = re.sub(" +", " ", run(inspect, study(tmp_path, rows, "label,speaker,partition")))
    for line in ("train 3 (3.0 s) 3 (3.0 s) 1 (1.0 s)", "anna 2 (2.0 s) 1 (1.0 s) 0 (0.0 s)", "none found"):
        assert line in text
    with pytest.raises(CorpusError, match="speaker anna is in both train and devel"):
        run(inspect, study(tmp_path, [*rows, (0.5, "mask,anna,devel")], "label,speaker,partition"))


def test_inspect_warns_of_a_shortcut(tmp_path, caplog):
    rows = [(at / 25, "mask" if at > 10 else "clear") for at in range(1, 21)]
    for output in (run(inspect, study(tmp_path, rows, "label")), caplog.text):
        assert "level alone predicts" in output


def test_inspect_model(models):
    models["mine"] = models[None]
    assert re.search(r"seed +7\n.*Recipe\n +scorer.epochs +3", run(inspect, "mine.model"), re.DOTALL)


def test_core_install_is_enough():
    modules = "research.evaluation.api, maskspeech.research.corpus.splits"
    code = f"import sys, maskspeech.{modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "torch", "matplotlib", "jinja2", "pandas"} & set(loaded.split())
