from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from voices import write_wav

from maskspeech.audio import Recording, read, to_chunks
from maskspeech.audio.writer import encode
from maskspeech.features.sets import FeatureSet
from maskspeech.research.corpus import extraction
from maskspeech.research.corpus.cache import SILENCE, cache_folder, chunk_table, fingerprints
from maskspeech.research.corpus.items import Item
from maskspeech.support.errors import CorpusError, MaskSpeechError

ENDS = FeatureSet("ends", 1, ("first", "last"), 4, 0.25, lambda x: x.reshape(-1, 4, 4000)[..., [0, -1]])
MEAN = FeatureSet("mean", 1, ("mean",), 1, 1.0, lambda x: x.mean(axis=1).reshape(-1, 1, 1))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MASKSPEECH_CACHE", str(tmp_path / "cache"))
    return cache_folder()


@pytest.fixture
def decoded(monkeypatch):
    """The names of the recordings that get decoded."""
    names, blocks = [], Recording.blocks
    monkeypatch.setattr(
        Recording, "blocks", lambda self, *rate: names.append(self.name) or blocks(self, *rate)
    )
    return names


def noise(folder, name, seconds, seed=0, rate=16_000):
    samples = np.random.default_rng(seed).uniform(-0.5, 0.5, round(seconds * rate))
    return Item(write_wav(folder / name, samples, rate), name)


def files(cache):
    return sorted(path for path in cache.rglob("*") if path.is_file())


def test_table_holds_the_features_of_each_span(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "_MOST_BYTES_IN_MEMORY", 1000)
    short, long = noise(tmp_path, "a.wav", 2.25), noise(tmp_path, "b.wav", 70, seed=1)
    table = chunk_table([short, replace(long, start=1.5, end=2), replace(long, start=3)], [ENDS])
    pieces = [read(short.path), read(long.path)[24_000:32_000], read(long.path)[48_000:]]
    for index, samples in enumerate(pieces):
        rows, chunks = table.rows(index), to_chunks(samples)
        np.testing.assert_array_equal(table.features["ends"][rows], ENDS.compute(chunks.samples))
        np.testing.assert_array_equal(table.seconds[rows], chunks.seconds)
    assert table.item.tolist() == [0] * 3 + [1] + [2] * 67
    assert isinstance(table.features["ends"], np.memmap)
    assert not table.features["ends"].flags.writeable


def test_what_an_earlier_way_of_reading_gave_is_not_served(tmp_path, decoded, monkeypatch):
    item = noise(tmp_path, "a.wav", 1)
    chunk_table([item], [MEAN])
    monkeypatch.setattr(extraction, "READING_VERSION", extraction.READING_VERSION + 1)
    chunk_table([item], [MEAN])
    assert len(decoded) == 2


def test_audio_is_decoded_once_and_a_second_run_decodes_nothing(tmp_path, cache, decoded):
    long = noise(tmp_path, "a.wav", 5)
    spans = [replace(long, start=start, end=start + 2) for start in range(4)]
    for _ in range(2):
        chunk_table(spans, [ENDS, MEAN])
        assert (len(files(cache)), len(decoded)) == (12, 1)  # Each span has a summary too.


def test_key_is_the_content_and_the_version_not_the_name(tmp_path, decoded):
    chunk_table([noise(tmp_path, "a.wav", 1)], [MEAN])
    chunk_table([noise(tmp_path, "copy.wav", 1)], [MEAN])
    assert len(decoded) == 1
    chunk_table([noise(tmp_path, "a.wav", 1)], [replace(MEAN, version=2)])
    assert len(decoded) == 2
    chunk_table([noise(tmp_path, "a.wav", 1, seed=1)], [MEAN])
    assert len(decoded) == 3


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_fingerprint_follows_the_audio_not_the_format(tmp_path, rate):
    wav, other = noise(tmp_path, "a.wav", 3, rate=rate), noise(tmp_path, "b.wav", 3, seed=1, rate=rate)
    with (tmp_path / "a.flac").open("wb") as file:
        encode(file, read(wav.path, rate), rate, "flac", "flac")
    silence = Item(write_wav(tmp_path / "c.wav", np.zeros(100)), "c.wav")
    prints = fingerprints([wav, Item(tmp_path / "a.flac", "a.flac"), other, replace(wav, start=1), silence])
    assert prints[0] == prints[1]
    assert len(set(prints)) == 4
    assert prints[4] == SILENCE


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-5], lambda old: bytes(len(old)), lambda old: b"x" + old[1:]]
)
def test_damaged_entries_are_computed_again(tmp_path, cache, decoded, damage):
    items = [noise(tmp_path, "a.wav", 2)]
    first = chunk_table(items, [ENDS])
    for path in files(cache):
        path.write_bytes(damage(path.read_bytes()))
    again = chunk_table(items, [ENDS])
    assert (len(decoded), again.fingerprints) == (2, first.fingerprints)
    np.testing.assert_array_equal(again.features["ends"], first.features["ends"])


def test_interrupted_run_leaves_no_entry(tmp_path, cache):
    def interrupted(chunks):
        if len(chunks) < 64:  # after one batch has been written
            raise KeyboardInterrupt
        return MEAN.compute(chunks)

    with pytest.raises(KeyboardInterrupt):
        chunk_table([noise(tmp_path, "a.wav", 65)], [replace(MEAN, compute=interrupted)])
    assert files(cache) == []


def test_concurrent_runs_and_worker_processes_agree(tmp_path, monkeypatch):
    monkeypatch.setattr("maskspeech.support.parallel.calls._LEAST_BYTES_FOR_WORKERS", 0)
    monkeypatch.setattr("maskspeech.research.corpus.cache._MOST_CALLS", 2)
    items = [noise(tmp_path, f"{seed}.wav", 1.5, seed) for seed in range(12)]
    with ThreadPoolExecutor() as threads:
        tables = list(threads.map(lambda jobs: chunk_table(items, ["bands"], jobs), [1, 1, 1]))
    monkeypatch.setenv("MASKSPEECH_CACHE", str(tmp_path / "other"))
    tables.append(chunk_table(items, ["bands"], 2))
    assert len(files(tmp_path / "other")) == 2 * 12
    for table in tables[1:]:
        np.testing.assert_array_equal(table.features["bands"], tables[0].features["bands"])


def test_all_unusable_audio_is_reported_at_once(tmp_path):
    good = noise(tmp_path, "a.wav", 2)
    (tmp_path / "text.wav").write_text("not audio")
    items = [replace(good, end=2.01), replace(good, end=3), replace(good, start=2)]
    with pytest.raises(CorpusError) as caught:
        chunk_table(
            [*items, Item(tmp_path / "text.wav", "text.wav"), Item(tmp_path / "gone.wav", "gone.wav")], [MEAN]
        )
    header, *lines = str(caught.value).splitlines()
    assert "4 problems" in header
    causes = [
        "(0 to 3 s) lies beyond the end",
        "(from 2 s) lies beyond",
        "text.wav is not audio",
        "does not exist",
    ]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


def test_truncated_audio_is_pointed_out_on_every_run(tmp_path, caplog):
    item = noise(tmp_path, "a.wav", 2)
    item.path.write_bytes(item.path.read_bytes()[:30_000])
    fingerprints([item])
    fingerprints([item])
    assert caplog.text.count("a.wav: the file is truncated") == 2


def test_cache_that_cannot_be_written_names_the_setting(tmp_path, monkeypatch):
    item = noise(tmp_path, "a.wav", 1)
    monkeypatch.setenv("MASKSPEECH_CACHE", str(item.path / "cache"))
    with pytest.raises(MaskSpeechError, match="MASKSPEECH_CACHE"):
        chunk_table([item], [MEAN])


def test_no_items_give_an_empty_table():
    assert chunk_table([], [ENDS]).features["ends"].shape == (0, 4, 2)
