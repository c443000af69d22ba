"""What a restored file keeps besides its samples. FFmpeg makes the inputs and reads the results."""

import io
import json
import shlex
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from commands import run, succeed
from scipy.signal import correlate, welch
from voices import RATE, voice, write_wav

import maskspeech
from maskspeech.archive.restoration import entries_with_outputs
from maskspeech.audio import read
from maskspeech.audio.reader import Upload
from maskspeech.detection.options import Options
from maskspeech.restoration.output import Output
from maskspeech.restoration.restorer import Restorer
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.timelines.result import Result, Segment

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")

SUBTITLES = "1\n00:00:00,500 --> 00:00:01,500\nHello\n"
CHAPTERS = (
    ";FFMETADATA1\ntitle=Übung\ncomment=mine\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=2000\ntitle=One\n"
)
ALL_MASKED = Result(None, "mask", 1, 4, 4, [], [Segment(0, 4, "mask", 1, "A", "blind")])


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_talk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(Path("talk.wav"), voice(3))
    Path("words.srt").write_text(SUBTITLES)
    Path("tags.txt").write_text(CHAPTERS, "utf-8")


def ffmpeg(arguments):
    command = ["ffmpeg", "-v", "error", *shlex.split(arguments)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout


def probe(name):
    shown = "-show_format -show_streams -show_chapters -show_packets -show_data_hash md5 -of json"
    return json.loads(subprocess.check_output(["ffprobe", "-v", "error", *shown.split(), name]))


def tags(described):
    return {key.lower(): text for key, text in described.get("tags", {}).items()}


def packets(described, index):
    own = (each for each in described["packets"] if each["stream_index"] == index)
    return [(each["pts_time"], each["flags"], each["data_hash"]) for each in own]


def as_played(name):
    """The first track at 16 kHz, with each sample where its timestamp puts it."""
    placing = "aresample=16000:first_pts=0:min_comp=0.002:min_hard_comp=0.002"
    return np.frombuffer(ffmpeg(f"-copyts -i {name} -map 0:a:0 -af {placing} -ac 1 -f f32le -"), "f4")


def treble_db(samples):
    hz, power = welch(samples.astype(float), RATE, nperseg=400)
    lows, treble = (power[(hz > low) & (hz < high)].sum() for low, high in ((200, 800), (4000, 7000)))
    return 10 * np.log10(treble / lows)


def restore(source, output):
    restorer = Restorer(Options(), NAMED_CURVES["ffp2"])
    return restorer.restore(source, ALL_MASKED, Output(output))


def make_video(name, codecs, late=0.0):
    ffmpeg(
        f"-f lavfi -i testsrc=s=32x32:r=10:d=4 -itsoffset {late} -i talk.wav -f lavfi -i sine=d=1 "
        "-i words.srt -i tags.txt -map 0 -map 1 -map 2 -map 3 -map_metadata 4 -map_chapters 4 "
        "-metadata:s:a:0 language=deu -metadata:s:s:0 language=eng -disposition:a:0 default "
        f"-ar 48000 -pix_fmt yuv420p {codecs} {name}"
    )


@pytest.mark.parametrize(
    ("suffix", "codecs", "late"),
    [
        ("mp4", "-c:v libx264 -c:s mov_text", 0),
        ("mp4", "-c:v libx264 -c:s mov_text", 0.7123),
        ("mov", "-c:v mpeg4 -c:a:0 pcm_s24le -c:s mov_text -timecode 01:00:00:00", 0.012),
        ("mkv", "-c:v libx264 -c:a aac -filter:a:0 \"asetpts='PTS+gte(T,1.4)*0.04/TB'\"", 0),
        ("mkv", "-c:v mpeg4 -c:a flac -attach tags.txt -metadata:s:t mimetype=text/plain", 0.3),
        ("webm", "-c:v libvpx -c:a libopus", 0.7123),
    ],
)
def test_a_video_changes_in_its_speech_alone(suffix, codecs, late):
    make_video(f"in.{suffix}", codecs, late)
    assert not restore(f"in.{suffix}", f"out.{suffix}").warnings
    before, after = probe(f"in.{suffix}"), probe(f"out.{suffix}")
    for old, new in zip(before["streams"], after["streams"], strict=True):
        for key in ("codec_name", "codec_tag", "disposition"):
            assert new.get(key) == old.get(key)
        assert tags(new).get("language") == tags(old).get("language")
    for index in (0, 2, 3):
        assert packets(after, index) == packets(before, index) != []
    assert [(each["end_time"], tags(each)) for each in after["chapters"]] == [("2.000000", {"title": "One"})]
    assert tags(after["format"])["title"] == "Übung"
    assert tags(after["format"])["comment"].startswith("mine\nmaskspeech")

    old, new = as_played(f"in.{suffix}"), as_played(f"out.{suffix}")
    assert treble_db(new) - treble_db(old) == pytest.approx(6, abs=1)
    for start in (round((late + second) * RATE) for second in (0.2, 2)):
        lag = correlate(new[start - 1600 : start + 9600], old[start : start + 8000], "valid").argmax() - 1600
        assert abs(lag) < RATE / 1000


def test_a_chain_of_videos_is_refused_rather_than_left_without_its_later_pictures():
    ffmpeg("-f lavfi -i testsrc=s=32x32:r=10:d=3 -i talk.wav -c:v libtheora -c:a libvorbis one.ogv")
    Path("two.ogv").write_bytes(2 * Path("one.ogv").read_bytes())
    with pytest.raises(maskspeech.AudioError, match=r"two\.ogv is several videos in one file"):
        restore("two.ogv", "out.mkv")
    assert not Path("out.mkv").exists()


def test_an_uploaded_video_gives_the_same_bytes_as_its_file():
    make_video("in.mp4", "-c:v mjpeg -q:v 1 -s 320x240 -c:s mov_text", 0.5)  # more than one read long
    restore("in.mp4", "out.mp4")
    upload, file = Upload("in.mp4", io.BytesIO(Path("in.mp4").read_bytes()), 10), io.BytesIO()
    Restorer(Options(), NAMED_CURVES["ffp2"]).restore(upload, ALL_MASKED, Output("out.mp4", file))
    assert file.getvalue() == Path("out.mp4").read_bytes()


def test_what_another_format_cannot_hold_is_named():
    make_video("in.mp4", "-c:v libx264 -c:s mov_text")
    assert ["subtitle stream 4 was left out" in each for each in restore("in.mp4", "out.mkv").warnings] == [
        True
    ]
    refused = run("restore", "in.mp4", "-o", "out.webm")
    assert (refused.code, "picture of in.mp4" in refused.err, Path("out.webm").exists()) == (1, True, False)


def test_videos_in_a_folder_stay_videos():
    Path("in").mkdir()
    make_video("in/a.MOV", "-c:v mpeg4 -c:s mov_text")
    ffmpeg(
        "-i in/a.MOV -map 0:v -map 0:a:0 -c:v mpeg2video -r 25 -c:a ac3 in/b.mts -map 0:a:0 -c copy in/c.mp4"
    )
    entries = entries_with_outputs(["in"], "out", (), overwrite=False)
    assert [Path(entry.output).name for entry in entries] == ["a.MOV", "b.mkv", "c.wav"]
    succeed("restore", "in/b.mts", "-o", "out/", "--whole")
    assert float(probe("out/b.mkv")["streams"][0]["start_time"]) < 0.1


@pytest.mark.parametrize(("layout", "suffix"), [("3.0", "wav"), ("5.1(side)", "flac"), ("3.0", "aiff")])
def test_the_speech_stays_in_the_centre_channel(layout, suffix):
    ffmpeg(f"-i talk.wav -af 'pan={layout}|FC=c0' in.wav")
    restore("in.wav", f"out.{suffix}")
    assert probe(f"out.{suffix}")["streams"][0]["channel_layout"] == layout


def test_channels_without_places_get_none():
    maskspeech.restore((np.tile(voice(1), (3, 1)), RATE), "out.wav")
    assert "channel_layout" not in probe("out.wav")["streams"][0]


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "mp3", "m4a", "opus"])
def test_tags_and_the_treble_are_kept_and_a_line_says_what_was_done(suffix):
    ffmpeg(
        "-i talk.wav -f lavfi -i color=s=16x16:d=0.04 -i tags.txt -map 0 -map 1 -map_metadata 2 -c:v png "
        "-disposition:v attached_pic in.flac"
    )
    restore("in.flac", f"out.{suffix}")
    described = probe(f"out.{suffix}")
    found = tags(described["streams"][0]) | tags(described["format"])
    assert found["title"] == "Übung"
    assert found["comment"].startswith("mine\nmaskspeech")
    assert "7.2 dB" in found["comment"]
    assert len(described["streams"]) == 1 + (suffix in ("flac", "mp3", "m4a"))  # the cover
    lifted = Restorer(Options(), NAMED_CURVES["ffp2"]).restore("in.flac", ALL_MASKED, None).samples[0]
    assert treble_db(read(f"out.{suffix}")) == pytest.approx(treble_db(lifted), abs=0.5)


@pytest.mark.parametrize("rf64", ["never", "always"])
def test_a_broadcast_wav_keeps_its_header_and_its_other_chunks(rf64):
    fields = {"time_reference": "576000000", "originator": "recorder", "origination_date": "2021-03-04"}
    fields |= {"description": "take 3", "coding_history": "A=ANALOGUE"}
    metadata = " ".join(f"-metadata '{key}={text}'" for key, text in fields.items())
    ffmpeg(f"-i talk.wav -write_bext 1 -rf64 {rf64} {metadata} in.wav")
    ixml = b"iXML" + struct.pack("<I", 19) + b"<SCENE>K\xf6ln</SCENE>\0"
    with Path("in.wav").open("ab") as file:
        file.write(ixml)
    restore("in.wav", "out.wav")
    before, after = (tags(probe(name)["format"]) for name in ("in.wav", "out.wav"))
    assert after.pop("coding_history").startswith(f"{before.pop('coding_history')}\r\nA=PCM,T=maskspeech")
    assert after == before
    assert before["time_reference"] == "576000000"
    written = Path("out.wav").read_bytes()
    assert (ixml in written, struct.unpack("<I", written[4:8])[0]) == (True, len(written) - 8)

    restore("out.wav", "out.flac")
    restore("out.flac", "again.wav")
    again = tags(probe("again.wav")["format"])
    assert [again[key] for key in ("time_reference", "encoded_by", "date")] == list(fields.values())[:3]
