import csv
import os
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner
from voices import RATE, voice, write_wav

from maskspeech.archive.extraction import export_features
from maskspeech.audio import read, to_chunks
from maskspeech.cli.verbs.features import features
from maskspeech.features import mfcc39, tables
from maskspeech.features.sets import FeatureSet, feature_set
from maskspeech.support.errors import AudioError, MaskSpeechError, UsageError

PEAKS = FeatureSet("peaks", 1, ("peak",), 1, 1.0, lambda chunks: chunks.max(axis=1)[:, None, None])


def _read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return header, rows


def _read_arff(path):
    head, body = path.read_text(encoding="utf-8").split("@data\n")
    header = [line.split("'")[1] for line in head.splitlines() if line.startswith("@attribute")]
    return header, list(csv.reader(body.splitlines(), quotechar="'", escapechar="\\"))


def _read_parquet(path):
    table = pytest.importorskip("pyarrow.parquet").read_table(path)
    return table.column_names, [list(row.values()) for row in table.to_pylist()]


def _read_npz(path):
    with np.load(path) as arrays:
        rows = zip(arrays["file"], arrays["chunk"], arrays["time"], arrays["values"], strict=True)
        return ["file", "chunk", "time", *arrays["columns"]], [[*keys, *values] for *keys, values in rows]


READERS = {"csv": _read_csv, "arff": _read_arff, "parquet": _read_parquet, "npz": _read_npz}


@pytest.fixture(params=READERS)
def output(request):
    if request.param == "parquet":
        pytest.importorskip("pyarrow")
    return Path(f"out.{request.param}")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _wav(name, seconds=1.0):
    return str(write_wav(Path(name), voice(seconds)))


def _run(*arguments):
    app = typer.Typer()
    app.command()(features)
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_every_format_gives_back_names_times_and_exact_values(output):
    names = [_wav('it\'s "Ünï", 100%.wav', 1.255), _wav("more/b.wav")]
    assert export_features([names[0], "more"], feature_set("mfcc39"), output) == []
    header, rows = READERS[output.suffix[1:]](output)

    assert header == ["file", "chunk", "time", *feature_set("mfcc39").columns]
    keys = [(names[0], 0, frame / 100) for frame in range(98)]
    keys += [(names[0], 1, (100 + frame) / 100) for frame in range(26)]  # the rest start in the fill
    keys += [(names[1], 0, frame / 100) for frame in range(98)]
    assert [(row[0], int(row[1]), float(row[2])) for row in rows] == keys
    first, second = (mfcc39(to_chunks(read(name)).samples).reshape(-1, 39) for name in names)
    np.testing.assert_array_equal(np.float32([row[3:] for row in rows]), np.vstack([first[:124], second]))


def test_a_set_with_one_frame_a_chunk_counts_on_across_batches(output, monkeypatch):
    monkeypatch.setattr(tables, "_ROW_GROUP_VALUES", 10)
    export_features([str(write_wav(Path("a.wav"), np.zeros(40 * RATE + 1)))], PEAKS, output)
    _, rows = READERS[output.suffix[1:]](output)
    assert [(int(row[1]), float(row[2])) for row in rows] == [(second, second) for second in range(41)]


def test_a_name_that_is_not_unicode_is_escaped(output):
    export_features([_wav(os.fsdecode(b"caf\xe9.wav"))], PEAKS, output)
    assert READERS[output.suffix[1:]](output)[1][0][0] == r"caf\udce9.wav"


def test_a_name_stays_text_in_a_spreadsheet():
    export_features([_wav("=1+1\n.wav")], PEAKS, Path("out.CSV"))
    assert _read_csv(Path("out.CSV"))[1][0][0] == "'=1+1\n.wav"


def test_bad_inputs_get_a_line_each_and_the_others_are_written(caplog):
    Path("notes.wav").write_text("not sound")
    Path("empty").mkdir()
    result = _run("notes.wav", _wav("a.wav"), "gone.wav", "empty", "--features", "plp18", "-o", "out.csv")
    assert result.exit_code == 1
    assert sorted(message.split()[0] for message in caplog.messages) == ["empty", "gone.wav", "notes.wav"]
    assert [row[0] for row in _read_csv(Path("out.csv"))[1]] == ["a.wav"] * 98


def test_a_file_given_twice_is_written_once():
    spellings = (_wav("in/a.wav"), "in", "./in/a.wav")
    assert _run(*spellings, "--features", "compare130", "-o", "new/out.npz").exit_code == 0
    assert np.load("new/out.npz")["values"].shape == (96, 130)


def test_a_truncated_file_is_written_with_a_warning(caplog):
    path = Path(_wav("a.wav", 3))
    path.write_bytes(path.read_bytes()[:40_000])
    assert export_features(["a.wav"], PEAKS, Path("out.csv")) == []
    assert "a.wav: the file is truncated" in caplog.text
    assert len(_read_csv(Path("out.csv"))[1]) == 2


def test_a_failure_part_way_says_how_much_was_written(caplog):
    def compute(chunks):
        if len(chunks) < 32:
            raise AudioError("too loud")
        return PEAKS.compute(chunks)

    name = str(write_wav(Path("a.wav"), np.zeros(33 * RATE)))
    assert export_features([name], FeatureSet("some", 1, ("peak",), 1, 1.0, compute), Path("o.csv")) == [name]
    assert caplog.messages == ["a.wav, counting from 32 s: too loud; only its first 32 s were written"]


def test_an_old_table_survives_a_run_that_reads_nothing(output):
    output.write_text("old")
    with pytest.raises(MaskSpeechError, match="no recording could be read"):
        export_features(["gone.wav"], PEAKS, output)
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_wrong_calls_name_the_choices():
    with pytest.raises(UsageError, match=r"\.csv, \.parquet, \.npz, \.arff"):
        _run("a.wav", "--features", "plp18", "-o", "out.xlsx")
    with pytest.raises(UsageError, match="compare130"):
        _run("a.wav", "--features", "compare", "-o", "out.csv")


@pytest.mark.parametrize("suffix", [".csv", ".arff", ".parquet"])
def test_streamed_formats_do_not_hold_the_table(suffix, monkeypatch):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr(tables, "_ROW_GROUP_VALUES", 1)
    path, sizes = Path(f"out{suffix}"), []

    def table():
        for _ in range(4):
            values = np.random.default_rng(0).random((5000, 1), np.float32)
            yield tables.FeatureRows("a.wav", np.arange(5000), np.arange(5000.0), values)
            sizes.append(path.stat().st_size)

    tables.table_writer(PEAKS, path)(path, PEAKS, table())
    assert (np.diff([0, *sizes]) > 10_000).all()
