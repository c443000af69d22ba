"""The workers of a Dask scheduler."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from maskspeech.support.errors import MaskSpeechError, UsageError, require_extra
from maskspeech.support.parallel.child import CrashError
from maskspeech.support.parallel.workers import RECOUNT_SECONDS, Workers
from maskspeech.support.version import __version__

SAME_PATHS = "workers must see the same files at the same paths"

_CONNECT_SECONDS = 10  # This holds unless Dask's own setting has been changed.
_DASK_CONNECT_DEFAULT = "30s"

_log = logging.getLogger(__name__)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    require_extra("cluster", "distributed")
    import dask
    from distributed import KilledWorker

    with ExitStack() as stack:
        # A trial carries its corpus's list of items, which Dask would warn of.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}))
        # Dask logs a traceback for each failure that we report in one line.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        client = _connected(address)
        stack.callback(client.close)
        submit, counts = partial(_submit, client.get_executor(pure=False)), _thread_counts(client, address)
        try:
            yield Workers(submit, partial(next, counts))
        except KilledWorker as error:
            raise MaskSpeechError(
                f"the workers of {address} keep dying; see their logs. A rerun takes up what is finished"
            ) from error
        except CrashError as error:
            raise CrashError(f"{error}. A rerun takes up what is finished") from error
        except (CancelledError, OSError, RuntimeError, ModuleNotFoundError) as error:
            if isinstance(error, CancelledError) or client.status != "running":
                raise MaskSpeechError(
                    f"the scheduler at {address} was lost; a rerun takes up what is finished"
                ) from error
            if isinstance(error, ModuleNotFoundError) and str(error.name).startswith("maskspeech"):
                raise MaskSpeechError(
                    f"a worker of {address} cannot load the work ({error}); install maskspeech there"
                ) from error
            raise


def _submit(executor: Executor, task: Callable[[], Any]) -> Future[Any]:
    """Dask gets bytes and a local function, which travels as code and needs no maskspeech to be loaded.

    A task that Dask itself could not unpickle would bring down the worker that got it.
    """
    needed, folder = __version__, str(Path.cwd())

    def on_worker(packed: bytes) -> Any:
        from maskspeech.support import errors, version
        from maskspeech.support.parallel.workers import own_child

        if (found := version.__version__) != needed:
            raise errors.MaskSpeechError(f"a worker has maskspeech {found}, and this run needs {needed}")
        own_child().folder = folder
        return pickle.loads(packed)()

    return executor.submit(on_worker, pickle.dumps(task))


def _connected(address: str) -> Any:
    import dask
    from distributed import Client
    from distributed.comm.addressing import get_address_host_port

    try:
        get_address_host_port(address)
    except (ValueError, NotImplementedError) as error:
        raise UsageError(f"--scheduler needs an address like tcp://host:8786, not {address!r}") from error
    timeout = dask.config.get("distributed.comm.timeouts.connect")
    timeout = _CONNECT_SECONDS if timeout == _DASK_CONNECT_DEFAULT else timeout
    try:
        return Client(address, timeout=timeout, set_as_default=False)
    except Exception as error:  # Dask raises all kinds of errors if another program has that port.
        cause = str(error.__cause__ or error).rpartition(">: ")[2]  # This drops the connector's repr.
        raise MaskSpeechError(
            f"no Dask scheduler answers at {address} ({cause}); "
            "check the address that `dask scheduler` printed"
        ) from error


def _thread_counts(client: Any, address: str) -> Iterator[int]:
    """Counts the cluster's threads now and then. With none, it gives 1, so that a task waits for one."""
    count, due = None, 0.0
    while client.status == "running":
        if time.monotonic() >= due:
            try:
                before, count = count, sum(client.nthreads().values())
            except OSError:
                break
            if not count and before != 0:
                _log.warning("%s has no workers; waiting for `dask worker %s`", address, address)
            due = time.monotonic() + RECOUNT_SECONDS
        yield count or 1
    raise CancelledError
