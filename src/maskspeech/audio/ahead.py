"""Decoding in a second thread, while the caller works on what is decoded already."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_BLOCKS_WITHOUT_A_THREAD = 1  # A short clip is read sooner than a thread is started.
_BLOCKS_AHEAD = 6  # At 44.1 kHz, these last as long as a batch of chunks.


def read_ahead(blocks: Generator[T, None, None]) -> Generator[T, None, None]:
    """Yields the same blocks, and raises the same errors in the same place."""
    with closing(blocks):
        yield from islice(blocks, _BLOCKS_WITHOUT_A_THREAD)
        if (block := next(blocks, None)) is None:
            return
        thread = ThreadPoolExecutor(1)
        try:
            coming = deque(thread.submit(next, blocks, None) for _ in range(_BLOCKS_AHEAD))
            while block is not None:
                yield block
                block = coming.popleft().result()
                coming.append(thread.submit(next, blocks, None))
        finally:
            thread.shutdown(cancel_futures=True)
