"""Every polite request to stop is treated as Ctrl-C is, so that unfinished files are removed."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

_CTRL_C_EXIT = 130
_REQUESTS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def _handled_by(handler: Callable[[int, object], None], numbers: Iterable[int]) -> Iterator[None]:
    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """The exit code is 128 plus the signal's number, as shells report it."""
    caught: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        caught.append(number)
        if len(caught) == 1:  # `timeout` sends two, and the second must not cut the cleaning up short.
            raise KeyboardInterrupt

    in_main = threading.current_thread() is threading.main_thread()
    heeded = [number for number in _REQUESTS if in_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        with _handled_by(interrupt, heeded):
            yield
    except SystemExit as stop:
        if caught and stop.code == _CTRL_C_EXIT:
            stop.code = 128 + caught[0]
        raise


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A request to stop waits until the block has ended."""
    caught: list[int] = []
    with _handled_by(lambda number, frame: caught.append(number), (signal.SIGINT, *_REQUESTS)):
        yield
    if caught:
        signal.raise_signal(caught[0])
