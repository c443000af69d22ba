"""A job on many recordings, of which any may fail alone."""

import pickle
import socket
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache, partial

from maskspeech.archive.job import Job, Outcome, Work, attempt
from maskspeech.archive.listing import Entry, size_and_stamp
from maskspeech.support import progress
from maskspeech.support.errors import MaskSpeechError, UsageError
from maskspeech.support.parallel.child import CrashError, HangError
from maskspeech.support.parallel.cluster import SAME_PATHS, cluster_workers
from maskspeech.support.parallel.workers import Workers, by_position, local_workers, own_child

# Short recordings share a task, which is also the most that an interruption loses for each worker.
_MOST_FILES_PER_TASK = 32
_MOST_BYTES_PER_TASK = 4 << 20
_LEAST_TASKS_PER_SLOT = 4  # Tasks shrink towards the end, so that the workers finish together.
_TRIES = 2  # A process that dies once may have been killed from outside.


@dataclass(frozen=True)
class Resources:
    jobs: int | None  # This many processes run on this machine, or by default one for each core.
    scheduler: str | None
    timeout: float  # A recording fails after this many seconds without progress.

    def __post_init__(self) -> None:
        if self.jobs and self.scheduler is not None:
            raise UsageError("give --jobs or --scheduler, not both; a cluster's workers set its size")
        if not self.timeout > 0:
            raise UsageError(f"the timeout must be more than 0 seconds, not {self.timeout}")

    def workers(self) -> AbstractContextManager[Workers]:
        return local_workers(self.jobs) if self.scheduler is None else cluster_workers(self.scheduler)


def as_finished(
    job: Job, entries: Sequence[Entry], workers: Workers, timeout: float
) -> Iterator[dict[int, Outcome]]:
    """Gives a few outcomes at a time, by their positions in `entries`."""
    packed = pickle.dumps(job)
    tasks = (
        (span, partial(_task, packed, entries[span.start : span.stop], timeout))
        for span in _spans(entries, workers)
    )
    for span, outcomes in workers.finished(tasks):
        yield dict(zip(span, outcomes, strict=True))


def in_order(
    job: Job, entries: Sequence[Entry], resources: Resources
) -> Generator[tuple[Entry, Outcome], None, None]:
    if len(entries) == 1 and resources.scheduler is None:
        # There is no batch to protect, and another process would double the wait for a short clip.
        yield entries[0], attempt(job.start(), entries[0])
        return
    with resources.workers() as workers:
        batches = as_finished(job, entries, workers, resources.timeout)
        outcomes = by_position(numbered for batch in batches for numbered in batch.items())
        yield from zip(entries, progress.track(outcomes, "Recordings", len(entries)), strict=True)


def _spans(entries: Sequence[Entry], workers: Workers) -> Iterator[range]:
    start = 0
    while start < len(entries):
        share = (len(entries) - start) // (_LEAST_TASKS_PER_SLOT * workers.slots())
        stop, size = start + 1, entries[start].size
        while stop - start < min(share, _MOST_FILES_PER_TASK):
            size += entries[stop].size
            if size > _MOST_BYTES_PER_TASK:
                break
            stop += 1
        yield range(start, stop)
        start = stop


def _task(job: bytes, entries: Sequence[Entry], timeout: float) -> list[Outcome]:
    """Runs in a worker's thread. The job stays pickled, so that only the child imports what it needs."""
    _prepare(job)
    return [_outcome(job, entry, timeout) for entry in entries]


def _prepare(job: bytes) -> None:
    """Starts the job before any recording is read, so that none is blamed for a slow or failed start."""
    for _ in range(_TRIES):
        try:
            return own_child().call(_start_in_child, job)
        except CrashError as error:
            cause = str(error)
    raise MaskSpeechError(f"a worker on {socket.gethostname()} cannot start: {cause}")


def _outcome(job: bytes, entry: Entry, timeout: float) -> Outcome:
    for _ in range(_TRIES):
        try:
            return own_child().call(_attempt_in_child, job, entry, patience=timeout)
        except HangError as error:
            _prepare(job)
            return {"error": f"{entry.name} hung: {error}; --timeout sets that limit"}
        except CrashError as error:
            cause = str(error)
            _prepare(job)
    return {"error": f"{entry.name} crashed the decoder, or used up the memory: {cause}"}


def _start_in_child(job: bytes) -> None:
    _started(job)


def _attempt_in_child(job: bytes, entry: Entry) -> Outcome:
    outcome = attempt(_started(job), entry)
    if "error" in outcome and entry.stamp and not size_and_stamp(entry.name)[1]:
        host = socket.gethostname()
        return {"error": f"{entry.name} has gone, or the worker on {host} cannot see it; {SAME_PATHS}"}
    return outcome


@lru_cache(maxsize=2)  # Two runs may share a cluster.
def _started(job: bytes) -> Work:
    return pickle.loads(job).start()
