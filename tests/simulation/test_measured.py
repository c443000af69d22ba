import json

import pytest

from maskspeech.simulation.masks import mask_curve, mask_family
from maskspeech.support.errors import MaskSpeechError

SEVERAL = "mask,250,1000,4000\nthin,0,0,-1\nThick,0,-0.5,-6.5\n"


def curve_of(tmp_path, name, text):
    (tmp_path / name.partition(":")[0]).write_text(text, encoding="utf-8")
    return mask_curve(str(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.csv", "frequency,dB\n250,0\n1000,-0.5\n4000,-6.5\n"),
        ("bare.txt", "4000\t-6.5\n250\t0\n1000\t-0.5\n"),
        ("german.csv", "Frequenz;Dämpfung\n250;0\n1.000;−0,5\n4.000;−6,5\n"),
        ("units.csv", "Our mask\n\nFrequency (kHz),Gain\n0.25,0 dB\n1,-0.5 dB\n2,\n4,-6.5 dB\n"),
        ("row.csv", "mask,250,1000,4000\ncloth,0.0,-0.5,-6.5\n"),
        ("exponent.csv", "mask,2.5E+02,1.000E+03,4e3\ncloth,0.0,-0.5,-6.5\n"),
        ("across.csv", "250 Hz,1 kHz,4k\n0,-0.5,-6.5\n"),
        ("several.csv:thick", SEVERAL),
        ("ours.json", '{\n"attenuation_db": {"250": 0, "1000": -0.5, "4000": -6.5, "8000": null}}'),
    ],
)
def test_a_curve_is_read_as_people_write_it(tmp_path, name, text):
    curve = curve_of(tmp_path, name, text)
    assert (list(curve.hz), list(curve.db)) == ([250, 1000, 4000], [0, -0.5, -6.5])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", SEVERAL, "several curves; write .*a.csv:NAME, with one of thin, Thick"),
        ("a.csv:other", SEVERAL, "no curve named 'other'"),
        ("a.csv", "frequency,loss\n250,0\n4000,6\n", "a loss is a negative number"),
        ("a.csv", "frequency,dB\n250,0\n800,0\n", "at least from 1000 to 3000 Hz"),
        ("a.csv", "frequency,dB\n250,0\n250,-1\n4000,-6\n", "row 3 gives a second value for 250 Hz"),
        ("a.csv", "frequency,dB\n250,0\n4000,-6,5\n", "row 3 has more values than columns"),
        ("a.csv", "frequency,dB\n250,0\n1O00,-1\n4000,-6\n", "row 3: '1O00' is not a plain number"),
        ("a.csv", "frequency,dB\nabout 250,0\n1000,-1\n4000,-6\n", "row 2: 'about 250' is not a plain"),
        ("a.csv", "file,label\na.wav,mask\n", "no dB values by frequency"),
        ("a.json", "[1, 2]", "does not hold the attenuation_db"),
        ("a.json", '{"attenuation_db": {"250": NaN, "4000": -6}}', "within 60 dB"),
    ],
)
def test_a_bad_curve_names_the_cause(tmp_path, name, text, cause):
    with pytest.raises(MaskSpeechError, match=cause):
        curve_of(tmp_path, name, text)


def test_a_missing_file_lists_the_names():
    with pytest.raises(MaskSpeechError, match="nor such a file; choose from random"):
        mask_family("absent.csv")


def test_values_under_no_frequency_are_not_dropped_in_silence(tmp_path, caplog):
    assert list(curve_of(tmp_path, "a.csv", "mask,about 250,1000,4000\ncloth,0,0,-6\n").hz) == [1000, 4000]
    mask_family(str(tmp_path / "a.csv"))
    assert "'about_250' is ignored" in caplog.text


@pytest.mark.parametrize(
    ("verdict", "cause"), [("swapped", "swapped"), ("not-comparable", "cannot be compared")]
)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"mask": "m", "verdict": "VERDICT", "attenuation_db": {"1000": 0, "6300": -5}}'),
        (
            "a.csv",
            "mask,measure,frequency_hz,value,note\nm,verdict,,,VERDICT\n"
            "m,attenuation_db,1000,0,\nm,attenuation_db,6300,-5,\n",
        ),
    ],
)
def test_the_curve_of_a_wrong_pair_is_refused(tmp_path, name, content, verdict, cause):
    (tmp_path / name).write_text(content.replace("VERDICT", "loss"))
    assert mask_curve(str(tmp_path / name)).at(6300) == -5
    (tmp_path / name).write_text(content.replace("VERDICT", verdict))
    with pytest.raises(MaskSpeechError, match=f"{name} is not a mask's curve.*{cause}"):
        mask_curve(str(tmp_path / name))


def test_the_list_that_the_page_saves_holds_several_masks(tmp_path):
    path = tmp_path / "masks.json"
    masks = {"thin.wav": -3, "thick.wav": -9}
    path.write_text(
        json.dumps([{"mask": name, "attenuation_db": {"500": 0, "6300": db}} for name, db in masks.items()])
    )
    assert mask_curve(f"{path}:thick.wav").at(6300) == -9
    with pytest.raises(MaskSpeechError, match=r"thin\.wav, thick\.wav"):
        mask_curve(str(path))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "frequency,a\n500,0\n", "no dB values.*'a' is ignored"),
        ("a.csv:b", "frequency,a,b\n500,0,1\n4000,-5,\n", "no curve named 'b'.*'b' is ignored"),
        ("a.csv", "mask,500,1000,about 4000\ncloth,0,0,-6\n", "must reach.*'about_4000' is ignored"),
    ],
)
def test_an_error_says_what_was_left_out_of_the_table(tmp_path, name, text, message):
    with pytest.raises(MaskSpeechError, match=message):
        curve_of(tmp_path, name, text)
