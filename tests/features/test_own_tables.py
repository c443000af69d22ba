import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from commands import run, succeed
from muffled import muffled_corpus
from voices import voice, write_wav

from maskspeech.features.sets import feature_set
from maskspeech.features.supplied import reading
from maskspeech.model.file import load_model
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.items import Item
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.predict import predict
from maskspeech.research.training.recipe import load_recipe
from maskspeech.support.errors import MaskSpeechError

CLEAN = "file,v[2],v[10]\ns1/a.wav,1.5,-2\ns2/a.wav,3,4\n"


@pytest.fixture(scope="module", autouse=True)
def _one_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables") / "corpus"
    for speaker in ("s1", "s2"):
        write_wav(folder / speaker / "a.wav", voice(2.25))
    return folder


@pytest.fixture
def table(folder, request):
    """A name of its own for each test."""
    return folder / f"{abs(hash(request.node.name))}.csv"


def values(table, family="table", **span):
    features = feature_set(f"{family}:{table}")
    item = Item(table.parent / "s1" / "a.wav", "a.wav", **span)
    return chunk_table([item], [features]).features[features.name][:, 0].tolist()


FORMS = {
    "clean": CLEAN,
    "a German Excel's": "Meine Werte\r\n\r\nFile Name;v[2];v[10]\r\nS1\\A.wav;1,5;-2\r\n",
    "another order": "v[10],file,v[2]\n-2,s1/a.wav,1.5\n",
    "pandas's row numbers, and labels": ",file,label,speaker,v[2],v[10]\n0,s1/a.wav,1,7,1.5,-2\n",
    "remarks": "file,Remarks,v[2],v[10]\ns1/a.wav,hoarse,1.5,-2\n",
    "openSMILE's": "name;frameTime;v[2];v[10]\n's1/a.wav';0.0;1.5e+00;-2.0e+00\n",
    "audinterface's": "file,start,end,v[2],v[10]\ns1/a.wav,0 days,NaT,1.5,-2\n",
    "written from the folder above": CLEAN.replace("\ns", "\ncorpus/s"),
    "no suffixes": CLEAN.replace(".wav", ""),
    "joined to itself": CLEAN + CLEAN,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it_gives_the_clean_result(table, form):
    table.write_text(FORMS[form])
    assert values(table) == [[1.5, -2]] * 3
    assert feature_set(f"table:{table}").columns == ("v[2]", "v[10]")


def test_a_table_too_large_for_the_usual_reader_is_read_too(table, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.setattr(reading, "LARGEST_BYTES", 40)
    monkeypatch.setattr(reading, "read_table", None)
    table.write_text(CLEAN.replace(",", ";"))
    assert values(table) == [[1.5, -2]] * 3


@pytest.mark.parametrize(
    ("text", "span", "expected"),
    [
        ("chunk,v\n2,30\n0,10\n1,20", {}, [10, 20, 30]),
        ("chunk,v\n0,10\n1,20", {}, [10, 20, 20]),  # the last quarter of a second has no row
        ("chunk,v\n0,10\n1,20", {"start": 0.25, "end": 1.25}, [12.5]),
        ("time,v\n0,1\n0.5,3\n1,7", {}, [2, 7, 7]),
        ("start,end,v\n0,1.0001,10\n0:01,,20", {"start": 1}, [20, 20]),
    ],
)
def test_a_second_gets_the_mean_of_the_rows_that_overlap_it(table, text, span, expected):
    table.write_text("file," + text.replace("\n", "\ns1/a.wav,"))
    assert np.ravel(values(table, **span)).tolist() == expected


@pytest.mark.parametrize("suffix", [".csv", ".npz", ".parquet"])
def test_what_features_writes_can_be_read_back(folder, table, suffix):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    path, recording = table.with_suffix(suffix), folder / "s1" / "a.wav"
    succeed("features", recording, "--features", "bands", "-o", path)
    means = chunk_table([Item(recording, "a.wav")], ["bands"]).features["bands"].mean(axis=1)
    order = list(map(feature_set("bands").columns.index, feature_set(f"table:{path}").columns))
    assert values(path)[:2] == pytest.approx(means[:2, order], abs=1e-4)


@pytest.mark.parametrize(
    ("family", "text", "message"),
    [
        ("table", "file,v\ns1/a.wav,\n", "row 2: the column 'v' is empty"),
        ("table", "file,v\ns1/a.wav,nan\n", "row 2: the column 'v' is 'nan', which is not a finite number"),
        ("table", "file,v\ns2/a.wav,1\ns1/a.wav,--undefined--\n", "row 3: .* which is not a plain number"),
        ("table", "file,v\ns1/a.wav,1,5\n", "row 2: there are more values than the header has names"),
        ("table", "file,v\ns1/a.wav,1\ns1/a.wav,2\n", "rows 2 and 3 give different values"),
        ("table", "file,label\ns1/a.wav,1\n", "has no columns of values"),
        ("table", "file,v\n", "has no rows"),
        ("table", "file,start,v\ns1/a.wav,0,1\n", "needs both start and end"),
        ("table", "file,chunk,v\ns1/a.wav,1,1\n", "has no row for the second from 0 s"),
        ("table", "file,v\ns2/a.wav,1\n", "s1.a.wav has no row in"),
        ("table", "file,v\na.wav,1\n", "names files such as a.wav, which are not in its folder"),
        ("scores", "file,score\ns1/a.wav,-1.2\n", "row 2: .* not a probability from 0 to 1"),
        ("scores", "file_name,prediction\ns1/a.wav,mask\n", "needs a column named score"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(table, family, text, message):
    table.write_text(text)
    with pytest.raises(MaskSpeechError, match=message):
        values(table, family)


def test_a_damaged_file_is_named(table):
    table.with_suffix(".npz").write_text("not a zip")
    with pytest.raises(MaskSpeechError, match=r"npz cannot be read as a \.npz table"):
        values(table.with_suffix(".npz"))


def test_no_speech_is_a_score_of_one_half(table):
    table.write_text("file,chunk,prediction,p_mask\ns1/a.wav,0,no-speech,\ns1/a.wav,1,mask,0.75\n")
    assert values(table, "scores") == [[0.5], [0.75], [0.75]]


@pytest.fixture
def corpus(tmp_path):
    return muffled_corpus(tmp_path / "corpus", devel=2, seconds=1)


def write_rows(path, header, items, cells):
    path.write_text("\n".join([header, *(f"{item.name},{cells(item)}" for item in items)]))
    return path


def test_a_model_of_vectors_reads_each_corpuss_own_table(corpus, tmp_path):
    items, model = load_corpus(corpus).items, tmp_path / "a.model"
    write_rows(corpus / "mine.csv", "file,a,b", items, lambda item: f"{item.label == 'mask':d},5")
    succeed("train", corpus, "--system", "table", "--set", f"table={corpus / 'mine.csv'}", "-o", model)

    def evaluated(folder):
        return run("evaluate", folder, "--model", model, "--format", "json")

    assert evaluated(corpus).lines[0]["uar"] == 1
    other = shutil.copytree(corpus, tmp_path / "other")  # the same names, which must not get the first's rows
    write_rows(other / "mine.csv", "file,b,a", items, lambda item: f"5,{item.label == 'clear':d}")
    assert evaluated(other).lines[0]["uar"] == 0
    shutil.rmtree(corpus)
    assert evaluated(other).lines[0]["uar"] == 0
    write_rows(other / "mine.csv", "file,a,other", items, lambda item: "1,1")
    assert "the names of the 2" in evaluated(other).err
    (other / "mine.csv").unlink()
    assert "there is no mine.csv in the folder of" in evaluated(other).err


def test_another_programs_scores_join_a_fusion_unchanged(corpus, tmp_path):
    items = load_corpus(corpus).items
    devel = [item for item in items if item.partition == "devel"]
    write_rows(corpus / "mine.csv", "file,a", items, lambda item: f"{item.label == 'mask':d}")
    recipe = tmp_path / "fused.toml"
    recipe.write_text(
        'scorer = "fusion"\nweights = [1, 3]\n'
        'members = [{ base = "table", table = "corpus/mine.csv" }, "corpus/theirs.csv"]'
    )
    call = ("train", corpus, "--system", recipe, "-o", tmp_path / "a.model")
    write_rows(corpus / "theirs.csv", "file,svm", devel[1:], lambda item: 0.2)
    refused = run(*call).err
    assert f"{Path(devel[0].name)} has no row in" in refused
    assert "Member 1" not in refused
    write_rows(corpus / "theirs.csv", "file,svm", devel, lambda item: 0.2)
    succeed(*call)
    expected = [((item.label == "mask") + 3 * 0.2) / 4 for item in devel]
    assert predict(load_model(tmp_path / "a.model"), devel).p_mask == pytest.approx(expected, abs=1e-3)


def test_a_table_reaches_only_the_members_that_read_one(tmp_path):
    (tmp_path / "fused.toml").write_text('scorer = "fusion"\nmembers = ["boaw", "table"]')
    members = load_recipe(str(tmp_path / "fused.toml"), {"table": "a.csv"}).settings.loaded
    assert [each.settings.representations for each in members] == [["boaw"], ["table:a.csv"]]
    with pytest.raises(MaskSpeechError, match='add "table" to the list'):
        load_recipe("boaw", {"table": "a.csv"})


def test_reading_the_vectors_takes_one_copy_of_them(tmp_path):
    vectors = np.ones((2000, 200), np.float32)
    np.savez(tmp_path / "a.npz", values=vectors)
    cells = reading.Cells(tmp_path / "a.npz")
    tracemalloc.start()
    try:
        reading.vectors_in(cells)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * vectors.nbytes
    finally:
        tracemalloc.stop()
