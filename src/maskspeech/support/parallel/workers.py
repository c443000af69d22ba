"""Where tasks run: in threads here or on a cluster. Each thread hands the work itself to its own child."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from maskspeech.support.parallel.child import Child, core_count

K = TypeVar("K")
T = TypeVar("T")

TASKS_PER_SLOT = 2  # One is at work, and one is ready to follow it.
RECOUNT_SECONDS = 2.0  # Workers may join while every task is still running.

_thread = threading.local()


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Callable[[], Any]], Future[Any]]
    slots: Callable[[], int]  # It says how many tasks can run at once just now.

    def finished(self, tasks: Iterable[tuple[K, Callable[[], T]]]) -> Iterator[tuple[K, T]]:
        """Gives each task's key and result as it ends. Tasks are drawn only as there is room for them."""
        waiting = iter(tasks)
        flying: dict[Future[T], K] = {}
        while True:
            room = max(0, TASKS_PER_SLOT * self.slots() - len(flying))
            flying |= {self.submit(task): key for key, task in islice(waiting, room)}
            if not flying:
                return
            for future in wait(flying, RECOUNT_SECONDS, FIRST_COMPLETED).done:
                yield flying.pop(future), future.result()


def by_position(numbered: Iterable[tuple[int, T]]) -> Iterator[T]:
    """Gives each result as soon as all before it have come."""
    early: dict[int, T] = {}
    position = 0
    for number, result in numbered:
        early[number] = result
        while position in early:
            yield early.pop(position)
            position += 1


def own_child() -> Child:
    """The child process that belongs to the calling thread. It starts with its first call."""
    if not hasattr(_thread, "child"):
        _thread.child = Child()
    return _thread.child


@contextmanager
def local_workers(jobs: int | None) -> Iterator[Workers]:
    """There is one for each core by default. Each starts with its first task, and ends with the block.

    They share this process's cores, so workers that they start in turn do not crowd the machine.
    """
    count, ended = jobs or core_count(), threading.Event()

    def stop_if_ended() -> None:
        if ended.is_set():
            raise CancelledError

    children = [Child(max(1, core_count() // count), stop_if_ended) for _ in range(count)]
    unclaimed = list(children)
    threads = ThreadPoolExecutor(count, initializer=lambda: setattr(_thread, "child", unclaimed.pop()))
    try:
        yield Workers(threads.submit, lambda: count)
    finally:
        ended.set()
        threads.shutdown(cancel_futures=True)
        for child in children:
            child.stop()
