"""100 real-time streams for 2 minutes, against a server that this script starts on the loopback.

Usage: python benchmarks/streams.py DATA    (Linux)
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import numpy as np
from websockets.asyncio.client import connect

from maskspeech.audio import RATE, find_audio, read

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import serving

STREAMS, SECONDS, BLOCKS_A_SECOND = 100, 120, 10


async def talk(url, pcm, start):
    """How long after the end of its second each update came, and whether the result did."""

    async def send(socket):
        for number, block in enumerate(pcm.reshape(SECONDS * BLOCKS_A_SECOND, -1), 1):
            await asyncio.sleep(start + number / BLOCKS_A_SECOND - time.monotonic())
            await socket.send(block.tobytes())
        await socket.send("close")

    delays, finished = [], False
    async with connect(url, proxy=None) as socket, asyncio.TaskGroup() as tasks:
        tasks.create_task(send(socket))
        async for text in socket:
            message = json.loads(text)
            finished = message["type"] == "result"
            if message["type"] == "update":
                delays.append(time.monotonic() - start - message["time"])
    return delays, finished


async def memory_mb(pid):
    sizes = []
    for _ in range(6):
        await asyncio.sleep(SECONDS / 6)
        sizes.append(round(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6))
    return sizes


async def load(server, speech):
    rng = np.random.default_rng(0)
    start = time.monotonic() + 3
    offsets = rng.integers(len(speech) - SECONDS * RATE, size=STREAMS)
    talks = (
        talk(server.stream_url, speech[at : at + SECONDS * RATE], start + rng.random()) for at in offsets
    )
    sizes, *outcomes = await asyncio.gather(memory_mb(server.process.pid), *talks)
    delays = 1000 * np.concatenate([delays for delays, _ in outcomes])
    median, p99, most = np.percentile(delays, (50, 99, 100))
    print(f"{sum(done for _, done in outcomes)} of {STREAMS} streams finished, with {len(delays)} updates")
    print(f"delay: median {median:.0f} ms, 99 % {p99:.0f}, most {most:.0f}")
    print(f"the server's memory every {SECONDS // 6} s, in MB: {sizes}")


if __name__ == "__main__":
    files = find_audio(Path(sys.argv[1]) / "english-long")[::6]
    with serving() as running:
        asyncio.run(load(running, (np.concatenate([read(path) for path in files]) * 32767).astype("<i2")))
