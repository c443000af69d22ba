"""Each benchmark runs to its last line at a tiny size, so that none rots. No figure or time is judged."""

import os
import shutil
import sys
from argparse import Namespace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from backbones import set_flags, tiny_baselines, tiny_encoder
from commands import succeed
from muffled import TINY_LLA, muffled_corpus
from voices import voice, write_wav

from maskspeech.research.experiments import systems
from maskspeech.research.training.recipe import load_recipe

ROOT = Path(__file__).parents[2]
TINY_COMPACT = {"epochs": 1, "steps": 2, "batch": 2}

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")


@pytest.fixture
def printed(capsys):
    return lambda: capsys.readouterr().out


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return muffled_corpus(tmp_path_factory.mktemp("corpus"), 4, 2, seconds=4)


@pytest.fixture(scope="module")
def lla(corpus, tmp_path_factory):
    model = tmp_path_factory.mktemp("lla") / "lla.model"
    succeed("train", corpus, "--system", "lla", *set_flags(TINY_LLA), "-o", model)
    return model


def test_every_script_has_a_test():
    scripts = {path.stem for path in (ROOT / "benchmarks").glob("*.py")} - {"processes"}
    assert {name for name in scripts if f"test_{name}" not in globals()} == set()


def test_accuracy(script, miniature, printed):
    module = script("accuracy", miniature, "bundled", "--jobs", 1)
    speakers = module.speakers
    module.speakers = lambda *call: speakers(*call)[:2]
    module.main()
    assert "Check timelines" in printed()


def test_adaptation(script, data, in_process, tmp_path, printed):
    module = script("adaptation", measure=in_process(*set_flags(TINY_COMPACT)))
    record = module.record
    module.record = lambda items, *rest: record(items[::20], *rest)
    module.main(data, tmp_path)
    assert "from scratch: UAR" in printed()


def test_adaptation_one_class(script, miniature, tmp_path, printed):
    module = script("adaptation_one_class", load_recipe=lambda name: load_recipe(name, TINY_COMPACT))
    module.main(miniature, tmp_path)
    assert "adapted: UAR" in printed()


def test_archive_scale(script, in_process, printed):
    script("archive_scale", "files", "--count", 10, measure=in_process()).main()
    script("archive_scale", "jobs", "--count", 2, "--seconds", 1, measure=in_process()).main()
    lines = printed().splitlines()
    assert (lines[2][:18], lines[-1][:11]) == ("10 times the files", "--jobs 2 is")


def test_comparison(script, miniature, printed):
    module = script("comparison", SECONDS=3)
    speakers = module.speakers
    module.speakers = lambda data: [next(speakers(data))]
    module.main(miniature)
    assert "widest tie" in printed()


def test_comparison_prescription(script, printed):
    if not (os.environ.get("OPENMHA_MFILES") and shutil.which("octave-cli")):
        pytest.skip("needs GNU Octave, and OPENMHA_MFILES naming openMHA's mha/tools/mfiles")
    script("comparison_prescription").main(os.environ["OPENMHA_MFILES"])
    assert "0.000 dB apart" in printed()


def test_comparison_scale(script, miniature, printed):
    module = script("comparison_scale", SIZES=[2], LONG_SECONDS=3, POLL_SECONDS=0.01)
    watched = module.watched

    def without_start_up(command, output):
        usage = watched([sys.executable, "-c", "import time\nwhile time.process_time() < 0.1: pass"], output)
        output.write_text(succeed(*command[1:]).out)
        return usage

    module.watched = without_start_up
    module.main(miniature)
    assert "2 measured" in printed()


def test_comparison_study(script, data, printed):
    module = script(
        "comparison_study", SENTENCES=1, CLASSES=["nasals"], POOL=2, TRIALS=2, SPEAKERS=[5], PRAAT_FILES=1
    )
    read = module.read
    module.read = lambda file: read(file)[: (4 if "english-many" in file.parts else 1) * module.RATE]
    module.main(data, "sounds", "coverage", *["praat"] * bool(shutil.which("praat")))
    assert "replays, 5 speakers" in printed()


def test_comparison_verdicts(script, data, printed):
    module = script("comparison_verdicts", SHORT_SECONDS=[1], SECONDS=2, LEAST_SECONDS=4)
    found, joined = module.load_speakers, module.joined
    module.joined = lambda files: joined(files[:3])[: 4 * module.RATE]
    module.load_speakers = lambda *call: {
        folder: speakers[: folder in ("german", "english-long")] for folder, speakers in found(*call).items()
    }
    module.main(data)
    assert "ALL elsewhere" in printed()


def test_composite(script, tmp_path, monkeypatch, printed):
    corpus = muffled_corpus(tmp_path / "corpus", 3, 2, seconds=1)
    tiny_baselines(monkeypatch, tmp_path)
    monkeypatch.setattr(systems, "_SMALL_CLUSTERS", {256: 16, 1024: 17})
    succeed("reproduce", "composite", corpus, "-o", tmp_path / "results")
    script("composite", corpus, tmp_path / "results", CHECKED_CHUNKS=4).main()
    assert "untrained" in printed()


def test_corpus_scale(script, miniature, in_process, tmp_path, monkeypatch, printed):
    monkeypatch.setenv("MASKSPEECH_CACHE", str(tmp_path))  # the script sets it, and this puts it back
    sizes = {"train": 200, "devel": 100, "test": 20}
    module = script("corpus_scale", MASC_CHUNKS=sizes, measure=in_process())
    module.main(tmp_path, miniature, "generic")
    assert "second evaluate" in printed()


def test_descriptors(script, data, printed):
    pytest.importorskip("opensmile")
    script("descriptors", data, "--chunks", 2).main()
    assert "plp18" in printed()


def test_detect_speed(script, miniature, tmp_path, printed):
    pytest.importorskip("opensmile")
    module = script("detect_speed", HOUR=2, PEER_CHUNKS=1, COLD_RUNS=1, RELEASE_RUNS=1)
    module.main(miniature, tmp_path, ROOT)
    assert "cold detect, cpu_seconds" in printed()


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_detect_time(script, miniature, tmp_path, monkeypatch, printed):
    monkeypatch.setattr("os.environ", dict(os.environ))  # The script changes it.
    module = script("detect_time", PIECE_SECONDS=1, COMPILES=False)
    module.python_cpu_seconds = cache(module.python_cpu_seconds)  # Two timings stand for all four.
    module.main(Namespace(data=miniature, minutes=1, rounds=1), tmp_path)
    assert "all cores busy" in printed()


def test_encoder_speed(script, tmp_path, printed):
    backbone, recording = tiny_encoder(tmp_path / "tiny", "whisper"), write_wav(tmp_path / "a.wav", voice(1))
    script("encoder_speed", recording, "--backbone", backbone, TURNS=1).main()
    assert "encoder, layer 1" in printed()


def test_frame_experts(script, tmp_path, printed):
    pytest.importorskip("opensmile")
    script("frame_experts", muffled_corpus(tmp_path, 3, 2, seconds=8), CLUSTERS=16, OFFSETS=[0]).main()
    assert "the wheel's 130 values" in printed()


def test_interval_coverage(script, printed):
    script("interval_coverage", "--trials", 1, SPEAKERS=[10]).main()
    assert "one class a speaker" in printed()


def test_link(script, tmp_path, lla, printed):
    for speaker in range(12):
        write_wav(tmp_path / "in" / f"p{speaker // 2}" / f"{speaker}.wav", voice(3, speaker, speaker // 2))
    succeed("simulate", tmp_path / "in", "-o", tmp_path / "c", "--no-channel", "--devel-speakers", "p0,p1")
    script("link").main(tmp_path / "c", lla)
    assert "lla: " in printed()


def test_lla(script, corpus, lla, printed):
    def tiny(name, changes=TINY_LLA):
        return load_recipe(name, changes)

    script("lla", corpus, lla, UPDATES=1, load_recipe=tiny).main()
    assert "and bf16" in printed()


def test_natural(script, data, tmp_path, printed):
    (tmp_path / "recipe.toml").write_text('exclude_speakers = ["PS03"]')
    script("natural", data, RECIPE=tmp_path / "recipe.toml", DRAWS=1, LOOKALIKE_SECONDS=12).main()
    assert "Reliability" in printed()


def test_phone_accuracy(script, miniature, printed):
    script("phone_accuracy", miniature, "--emotions", "happy").main()
    assert "pocketsphinx's defaults" in printed()


def test_planted_effect(script, data, tmp_path, printed):
    module = script("planted_effect", RECORDINGS=1, SECONDS=1)
    module.main(data, tmp_path)
    assert "fricative" in printed()


def test_reading_speed(script, miniature, tmp_path, printed):
    module = script("reading_speed", ROUNDS=1)
    module.KINDS = {name: (*kind[:3], 1) for name, kind in module.KINDS.items()}
    module.main(miniature, ROOT, tmp_path)
    assert "clip-1s.wav" in printed()


def test_restoration(script, miniature, in_process, tmp_path, printed):
    """Without `words`, which downloads a recogniser."""
    module = script("restoration", LONGEST_SECONDS=20, TIMED_MINUTES=[0.25], measure=in_process())
    utterances = module.utterances
    module.utterances = lambda data, folder, group: utterances(data, folder, group)[: folder != "german"]
    module.speed(miniature, False, tmp_path)
    module.distance(miniature, False, tmp_path)
    assert "| Largest |" in printed()


def test_live_restoration(script, miniature, printed):
    """Without `device`, whose path the tests of live restoring take."""
    module = script("live_restoration")
    first = next(module.readers(miniature))
    module.readers = lambda data: [first]
    module.agreement(miniature)
    assert "third octave differs" in printed()
    sound = np.random.default_rng(0).normal(size=80_000)
    assert module.dropouts(sound, np.insert(np.pad(sound, 90), 32_090, [0] * 50), 8000) == [
        pytest.approx(4, abs=0.02)
    ]


def test_random_mask(script, miniature, printed):
    pytest.importorskip("audiomentations")
    script("random_mask", ROUNDS=1).main(miniature)
    assert "times the CPU time" in printed()


def test_review(script, miniature, in_process, printed):
    script("review", "errors", miniature, INTERVIEWS=3, RANDOM_ORDERS=1, measure=in_process()).main()
    assert "Wrong or uncertain" in printed()


@needs_chromium
def test_review_at_scale(script, in_process, printed):
    script("review", "scale", "--count", 30, ROUNDS=1, ANSWERS=1, measure=in_process()).main()
    assert "an answer, the server's CPU" in printed()


def test_same_microphone(script, miniature, printed):
    module = script("same_microphone", miniature, RECORDINGS_PER_CELL=1, SHARES={"half": 0.5})
    settings = module.settings
    module.settings = lambda *call: {"all": list(settings(*call).values())[-1]}
    module.main()
    assert "Everybody masked" in printed()


@needs_chromium
def test_screenshot(script, tmp_path):
    script("screenshot").main(tmp_path, "390", tmp_path / "page.png")
    assert (tmp_path / "page.png").read_bytes().startswith(b"\x89PNG")


def test_streams(script, miniature, printed):
    script("streams").main(Namespace(data=miniature, streams=3, seconds=1, ramp=0.1, compare=False))
    assert "3 finished, 0 dropped" in printed()


def test_systems(script, corpus, lla, printed):
    script("systems", corpus, lla, "bundled", CHUNKS=2, LEAST_SECONDS=0.01).main()
    assert "bundled | " in printed()


@needs_chromium
def test_timeline_speed(script, tmp_path, printed):
    script("timeline_speed", SECONDS=8, JUMPS=1).main(tmp_path)
    assert "first sound" in printed()
