import pytest

from maskspeech.research.corpus.load import load_corpus
from maskspeech.support.errors import CorpusError


def tree(folder, *names, **texts):
    """Empty files, which is enough, since loading a corpus decodes nothing."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    for name, text in texts.items():
        (folder / name.replace("_", ".")).write_text(text)
    return folder


def facts(corpus):
    assert all(item.path.is_file() for item in corpus.items)
    return [(item.name, item.label, item.speaker, item.partition) for item in corpus.items]


@pytest.mark.parametrize("path", ["", "lab/labels.csv"])
def test_compare(tmp_path, path):
    masc = tree(
        tmp_path / "masc", "lab/x", "wav/train_00001.wav", "wav/devel_00001.wav", "wav/test_00001.wav"
    )
    tree(
        masc / "lab",
        labels_csv="file_name,label\ntrain_00001.wav,mask\ndevel_00001.wav,clear\ntest_00001.wav,?",
    )
    corpus = load_corpus(masc / path)
    assert (corpus.name, corpus.layout) == ("masc", "compare")
    assert facts(corpus) == [
        ("train_00001.wav", "mask", None, "train"),
        ("devel_00001.wav", "clear", None, "devel"),
        ("test_00001.wav", None, None, "test"),
    ]


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("top", ["", "name,label\n", "Exported in May\n\n", "sep=,\n"])
def test_kaggle(tmp_path, depth, top):
    names = ["train/" * depth + "1.wav", "validation/" * depth + "2.wav", "test/" * depth + "3.wav"]
    tree(tmp_path, *names, train_txt=top + "1.wav,1\n", validation_txt="2.wav;0\r\n", test_txt="3.wav\n")
    corpus = load_corpus(tmp_path)
    assert corpus.layout == "kaggle"
    assert facts(corpus) == [
        ("1.wav", "mask", None, "train"),
        ("2.wav", "clear", None, "devel"),
        ("3.wav", None, None, "test"),
    ]


def masc(folder, speakers):
    tree(folder, "lab/x", "wav/train_1.wav", "wav/devel_1.wav", "wav/test_1.wav", speakers_csv=speakers)
    tree(folder / "lab", labels_csv="train_1.wav,mask\ndevel_1.wav,clear\ntest_1.wav,?")
    return folder


@pytest.mark.parametrize(
    "text",
    [
        "file,speaker\ntrain_1.wav,007\ndevel_1.wav,NA\n",
        "train_1.wav,007\ndevel_1.wav,NA\ntest_1.wav,\nother.wav,9",
        "Who speaks\n\nSubject;Age;File name\nNA;30;'wav\\DEVEL_1.wav'\n007;40;train_1\n",
    ],
)
def test_a_challenge_takes_speaker_ids_from_a_list_beside_it(tmp_path, text):
    assert [item.speaker for item in load_corpus(masc(tmp_path, text)).items] == ["007", "NA", None]


def test_so_does_kaggles(tmp_path):
    tree(tmp_path, "train/1.wav", train_txt="1.wav,1\n", speakers_csv="name,speaker\n1.wav,a\n")
    assert facts(load_corpus(tmp_path)) == [("1.wav", "mask", "a", "train")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train_1.wav,a\n", "no speaker is given for devel_1.wav"),
        ("train_1.wav,a\ndevel_1.wav,b\ntrain_1.wav,c", "row 3: the speaker of train_1.wav is 'c', but 'a'"),
        ("file,who\ntrain_1.wav,a\n", "no column named 'speaker'"),
    ],
)
def test_a_faulty_list_of_speakers_is_refused(tmp_path, text, message):
    with pytest.raises(CorpusError, match=f"speakers.csv.*{message}"):
        load_corpus(masc(tmp_path, text))


def test_kaggle_problems_of_all_lists_come_together(tmp_path):
    tree(tmp_path, "train/1.wav", "validation/2.wav", train_txt="1.wav,2\n", validation_txt="9.wav,0\n")
    with pytest.raises(
        CorpusError, match=r"train.txt row 1: unknown label '2'.*\n.*validation.txt row 1: the file"
    ):
        load_corpus(tmp_path)


@pytest.mark.parametrize(
    ("name", "speaker", "partition"),
    [
        ("{}/a.wav", None, None),
        ("{}/anna/a.flac", "anna", None),
        ("train/{}/a.wav", None, "train"),
        ("Validation/{}/anna/day1/a.WAV", "anna", "devel"),
        ("unpacked/{}/a.wav", None, None),
    ],
)
def test_folders(tmp_path, name, speaker, partition):
    clear, mask = name.format("clear"), name.format("mask")
    corpus = load_corpus(tree(tmp_path, clear, mask, "mask/._a.wav", "notes.txt"))
    assert corpus.layout == "folders"
    assert facts(corpus) == [(clear, "clear", speaker, partition), (mask, "mask", speaker, partition)]


def test_folders_with_speakers_outside_and_an_unlabelled_test(tmp_path, caplog):
    corpus = load_corpus(tree(tmp_path, "train/anna/Mask/a.wav", "test/b.wav", "spare.wav"))
    assert facts(corpus) == [
        ("test/b.wav", None, None, "test"),
        ("train/anna/Mask/a.wav", "mask", "anna", "train"),
    ]
    assert "left out: spare.wav" in caplog.text


def test_folders_that_name_only_some_speakers_are_refused(tmp_path):
    with pytest.raises(CorpusError, match=r"mask/b.wav: not in a speaker's folder"):
        load_corpus(tree(tmp_path, "clear/anna/a.wav", "mask/b.wav"))


@pytest.mark.parametrize(
    ("manifest", "speakers"),
    [
        (None, ["anna", "ben"]),
        ("file,text\nwav/anna/1/a.wav,hello\nwav/ben/b.wav,there\n", ["anna", "ben"]),
        ("file,speaker\nwav/anna/1/a.wav,7\nwav/ben/b.wav,8\n", ["7", "8"]),
    ],
)
def test_speech(tmp_path, manifest, speakers):
    tree(tmp_path, "wav/anna/1/a.wav", "wav/ben/b.wav", **({"manifest_csv": manifest} if manifest else {}))
    corpus = load_corpus(tmp_path)
    assert corpus.layout == "speech"
    assert [(item.label, item.speaker) for item in corpus.items] == [(None, speaker) for speaker in speakers]


def test_one_recording(tmp_path):
    corpus = load_corpus(tree(tmp_path, "talk.m4a") / "talk.m4a")
    assert (corpus.name, corpus.layout, facts(corpus)) == ("talk", "speech", [("talk.m4a", None, None, None)])


def test_merging_keeps_sources_and_joins_speakers_but_not_pairs(tmp_path):
    one = tree(tmp_path / "one", "a.wav", manifest_csv="file,label,speaker,pair\na.wav,mask,Anna,p\n")
    rows = "file,label,speaker,pair,mask_source\na.wav,clear,anna,p,simulated\n"
    two = tree(tmp_path / "two", "a.wav", manifest_csv=rows, corpus_json='{"licence": "CC0"}')
    corpus = load_corpus([one, two / "manifest.csv", one])
    assert (corpus.name, corpus.sources) == ("one + two", (("one", None), ("two", "CC0")))
    assert [item.speaker for item in corpus.items] == ["Anna", "Anna"]
    assert corpus.items[0].pair != corpus.items[1].pair
    assert (corpus.simulated, load_corpus(one).simulated) == (True, False)


@pytest.mark.parametrize(
    ("names", "texts", "cause"),
    [
        ([], {}, "does not exist"),
        (["notes.txt"], {}, "holds no recordings"),
        (["manifest.csv", "manifest.xlsx"], {}, "holds both"),
        (["a.wav"], {"corpus_json": "{"}, "corpus.json cannot be read as JSON"),
        (["a.wav"], {"corpus_json": "[]"}, "corpus.json must look like"),
    ],
)
def test_unusable_path(tmp_path, names, texts, cause):
    with pytest.raises(CorpusError, match=cause):
        load_corpus(tree(tmp_path / "corpus", *names, **texts))
