from dataclasses import replace

import numpy as np
import pytest
from commands import run, succeed
from muffled import muffled_corpus
from stored_files import COMPACT

from maskspeech.detection.judging.stretches import label_of
from maskspeech.model.file import Model, bundled_task, load_model
from maskspeech.model.fusion import FusionScorer
from maskspeech.model.migration import migrated_task
from maskspeech.model.representations import AudioWords
from maskspeech.model.task import Task
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.training.recipe import load_recipe
from maskspeech.support.errors import UsageError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A corpus, a recipe and a trained model."""
    folder = tmp_path_factory.mktemp("fusion")
    muffled_corpus(folder / "corpus", devel=2)
    (folder / "words.toml").write_text('base = "boaw"\nwords = 20\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        succeed("train", folder / "corpus", "--system", folder / "words.toml", "-o", folder / "words.model")
        yield folder


def recipe(folder, text):
    (folder / "fused.toml").write_text(f'scorer = "fusion"\n{text}\n')
    return folder / "fused.toml"


@pytest.mark.parametrize(
    ("setting", "combined"),
    [("weights = [3, 1]", lambda a, b: (3 * a + b) / 4), ('rule = "AND"', np.minimum)],
)
def test_a_recipe_and_a_trained_model_become_one_file(folder, tmp_path, setting, combined):
    system = recipe(
        folder, f'members = [{{ base = "generic", complexity = 1e-4 }}, "words.model"]\n{setting}'
    )
    succeed("train", folder / "corpus", "--system", system, "-o", tmp_path / "fused.model")
    model, items = load_model(tmp_path / "fused.model"), load_corpus(folder / "corpus").items
    generic = predict(Model(model.scorer.members[0]), items).p_mask
    expected = combined(generic, predict(load_model(folder / "words.model"), items).p_mask)
    found = succeed(
        "detect",
        *(item.path for item in items),
        "--model",
        tmp_path / "fused.model",
        "--format",
        "json",
        "--jobs",
        1,
    )
    assert [line["p_mask"] for line in found.lines] == pytest.approx(expected, abs=1e-3)
    assert str(folder) not in str(model.manifest)


def test_a_fusion_has_heard_what_its_trained_members_have(folder, tmp_path):
    other = muffled_corpus(
        tmp_path / "other", train=3, devel=2
    )  # its devel speakers are in the first's train
    system = recipe(folder, 'members = ["words.model", "words.toml"]')
    result = succeed("train", other, "--system", system, "-o", tmp_path / "fused.model")
    assert "words.model was trained or tuned on" in result.out
    assert set(load_model(folder / "words.model").heard) <= set(load_model(tmp_path / "fused.model").heard)


@pytest.mark.parametrize("members", ['["words.model", "bundled"]', '["bundled", "words.model"]'])
def test_a_fusion_with_compact_takes_its_uncertain_band(folder, tmp_path, members):
    system = recipe(folder, f"members = {members}")
    succeed("train", folder / "corpus", "--system", system, "-o", tmp_path / "fused.model")
    fused, compact, words = (
        load_model(path).task for path in (tmp_path / "fused.model", None, folder / "words.model")
    )
    for basis in ("blind", "reference"):
        assert fused.thresholds[basis] == compact.thresholds[basis] != words.thresholds[basis]
    between = (compact.thresholds["blind"][1] + words.thresholds["blind"][1]) / 2
    assert [label_of(between, task, "blind") for task in (fused, words)] == ["uncertain", "mask"]


def test_a_fusion_of_format_1_with_compact_gets_that_band_too(folder):
    compact, words = load_model(COMPACT), load_model(folder / "words.model").scorer
    nested = FusionScorer([words, FusionScorer([words, compact.scorer], "and")], "mean")
    first, bundled = {"format": 1}, bundled_task()
    assert migrated_task(first, nested, bundled) == replace(compact.task, decision=None) != Task()
    assert migrated_task(first, FusionScorer([words, words], "mean"), bundled) == Task()


def test_members_that_share_a_representation_compute_it_once(folder, monkeypatch):
    first, second, third = (load_model(folder / "words.model").scorer for _ in range(3))
    calls, compute = [], AudioWords.__call__
    monkeypatch.setattr(AudioWords, "__call__", lambda self, values: calls.append(1) or compute(self, values))
    scorer = FusionScorer([first, FusionScorer([second, third], "and")], "mean")
    scorer.chunk_sums({"compare130": np.ones((2, 96, 130), np.float32)})
    assert len(calls) == 1


def test_the_packaged_fusions_are_table_4():
    def described(number):
        settings = load_recipe(f"submission-{number}").settings
        return [
            (each.name, *each.to_dict().get("clusters", ())) for each in settings.loaded
        ], settings.weights

    assert list(map(described, (1, 2, 3, 4))) == [
        ([("mbs",), ("phonetic",), ("clusters", 1024)], (2, 1, 1)),
        ([("mbs",), ("clusters", 1024)], ()),
        ([("mbs",), ("phonetic",), ("clusters", 256)], (2, 1, 1)),
        ([("mbs-resnet",), ("phonetic",), ("clusters", 256)], (2, 1, 1)),
    ]


def test_the_paths_of_a_fusion_within_a_fusion_start_at_the_recipes_folder(folder):
    system = recipe(folder, 'members = ["generic", { base = "fusion", members = ["boaw", "words.model"] }]')
    (model,) = load_recipe(str(system)).settings.models()
    assert model.name == str(folder / "words.model")


def test_a_setting_reaches_the_members_that_have_it():
    composite, phonetic, clusters = load_recipe("submission-1", {"epochs": 2, "clusters": 16}).settings.loaded
    assert (composite.settings.epochs, phonetic.settings.clusters, clusters.settings.clusters) == (
        2,
        (),
        (16,),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('members = ["boaw"]', "at least 2"),
        ('members = ["boaw", "genric"]', "did you mean 'generic'"),
        ('members = ["boaw", "fused.toml"]', "its own base or member"),
        ('members = ["boaw", { words = 20 }]', "needs a base"),
        ('members = ["boaw", { base = "words.model", words = 20 }]', "its words cannot be changed"),
        ('members = ["boaw", "generic"]\nweights = [1]', "2 members, but 1 weights"),
        ('members = ["boaw", "generic"]\nweights = [1, 2]\nrule = "and"', "only the rule mean"),
        ('members = ["boaw", "generic"]\nword = 20', "did you mean 'words'"),
        ('members = ["boaw", "generic"]\nwords = 2', "boaw: words = 2"),
    ],
)
def test_a_wrong_fusion_is_refused_before_training(folder, text, message):
    with pytest.raises(UsageError, match=message):
        load_recipe(str(recipe(folder, text)))


def test_a_missing_model_is_named(folder, tmp_path):
    system = recipe(folder, 'members = ["boaw", "lost.model"]')
    assert (
        "lost.model does not exist"
        in run("train", folder / "corpus", "--system", system, "-o", tmp_path / "x").err
    )
