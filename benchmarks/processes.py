"""Measuring a command in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maskspeech.audio import RATE

MASKSPEECH = Path(sys.executable).with_name("maskspeech")


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float  # with that of its worker processes
    peak_mb: float  # of its largest process, and never less than this one holds


def measure(*command):
    words = [str(part) for part in command]
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{log.read()}failed with status {status}: {' '.join(words)}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def write_wav(path, samples, seconds=None):
    """16-bit, repeated up to `seconds`."""
    pcm = np.round(np.clip(samples, -1, 1) * 32767).astype("<i2")
    length = round(seconds * RATE) if seconds else len(pcm)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for start in range(0, length, len(pcm)):
            file.writeframes(pcm[: length - start].tobytes())
    return path
