import logging
import operator
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest
from archives import eventually, has_ended

from maskspeech.support import progress
from maskspeech.support.parallel import child
from maskspeech.support.parallel.calls import call_all, in_order, in_threads
from maskspeech.support.parallel.workers import TASKS_PER_SLOT, Workers, local_workers


def test_results_keep_their_order_and_one_job_starts_no_process():
    calls = [partial(time.sleep, 0.3), *(partial(abs, -number) for number in range(9)), os.getpid]
    *results, pid = in_order(calls, 2)
    assert results == [None, *range(9)]
    assert pid != os.getpid()
    assert has_ended(pid)
    assert list(in_order([os.getpid] * 2, 1)) == [os.getpid()] * 2


def test_threads_keep_the_order_and_draw_calls_only_as_there_is_room():
    drawn = []

    def calls():
        for number in range(50):
            drawn.append(number)
            yield lambda number=number: time.sleep(0.02 * (number % 3 == 1)) or number

    results = in_threads(calls(), 1)
    assert next(results) == 0
    assert len(drawn) <= TASKS_PER_SLOT
    assert list(results) == list(range(1, 50))
    assert list(in_threads(calls(), 3)) == list(range(50))


def test_errors_messages_and_crashes_reach_the_caller(caplog):
    with local_workers(1) as workers:
        call_all(workers, [partial(logging.getLogger("maskspeech.a").warning, "too quiet")], "")
        assert caplog.messages == ["too quiet"]
        with pytest.raises(ZeroDivisionError):
            call_all(workers, [partial(operator.truediv, 1, 0)], "")
        with pytest.raises(child.CrashError, match="SIGKILL"):
            call_all(workers, [partial(signal.raise_signal, signal.SIGKILL)], "")
        assert call_all(workers, [int], "") == [0]


def test_a_worker_runs_calls_at_once_only_with_cores_to_spare_or_when_told_to():
    def processes(jobs):
        return os.getpid(), set(in_order([os.getpid] * 2, jobs))

    worker = child.Child(cores=1)
    try:
        own, used = worker.call(processes, None)
        assert used == {own}
        assert own not in worker.call(processes, 2)[1]
    finally:
        worker.stop()


SCRIPT_WITH_NO_MAIN_GUARD = """
from functools import partial
from maskspeech.support.parallel.calls import in_order
from maskspeech.support.parallel.child import Child

print("started", flush=True)
holds_the_lock = partial(exec, "import ctypes, os; os.write(1, b'busy\\\\n'); ctypes.PyDLL(None).sleep(150)")
Child().call(lambda: list(in_order([holds_the_lock] * 2, 2)))
"""


def test_no_process_outlives_a_killed_script(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT_WITH_NO_MAIN_GUARD)
    command = [sys.executable, tmp_path / "script.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as script:
        try:
            assert [script.stdout.readline() for _ in range(3)] == ["started\n", "busy\n", "busy\n"]
            family = psutil.Process(script.pid).children(recursive=True)
        finally:
            script.kill()
    assert len(family) >= 3
    eventually(lambda: all(has_ended(each.pid) for each in family))


def test_work_that_goes_on_may_outlast_the_timeout():
    def slow():
        return sum(time.sleep(0.05) or 1 for _ in progress.track(range(40), "Working", 40))

    worker = child.Child()
    try:
        worker.call(int)
        assert worker.call(slow, patience=1.5) == 40
    finally:
        worker.stop()


def test_tasks_are_drawn_only_as_there_is_room():
    drawn, ended = [], []
    tasks = (drawn.append(number) or (number, partial(abs, -number)) for number in range(50))
    with ThreadPoolExecutor(3) as threads:
        for number, result in Workers(threads.submit, lambda: 3).finished(tasks):
            assert len(drawn) - len(ended) <= 3 * TASKS_PER_SLOT
            assert result == number
            ended.append(number)
    assert sorted(ended) == list(range(50))
