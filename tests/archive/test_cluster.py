"""A real scheduler and two workers, on loopback and in another working folder than the client's."""

import json
import logging
import os
import shutil
import signal
import socket
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE

import dask
import pytest
from archives import at_gate, eventually, numbered, recordings, results, started, stored, summary
from commands import run, succeed
from distributed import Client
from muffled import muffled_corpus
from voices import voice, write_wav

from maskspeech.archive.extraction import ExtractionJob
from maskspeech.archive.job import ModelFile
from maskspeech.model.file import BUNDLED
from maskspeech.research.experiments import bottom_up
from maskspeech.research.experiments.results import Results
from maskspeech.research.experiments.split import Split
from maskspeech.research.training.recipe import load_recipe
from maskspeech.support.errors import MaskSpeechError

pytestmark = pytest.mark.usefixtures("no_children")  # so a run without the cluster is one process

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def scheduler_in(folder):
    file = folder / "scheduler.json"
    options = ("--port", 0, "--scheduler-file", file)
    with started("dask", "scheduler", *LOOPBACK, *options, cwd=folder, stderr=DEVNULL) as process:
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        yield process, json.loads(file.read_text())["address"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        # Spares each trial the start of a pool of its own.
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("LOKY_MAX_CPU_COUNT", "1")
        _, address = stack.enter_context(scheduler_in(folder))
        for _ in range(2):
            options = ("--nthreads", 1, "--local-directory", folder)
            worker = stack.enter_context(
                started("dask", "worker", address, *LOOPBACK, *options, cwd=folder, stderr=DEVNULL)
            )
            stack.callback(worker.wait)
            stack.callback(worker.terminate)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield ("--scheduler", address)


def test_detection_gives_what_one_process_gives_and_loads_the_model_once_a_worker(cluster):
    recordings(Path("in"), *numbered(24))
    Path("in/empty.wav").touch()
    shutil.copy(BUNDLED, "my.model")
    call = ("detect", "in", "--model", "my.model", "--reference", write_wav(Path("clear.wav"), voice(4)))
    run(*call, "-o", "here", "--jobs", 1)
    Path("my.opened").touch()
    assert "24 done, 0 finished earlier, 1 failed" in run(*call, "-o", "there", *cluster).err
    assert (results("there"), summary("there")) == (results("here"), summary("here"))
    # Each opens it twice: to check its digest, and to load it.
    assert list(Counter(Path("my.opened").read_text().split()).values()) == [2, 2]


def test_a_group_gives_what_one_process_gives(cluster):
    for seed in range(5):
        write_wav(Path(f"{seed}.wav"), voice(3, seed, speaker=1))
    Path("table.csv").write_text("file,speaker\n" + "".join(f"{seed}.wav,p{seed}\n" for seed in range(5)))
    call = ("detect", "--recordings", "table.csv", "--same-microphone", "--format", "json")
    here = succeed(*call, "--jobs", 1).lines
    assert succeed(*call, *cluster).lines == succeed(*call, "-o", "there", *cluster).lines == here
    assert "same-microphone" in {speaker["basis"] for line in here for speaker in line["speakers"]}


def test_features_are_what_one_process_gives(cluster):
    call = ("features", recordings(Path("in"), *numbered(6)), "--features", "bands")
    succeed(*call, "-o", "here", "--jobs", 1)
    succeed(*call, "-o", "there", *cluster)
    assert summary("there") == summary("here")
    for row in summary("here"):
        assert Path("there", row["table"]).read_bytes() == Path("here", row["table"]).read_bytes()


def test_trials_give_what_one_process_gives(cluster, monkeypatch):
    def one_trial(study):
        def trained(study):
            logging.getLogger("maskspeech").info("training in a worker")
            return study.model(trial).speakers

        trial = Split.of(study.corpus, 0).trial("clusters", load_recipe("clusters", {"clusters": 16}), 0)
        (speakers,) = study.run_all({"clusters": trained}).values()
        return Results("One trial", "a test", [], [], f"It met {len(speakers)} speakers.")

    monkeypatch.setattr(bottom_up, "run", one_trial)
    call = ("reproduce", "bottom-up", muffled_corpus(Path("corpus"), 3, 2, seconds=1))
    here = succeed(*call, "-o", "here")
    monkeypatch.delattr("maskspeech.research.experiments.study.fit_model")  # so only a worker can train
    there = succeed(*call, "-o", "there", *cluster)
    assert there.out == here.out
    assert "training in a worker" in there.err
    (model,) = Path("here/trials").iterdir()
    assert Path("there/trials", model.name).read_bytes() == model.read_bytes()


def test_a_crash_and_a_hang_fail_alone(cluster):
    recordings(Path("in"), "a.wav", "crash.wav", "e.wav", "hang.wav", "z.wav")
    assert run("detect", "in", "-o", "out", "--timeout", 3, *cluster).code == 1
    rows = summary("out")
    assert [row["status"] for row in rows] == ["done", "failed", "done", "failed", "done"]
    assert "SIGSEGV" in rows[1]["error"]
    assert "hung" in rows[3]["error"]


def test_a_killed_worker_and_a_killed_client_leave_every_recording_once(cluster):
    folder, out = recordings(Path("in"), *numbered(20), "gate.wav", "y.wav", "z.wav"), Path("out")
    expected = succeed("detect", folder, "--format", "json", "--jobs", 1).lines
    (folder / "gate.shut").touch()
    with started("maskspeech", "detect", folder, "-o", out, *cluster) as client:
        _, worker = at_gate(folder)
        os.kill(worker, signal.SIGKILL)
        assert at_gate(folder)[1] != worker
        eventually(lambda: stored(out))
        assert client.poll() is None
    finished = len(stored(out))
    (folder / "gate.shut").unlink()
    assert f"{23 - finished} done, {finished} finished" in succeed("detect", folder, "-o", out, *cluster).err
    assert results(out) == expected
    assert len(stored(out)) == len(summary(out)) == 23


def test_a_scheduler_without_workers_is_waited_for_and_its_loss_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "2s")
    with scheduler_in(tmp_path) as (scheduler, address):
        call = ("detect", recordings(Path("in"), "a.wav"), "-o", "out", "--scheduler", address)
        with started("maskspeech", *call, stderr=PIPE, text=True) as client:
            assert "has no workers; waiting" in client.stderr.readline()
            scheduler.terminate()
            [error] = client.stderr.read().splitlines()
            assert error.startswith(f"error: the scheduler at {address} was lost")
            assert client.wait() == 1


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = run("detect", "a.wav", "--scheduler", address)
    assert result.code == 1
    assert result.err.startswith(f"error: no Dask scheduler answers at {address}")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run("detect", "a.wav", "--scheduler", "tcp://127.0.0.1:0").err == (
        f'error: this needs distributed; run: {sys.executable} -m pip install "maskspeech[cluster]"\n'
    )


def test_a_worker_refuses_another_version(cluster, monkeypatch):
    monkeypatch.setattr("maskspeech.support.parallel.cluster.__version__", "99.0")
    assert "this run needs 99.0" in run("detect", "a.wav", *cluster).err


def test_a_worker_refuses_another_model_or_an_unshared_folder():
    with pytest.raises(MaskSpeechError, match="a worker has another"):
        ModelFile(None, "another digest").load()
    with pytest.raises(MaskSpeechError, match="cannot see the output folder"):
        ExtractionJob.of("bands", None, "csv", Path("elsewhere")).start()
