"""A worker's `Sessions` in a process of their own."""

import gc
import multiprocessing
import os
import signal
import threading
from multiprocessing.managers import BaseManager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from maskspeech.audio import RATE
from maskspeech.detection.detector import Detector
from maskspeech.model.file import Model
from maskspeech.server.sessions import Sessions


def warm_up(model: Model) -> None:
    """Refuses a model that cannot hear live audio, and loads all that it needs before a client waits."""
    Detector(model).detect((np.zeros(RATE), RATE))
    gc.freeze()  # Otherwise each full collection walks through all the libraries while the streams wait.


class _Manager(BaseManager):
    """It serves calls from several threads to one object in another process."""


_Manager.register("Sessions", Sessions)


def in_a_process(model: Model, most_seconds: float) -> Any:
    manager: Any = _Manager(ctx=multiprocessing.get_context("spawn"))
    manager.start(_prepare_process, (model,))
    return manager.Sessions(model, most_seconds)


def _prepare_process(model: Model) -> None:
    # The server still needs the results of its streams after a signal that reaches both processes.
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    warm_up(model)
    threadpool_limits(1)


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
