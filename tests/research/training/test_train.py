import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from commands import run, succeed
from stored_files import STORED
from voices import RATE, voice, write_wav

import maskspeech
from maskspeech.model.calibration import Calibrator, sigmoid
from maskspeech.model.file import BUNDLED, load_model, save_model
from maskspeech.research.training.calibration import fit_calibrator

QUICK = ("--set", "epochs=2", "--set", "steps=25", "--set", "batch=6", "--set", "width=12")
TOKEN = ("--set", "epochs=1", "--set", "steps=2", "--set", "batch=2", "--set", "width=4")


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    for speaker in range(10):
        for take in range(5):
            write_wav(folder / f"s{speaker}" / f"{take}.wav", voice(2, 10 * speaker + take, speaker))
    return folder


def simulated(speech, folder, mask):
    succeed("simulate", speech, "-o", folder, "--mask", mask, "--no-channel")
    return folder


@pytest.fixture(scope="module")
def corpus(speech, tmp_path_factory):
    return simulated(speech, tmp_path_factory.mktemp("corpus"), "cloth")


def edited(corpus, name, change):
    rows = change(list(csv.DictReader((corpus / "manifest.csv").read_text().splitlines())))
    with (corpus / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return corpus / name


def without(*columns):
    return lambda rows: [{key: row[key] for key in row if key not in columns} for row in rows]


def stored_score(model):
    (score,) = load_model(model).manifest["scores"].values()
    return score


def test_two_commands_give_a_model_and_the_score_that_it_stored(corpus, tmp_path):
    trained = succeed("train", corpus, "--system", "compact", "-o", tmp_path / "m", *QUICK)
    (scores,) = succeed("evaluate", corpus, "--model", tmp_path / "m", "--format", "json").lines
    assert scores["uar"] == stored_score(tmp_path / "m")["uar"] > 0.85
    assert "epoch 2/2: validation UAR" in trained.err
    assert "simulated" in trained.out


def test_the_test_partition_chooses_nothing_and_a_seed_fixes_the_model(corpus, tmp_path):
    other = {"clear": "mask", "mask": "clear"}
    flipped = edited(
        corpus,
        "flipped.csv",
        lambda rows: [
            row | {"label": other[row["label"]]} if row["partition"] != "train" else row for row in rows
        ],
    )
    for name, source, seed in (("a", corpus, 1), ("b", corpus, 1), ("c", flipped, 1), ("d", corpus, 2)):
        succeed("train", source, "-o", tmp_path / name, "--seed", seed, *TOKEN)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    a, c, d = (load_model(tmp_path / name).scorer.parts() for name in "acd")
    assert a == c != d


def test_with_the_mask_off_a_detector_scores_at_chance(speech, tmp_path):
    succeed("train", simulated(speech, tmp_path / "off", "none"), "-o", tmp_path / "m", *QUICK)
    assert stored_score(tmp_path / "m")["uar"] == pytest.approx(0.5, abs=0.06)


def test_shuffled_labels_score_at_chance(corpus, tmp_path):
    def shuffle(rows):
        labels = np.random.default_rng(0).permutation([row["label"] for row in rows])
        return without("pair")([row | {"label": label} for row, label in zip(rows, labels, strict=True)])

    succeed("train", edited(corpus, "shuffled.csv", shuffle), "-o", tmp_path / "m", *QUICK)
    low, high = stored_score(tmp_path / "m")["uar_interval"]
    assert low < 0.5 < high


def test_speech_without_labels_trains_on_simulated_masks(speech, corpus, tmp_path):
    excluded = ("--set", 'exclude_speakers=["s0", "s1", "s2"]', "--set", "copies=1")
    succeed("train", speech, "-o", tmp_path / "m", *QUICK, *excluded)
    assert load_model(tmp_path / "m").speakers == tuple(f"s{number}" for number in range(3, 10))
    unheard = edited(corpus, "unheard.csv", lambda rows: without("partition")(rows[:30]))
    assert succeed("evaluate", unheard, "--model", tmp_path / "m", "--format", "json").lines[0]["uar"] > 0.7


def test_init_starts_from_the_bundled_weights(corpus, tmp_path):
    succeed(
        "train", corpus, "--init", "bundled", "-o", tmp_path / "m", *TOKEN, "--set", "learning_rate=1e-12"
    )
    features = {"bands": np.random.default_rng(0).normal(-20, 9, (3, 49, 41)).astype(np.float32)}
    adapted, bundled = load_model(tmp_path / "m"), load_model()
    np.testing.assert_allclose(
        adapted.scorer.chunk_sums(features), bundled.scorer.chunk_sums(features), atol=1e-4
    )
    assert adapted.manifest["data"][1:] == bundled.manifest["data"]


def in_one_class_each(rows):
    own = [row for row in rows if (row["label"] == "mask") == int(row["speaker"][1:]) % 2]
    return without("partition", "reference")(own)


def test_with_each_speaker_in_one_class_init_keeps_all_but_the_blind_verdict(corpus, tmp_path):
    bundled = load_model()
    first = replace(
        bundled, task=replace(bundled.task, thresholds={**bundled.task.thresholds, "own-speech": (0.1, 0.6)})
    )
    save_model(first, tmp_path / "first")
    source, changed = (
        edited(corpus, "one-class.csv", in_one_class_each),
        ("--set", "blind_thresholds=[0.4, 0.5]"),
    )
    trained = succeed("train", source, "--init", tmp_path / "first", "-o", tmp_path / "m", *TOKEN, *changed)
    assert "only the blind verdict is adapted" in trained.err
    adapted = load_model(tmp_path / "m")
    assert adapted.task == replace(first.task, thresholds={**first.task.thresholds, "blind": (0.4, 0.5)})
    assert adapted.voices

    def p_mask(model, **given):
        return maskspeech.load(model).detect((voice(3, 1, 0), RATE), **given).p_mask

    reference = {"reference": (voice(3, 2, 0), RATE)}
    assert p_mask(tmp_path / "m", **reference) == pytest.approx(p_mask(None, **reference), abs=2e-4)
    assert p_mask(tmp_path / "m") != p_mask(None)


def test_a_model_that_is_blind_only_names_the_cause(corpus, tmp_path):
    trained = succeed(
        "train", edited(corpus, "one-class.csv", in_one_class_each), "-o", tmp_path / "m", *TOKEN
    )
    assert "no speaker that it is fitted on has speech of both classes" in trained.err
    with pytest.raises(maskspeech.UsageError, match="heard in both classes"):
        maskspeech.load(tmp_path / "m").detect((voice(3), RATE), reference=(voice(3), RATE))


def test_init_refuses_a_model_with_another_network(corpus, tmp_path):
    result = run("train", corpus, "--init", STORED / "0.1/models/compact.model", "-o", tmp_path / "m", *TOKEN)
    assert result.code == 2
    assert "another network" in result.err


def test_cross_validation_scores_every_item_once(corpus, tmp_path):
    succeed(
        "train", edited(corpus, "flat.csv", without("partition")), "--folds", 2, "-o", tmp_path / "m", *TOKEN
    )
    assert stored_score(tmp_path / "m")["n"] == 100


def test_speech_without_labels_gives_a_model_and_no_score_with_zero_folds(speech, tmp_path):
    settings = {"epochs": 1, "steps": 1, "batch": 2, "width": 4, "copies": 0}
    trained = maskspeech.train(speech, tmp_path / "m", settings=settings, folds=0)
    assert (trained.scores, load_model(trained).manifest["simulated"]) == ([], True)


def test_without_speaker_ids_the_result_says_so_and_references_are_refused(corpus, tmp_path):
    nameless = edited(corpus, "nameless.csv", without("speaker", "partition", "reference"))
    assert "no speaker ids" in succeed("train", nameless, "-o", tmp_path / "m", *TOKEN).out
    with pytest.raises(maskspeech.UsageError, match="cannot use a reference; the bundled model can"):
        maskspeech.load(tmp_path / "m").detect((voice(3), RATE), reference=(voice(3), RATE))


def test_a_broken_test_file_stops_training_before_it_starts(corpus, tmp_path):
    (corpus / "broken.flac").write_text("not audio")
    row = {"file": "broken.flac", "label": "mask", "speaker": "new", "partition": "test"}
    shutil.copy(BUNDLED, tmp_path / "m")
    result = run(
        "train", edited(corpus, "broken.csv", lambda rows: [*rows, row]), "-o", tmp_path / "m", *TOKEN
    )
    assert result.code == 1
    assert "broken.flac is not audio" in result.err
    assert "epoch" not in result.err
    assert (tmp_path / "m").read_bytes() == BUNDLED.read_bytes()


def test_a_slip_cannot_replace_the_manifest(corpus):
    manifest = edited(corpus, "copy.csv", list)
    before = manifest.read_bytes()
    assert run("train", manifest, "-o", manifest, *TOKEN).code == 2
    assert manifest.read_bytes() == before


def test_training_that_diverges_names_the_learning_rate(corpus, tmp_path):
    result = run("train", corpus, "-o", tmp_path / "m", *QUICK, "--set", "learning_rate=1e12")
    assert "set a lower learning_rate" in result.err
    assert not (tmp_path / "m").exists()


def test_calibration_recovers_how_certainty_grows_with_speech():
    rng = np.random.default_rng(0)
    scores, seconds = rng.normal(0, 3, 20_000), rng.choice([1, 3, 10], 20_000)
    truth = sigmoid(Calibrator(-0.3, 1.0).log_odds(scores, seconds))
    fitted = fit_calibrator(scores, rng.random(20_000) < truth, seconds)
    assert np.abs(sigmoid(fitted.log_odds(scores, seconds)) - truth).mean() < 0.02


def test_voice_steps_train_a_new_voice_network_that_detect_can_use(corpus, tmp_path):
    succeed("train", corpus, "-o", tmp_path / "m", *TOKEN, "--set", "voice_steps=2")
    ours, bundled = (load_model(path).voices.graph for path in (tmp_path / "m", None))
    assert ours.serialised != bundled.serialised
    outputs = ours(np.random.default_rng(0).normal(-20, 9, (3, 49, 64)))
    assert np.linalg.norm(outputs[:, 1:], axis=1) == pytest.approx(1, abs=1e-3)
    assert maskspeech.load(tmp_path / "m").detect((voice(3), RATE)).duration == 3
