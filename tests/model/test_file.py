import io
import json
import zipfile

import numpy as np
import pytest
from stored_files import COMPACT
from voices import RATE, voice

import maskspeech
from maskspeech.model.file import BUNDLED, load_model, save_model


def rewritten(path, entry, change):
    with zipfile.ZipFile(COMPACT) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)) if name == entry else source.read(name))
    return path


def with_manifest(path, **changes):
    return rewritten(path, "manifest.json", lambda content: json.dumps(json.loads(content) | changes))


def test_saving_changes_neither_scores_nor_manifest(tmp_path):
    save_model(load_model(), tmp_path / "copy.model")
    audio, reference = (voice(4), RATE), (voice(4, 1), RATE)
    copy = maskspeech.load(tmp_path / "copy.model")
    assert copy.detect(audio, reference=reference) == maskspeech.load().detect(audio, reference=reference)
    assert load_model(tmp_path / "copy.model").manifest == load_model().manifest


def test_the_bundled_model_is_small_and_credits_its_data():
    manifest = load_model().manifest
    assert BUNDLED.stat().st_size < 2_000_000
    assert manifest["simulated"]
    assert [bool(source["licence"]) for source in manifest["data"]] == [True] * 5


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 99}, "newer model format 99"),
        ({"features": {"bands": 99}}, "version 99 of the features 'bands'"),
        ({"scorer": {"kind": "future"}}, "newer kind of model"),
        ({"scorer": None}, "damaged"),
    ],
)
def test_a_model_that_does_not_fit_is_explained(tmp_path, changes, cause):
    with pytest.raises(maskspeech.ModelError, match=rf"odd\.model.*{cause}"):
        maskspeech.load(with_manifest(tmp_path / "odd.model", **changes))


def test_a_head_without_its_calibrator_is_damage(tmp_path):
    def without_blind(content):
        manifest = json.loads(content)
        del manifest["scorer"]["settings"]["calibrators"]["blind"]
        return json.dumps(manifest)

    with pytest.raises(maskspeech.ModelError, match=r"damaged.*calibrators"):
        maskspeech.load(rewritten(tmp_path / "odd.model", "manifest.json", without_blind))


def test_damage_is_named(tmp_path):
    content = COMPACT.read_bytes()
    (tmp_path / "cut").write_bytes(content[:5000])
    (tmp_path / "flipped").write_bytes(content[:50_000] + b"oops" + content[50_004:])
    rewritten(tmp_path / "graph", "scorer/encoder.onnx", lambda graph: graph[:999])
    for name in ("cut", "flipped", "graph"):
        with pytest.raises(maskspeech.ModelError, match=f"{name} is damaged"):
            maskspeech.load(tmp_path / name)


def test_pickled_arrays_are_refused(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object))
    with pytest.raises(maskspeech.ModelError, match="pickle"):
        maskspeech.load(rewritten(tmp_path / "a.model", "heard.npy", lambda _: pickled.getvalue()))
