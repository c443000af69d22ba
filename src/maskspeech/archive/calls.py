"""Long calls, such as trials, on a cluster."""

import logging
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from logging.handlers import BufferingHandler
from sys import maxsize
from typing import TypeVar

from maskspeech import progress
from maskspeech.archive.child import CrashError
from maskspeech.archive.cluster import Origin
from maskspeech.archive.workers import Workers, own_child
from maskspeech.errors import MaskSpeechError

T = TypeVar("T")
_Messages = list[tuple[int, str]]  # the level and text of each that was logged

_log = logging.getLogger("maskspeech")


def call_all(workers: Workers, calls: Sequence[Callable[[], T]], description: str) -> list[T]:
    """Their results, in order. What a call logs is logged here once it has ended."""
    origin = Origin()
    tasks = ((number, partial(_task, origin, pickle.dumps(call))) for number, call in enumerate(calls))
    results: dict[int, T] = {}
    for number, future in progress.track(workers.finished(tasks), description, len(calls)):
        packed, messages = future.result()
        results[number] = pickle.loads(packed)
        for level, text in messages:
            _log.log(level, "%s", text)
    return [results[number] for number in range(len(calls))]


def _task(origin: Origin, call: bytes) -> tuple[bytes, _Messages]:
    """In a child, since the threads of one worker would share PyTorch's random state."""
    try:
        return own_child().call(_call_in_child, origin, call)
    except CrashError as error:
        raise MaskSpeechError(
            f"a worker could not finish its task, perhaps for lack of memory: {error}. "
            "A rerun takes up what is finished"
        ) from error


def _call_in_child(origin: Origin, call: bytes) -> tuple[bytes, _Messages]:
    origin.adopt()
    handler = BufferingHandler(maxsize)
    _log.setLevel(logging.INFO)
    _log.addHandler(handler)
    try:
        result = pickle.loads(call)()
    finally:
        _log.removeHandler(handler)
    return pickle.dumps(result), [(record.levelno, record.getMessage()) for record in handler.buffer]
