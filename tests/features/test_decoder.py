import runpy
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from voices import voice

from maskspeech.audio import read, to_chunks
from maskspeech.features.phones import decoder
from maskspeech.features.phones.acoustic import digest, model_phones
from maskspeech.features.phones.decoder import decode_chunks, decode_frames
from maskspeech.features.phones.inventory import PHONES, SILENCE
from maskspeech.features.phones.segments import to_segments
from maskspeech.support.errors import AudioError, ModelError

pocketsphinx = pytest.importorskip("pocketsphinx")
ENGLISH = Path(pocketsphinx.get_model_path("en-us/en-us"))
CHUNKS = to_chunks(voice(4)).samples


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(ENGLISH, tmp_path / "other"))


def test_a_result_does_not_depend_on_what_came_before(capfd):
    labels = decode_chunks(CHUNKS)
    assert labels.shape == (4, 100)
    assert len(np.unique(labels)) > 3
    decode_frames(np.random.default_rng(0).normal(size=8000).astype(np.float32))
    np.testing.assert_array_equal(decode_chunks(CHUNKS[::-1])[::-1], labels)
    decoder._loop.cache_clear()
    np.testing.assert_array_equal(decode_frames(CHUNKS[2]), labels[2])
    assert capfd.readouterr() == ("", "")


def test_threads_and_processes_agree():
    labels = decode_chunks(CHUNKS)
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(list(pool.map(decode_frames, CHUNKS)), labels)
    np.testing.assert_array_equal(joblib.Parallel(2)(map(joblib.delayed(decode_frames), CHUNKS)), labels)


@pytest.mark.parametrize("gain", [1e-4, 0.3, 50])
def test_gain_changes_nothing(gain):
    np.testing.assert_array_equal(decode_chunks(CHUNKS[:2] * np.float32(gain)), decode_chunks(CHUNKS[:2]))


@pytest.mark.parametrize("samples", [np.zeros(0), np.ones(1), voice(0.02), np.zeros(16000), np.ones(16000)])
def test_nothing_to_hear_is_silence(samples):
    assert decode_frames(samples).tolist() == [SILENCE] * -(-len(samples) // 160)


def test_segments_cover_a_signal_that_is_decoded_in_pieces(monkeypatch):
    monkeypatch.setattr(decoder, "_LONGEST_PIECE_FRAMES", 100)
    segments = to_segments(decode_frames(voice(2.345)))
    assert [each.start for each in segments] == [0, *(each.end for each in segments[:-1])]
    assert segments[-1].end == 2.35


def test_joins_add_no_boundaries_whatever_the_blocks(monkeypatch):
    monkeypatch.setattr(decoder, "_LONGEST_PIECE_FRAMES", 200)
    speech = voice(6)
    pieces = list(decoder.decode_stream(np.array_split(speech, 7)))
    np.testing.assert_array_equal(np.concatenate(pieces), decode_frames(speech))
    assert len(pieces) > 3
    assert len({len(piece) for piece in pieces}) > 2  # Each ends with a phone, and not at a fixed length.


def test_broken_samples_are_refused():
    with pytest.raises(AudioError, match="NaN"):
        decode_frames(np.full(1600, np.nan))


def test_broad_classes_of_real_speech(data):
    """A floor under the benchmark's figure, on a tenth of its files."""
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "phone_accuracy.py"))
    right = []
    for path in sorted((data / "german").glob("?????N?.flac"))[::10]:
        phones = decode_frames(read(path))
        truth = benchmark["reference"](path.parent / "phones" / f"{path.stem}.lablaut", len(phones))
        right += list((truth >= 0) & (benchmark["BROAD"][phones] == benchmark["BROAD"][truth]))
    assert np.mean(right) > 0.68


def test_another_model_names_its_phones_in_a_table(copy):
    symbols = [symbol for symbol, phone in model_phones(ENGLISH).items() if phone != SILENCE]
    assert len(symbols) == 39
    (copy / "ipa.txt").write_text("".join(f"{symbol} ç\n" for symbol in symbols[1:]), "utf-8")
    with pytest.raises(ModelError, match="does not give the IPA of AA"):
        decode_frames(CHUNKS[0], copy)
    (copy / "ipa.txt").write_text("".join(f"{symbol}\tç\r\n" for symbol in symbols), "utf-8-sig")
    expected = np.where(decode_frames(CHUNKS[0]) == SILENCE, SILENCE, PHONES.index("ç"))
    np.testing.assert_array_equal(decode_frames(CHUNKS[0], copy), expected)
    assert digest(copy) != digest(ENGLISH)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("mdef", "0.3\nSIL - - - filler\nAA - - - n/a\nOEH - - - n/a\n", "'OEH'.*ipa.txt"),
        ("mdef", "", "damaged"),
        ("means", "", "cannot load"),
        ("feat.params", (ENGLISH / "feat.params").read_text() + "-frate 50\n", "10-ms frames"),
    ],
)
def test_an_unfit_model_says_why(copy, name, content, message):
    (copy / name).write_text(content)
    with pytest.raises(ModelError, match=message):
        decode_frames(CHUNKS[0], copy)


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(ModelError, match="not a pocketsphinx acoustic model"):
        decode_frames(CHUNKS[0], tmp_path)
