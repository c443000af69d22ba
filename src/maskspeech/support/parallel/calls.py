"""Calls in other processes, or in threads.

A call for another process is pickled with all that it refers to. What it raises is raised here, and what it
logs is logged here once it has ended.
"""

import logging
import pickle
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from sys import maxsize
from typing import TypeVar

import cloudpickle

from maskspeech.support import progress
from maskspeech.support.parallel.child import CrashError, core_count
from maskspeech.support.parallel.workers import Workers, by_position, local_workers, own_child

T = TypeVar("T")
_Answer = tuple[bytes, list[tuple[int, str]]]  # It holds the pickled result, and what was logged.

_LEAST_BYTES_FOR_WORKERS = 8 << 20  # Less audio is finished before a process has even started.

_log = logging.getLogger("maskspeech")


def in_order(calls: Sequence[Callable[[], T]], jobs: int | None = None) -> Generator[T, None, None]:
    """Runs the calls in `jobs` processes, by default one for each core. A single job runs in this one."""
    count = min(jobs or core_count(), len(calls))
    if count <= 1:
        yield from (call() for call in calls)
        return
    with local_workers(count) as workers:
        yield from by_position(_as_finished(workers, calls))


def in_threads(calls: Iterable[Callable[[], T]], jobs: int | None = None) -> Generator[T, None, None]:
    """Gives the results in order. Threads suit short calls that share large arrays and release the GIL."""
    count = jobs or core_count()
    with ThreadPoolExecutor(count) as threads:
        yield from by_position(Workers(threads.submit, lambda: count).finished(enumerate(calls)))


def jobs_for(recordings: Iterable[Path], most: int | None = None) -> int:
    """How many processes are worth starting for work on these files."""
    size = sum(path.stat().st_size for path in set(recordings) if path.is_file())
    return (most or core_count()) if size >= _LEAST_BYTES_FOR_WORKERS else 1


def call_all(workers: Workers, calls: Sequence[Callable[[], T]], description: str) -> list[T]:
    """Gives the results in order, with a progress bar that moves as each ends."""
    return list(by_position(progress.track(_as_finished(workers, calls), description, len(calls))))


def _as_finished(workers: Workers, calls: Iterable[Callable[[], T]]) -> Iterable[tuple[int, T]]:
    tasks = (partial(_task, cloudpickle.dumps(call)) for call in calls)
    for number, (result, messages) in workers.finished(enumerate(tasks)):
        for level, text in messages:
            _log.log(level, "%s", text)
        yield number, pickle.loads(result)


def _task(call: bytes) -> _Answer:
    """The call runs in a child, since one worker's threads share the GIL and PyTorch's random state."""
    try:
        return own_child().call(_call_in_child, call)
    except CrashError as error:
        raise CrashError(
            f"a worker could not finish its task, perhaps for lack of memory: {error}"
        ) from error


def _call_in_child(call: bytes) -> _Answer:
    handler = BufferingHandler(maxsize)
    _log.setLevel(logging.INFO)
    _log.addHandler(handler)
    try:
        result = pickle.loads(call)()
    finally:
        _log.removeHandler(handler)
    return pickle.dumps(result), [(record.levelno, record.getMessage()) for record in handler.buffer]
