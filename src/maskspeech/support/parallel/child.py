"""A child process for work that may crash or hang, so that its parent can carry on."""

import faulthandler
import multiprocessing
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import nullcontext, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from maskspeech.support import progress
from maskspeech.support.errors import MaskSpeechError

T = TypeVar("T")

_IDLE_SECONDS = 60  # An idle child then ends to free its memory, and the next call starts another.
_TICK_SECONDS = 0.25
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_starting = threading.Lock()  # Two threads that import loky at once can find it half made.
_signs_of_life: Any = None  # In a child, this is the semaphore that its parent watches.


class CrashError(MaskSpeechError):
    """The child died."""


class HangError(MaskSpeechError):
    """The child reported no progress for too long, and was killed."""


class Child:
    """One process, which is replaced when it dies. It makes one call at a time, so the culprit is known.

    It is a fresh interpreter that does not import `__main__`, so scripts need no main guard. It ends with its
    parent, however that ends. `cores` is what `core_count` gives in it, and so limits its own children.
    `while_waiting` is called a few times a second during a call, and can end the call by raising an error.
    """

    def __init__(self, cores: int | None = None, while_waiting: Callable[[], object] = lambda: None) -> None:
        self._cores, self._while_waiting = cores, while_waiting
        self.folder = os.curdir  # The calls are made in this working folder.
        self._executor: Any = None
        self._lifeline: Any = ()  # This pipe closes when this process ends, which ends the child.
        self._signs_of_life: Any = None

    def call(self, function: Callable[..., T], *arguments: object, patience: float = float("inf")) -> T:
        """`patience` is the seconds that may pass without a report to `maskspeech.support.progress`."""
        self._while_waiting()
        if self._executor is None:
            with _starting:
                self._start()
        try:
            future: Future[T] = self._executor.submit(_call, self.folder, function, *arguments)
            self._await(future, patience)
            return future.result()
        except BrokenExecutor as error:
            self.stop()
            cause = re.search(r"SIG[A-Z]+|EXIT\(\d+\)", str(error))
            raise CrashError(f"its process died{f' ({cause[0]})' if cause else ''}") from error

    def stop(self, kill: bool = False) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=kill)
            self._executor = None
            for end in self._lifeline:
                end.close()

    def _start(self) -> None:
        from joblib.externals import loky  # It is imported late, since one short clip needs no child.

        # Python lets no daemon, such as a Dask worker, have children. Ours cannot be orphaned, so it may.
        if multiprocessing.current_process().daemon:
            multiprocessing.current_process().daemon = False
        # loky replaces a child that is idle or has grown, and warns though no work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        self._signs_of_life = loky.backend.get_context().Semaphore(0)
        self._lifeline = multiprocessing.Pipe(duplex=False)
        limits = {name: os.environ.get(name, "1") for name in _THREAD_LIMITS}
        if self._cores is not None:
            limits["LOKY_MAX_CPU_COUNT"] = str(self._cores)
        self._executor = loky.ProcessPoolExecutor(
            1,
            timeout=_IDLE_SECONDS,
            initializer=_initialise,
            initargs=(self._signs_of_life, self._lifeline[0]),
            env=limits,
        )

    def _await(self, future: Future[T], patience: float) -> None:
        silence = 0.0  # It is counted in ticks, so that a suspended run is not taken for a hang.
        try:
            while not wait([future], _TICK_SECONDS).done:
                self._while_waiting()
                silence += _TICK_SECONDS
                while self._signs_of_life.acquire(False):
                    silence = 0.0
                if silence >= patience:
                    raise HangError(f"no progress for {patience:g} s")
        except BaseException:
            self.stop(kill=True)
            raise


def core_count() -> int:
    """The cores that this process may keep busy. A worker has only its share of them."""
    from joblib import cpu_count

    return cpu_count()


def _initialise(signs_of_life: Any, lifeline: Connection) -> None:
    global _signs_of_life
    _signs_of_life = signs_of_life
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    if sys.platform == "linux":
        import fcntl

        # The closing pipe then sends SIGIO, which kills even while a C library holds Python's lock.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()  # Nothing is ever sent, so this waits until the pipe closes.
    os._exit(1)


def _call(folder: str, function: Callable[..., T], *arguments: object) -> T:
    try:
        os.chdir(folder)
    except OSError:
        os.chdir(os.sep)  # Absolute paths still work, and relative ones are reported missing.
    if not sys.flags.dev_mode:
        faulthandler.disable()  # The parent reports a crash, in one line.
    with progress.shown_by(lambda description, total: nullcontext(_show_life)):
        return function(*arguments)


def _show_life(amount: float) -> None:
    with suppress(OSError, ValueError):  # A full semaphore already shows that the child is alive.
        _signs_of_life.release()
