"""Real-time streams of 100-ms messages, against a server that this script starts on the loopback.

Usage: python benchmarks/streams.py DATA [--streams 500] [--seconds 120] [--compare] [--ramp SECONDS]

An update's delay counts from the moment at which its second had been spoken, so it includes any lateness of
this script, which shares the machine. To find the most that the server holds, offer too many, as with
--streams 1200: those that it refuses, or turns away before an update, are counted apart.
"""

import argparse
import heapq
import io
import json
import selectors
import socket
import sys
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import psutil
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

from maskspeech.audio import RATE, find_audio, read
from maskspeech.audio.writer import encode
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.wearing import wear

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import serving

BLOCKS_A_SECOND = 10
BLOCK_BYTES = 2 * RATE // BLOCKS_A_SECOND
TARGET_MS = 250
PATIENCE_SECONDS = 60  # for the results, after the last message


class Talker:
    """One stream. It uses no asyncio, which would take as much of the machine as the server does."""

    def __init__(self, url, pcm, start):
        self.protocol, self.pcm, self.start = ClientProtocol(parse_uri(url)), pcm, start
        self.socket, self.sent, self.unsent = None, 0, b""
        self.delays, self.result_delay, self.refused, self.ended = [], None, False, False

    def connect(self):
        self.socket = socket.create_connection((self.protocol.uri.host, self.protocol.uri.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.setblocking(False)
        self.protocol.send_request(self.protocol.connect())

    def speak(self, now):
        """Send all that has been spoken by now. False once there is no more to send."""
        spoken = min(int((now - self.start) * BLOCKS_A_SECOND + 1e-6) * BLOCK_BYTES, len(self.pcm))
        while self.protocol.state is State.OPEN and self.sent < spoken:
            self.protocol.send_binary(self.pcm[self.sent : self.sent + BLOCK_BYTES])
            self.sent += BLOCK_BYTES
            if self.sent == len(self.pcm):
                self.protocol.send_text(b"close")
        self.flush()
        return self.sent < len(self.pcm) or bool(self.unsent)

    def flush(self):
        self.unsent += b"".join(self.protocol.data_to_send())
        try:
            self.unsent = self.unsent and self.unsent[self.socket.send(self.unsent) :]
        except BlockingIOError:
            pass
        except ConnectionError:
            self.unsent = b""

    def hear(self):
        try:
            data = self.socket.recv(1 << 16)
        except ConnectionError:
            data = b""
        self.protocol.receive_data(data)
        for event in self.protocol.events_received():
            if isinstance(event, Frame) and event.opcode is Opcode.TEXT:
                message, elapsed = json.loads(event.data), time.monotonic() - self.start
                if message["type"] == "update":
                    self.delays.append(elapsed - message["time"])
                elif message["type"] == "result" and message["duration"] * 2 * RATE == len(self.pcm):
                    self.result_delay = elapsed - message["duration"]
        self.flush()
        close = self.protocol.close_rcvd
        self.refused = bool(close and close.code == 1013)
        self.ended = bool(close) or not data


def talk(talkers, deadline):
    due, left = [(talker.start, number) for number, talker in enumerate(talkers)], len(talkers)
    heapq.heapify(due)
    with selectors.DefaultSelector() as selector:
        while left and (now := time.monotonic()) < deadline:
            while due and due[0][0] <= now:
                when, number = heapq.heappop(due)
                talker = talkers[number]
                if talker.socket is None:
                    talker.connect()
                    selector.register(talker.socket, selectors.EVENT_READ, talker)
                if not talker.ended and talker.speak(now):
                    heapq.heappush(due, (when + 1 / BLOCKS_A_SECOND, number))
            for key, _ in selector.select(due[0][0] - time.monotonic() if due else 1):
                key.data.hear()
                if key.data.ended:
                    selector.unregister(key.fileobj).fileobj.close()
                    left -= 1


def keep_comparing(url, speech, stop, seconds):
    """One comparison of a minute's pair after another."""
    files = {}
    for side, samples in {"clear": speech, "masked": wear(speech, NAMED_CURVES["cloth"])}.items():
        encode(file := io.BytesIO(), samples, RATE, "flac", "flac")
        files[side] = file.getvalue()
    while not stop.is_set():
        start = time.monotonic()
        answer = httpx.post(f"{url}v1/compare", files=files, timeout=None, trust_env=False)
        if not stop.is_set():
            answer.raise_for_status()
            seconds.append(round(time.monotonic() - start))


def cpu_seconds(processes):
    return np.array([sum(each.cpu_times()[:2]) for each in processes])


def report(talkers, server_cpu, own_cpu):
    taken = [talker for talker in talkers if not talker.refused]
    results = [talker.result_delay for talker in taken if talker.result_delay is not None]
    print(
        f"{len(results)} finished, {len(taken) - len(results)} dropped, {len(talkers) - len(taken)} refused"
    )
    delays = 1000 * np.concatenate([talker.delays for talker in taken])
    median, p99, most = np.percentile(delays, (50, 99, 100))
    print(f"{len(delays)} updates, {np.mean(delays <= TARGET_MS):.2%} of them within {TARGET_MS} ms")
    print(f"delay: median {median:.0f} ms, 99 % {p99:.0f}, most {most:.0f}")
    print(f"the last result came {max(results, default=np.nan):.1f} s after its stream's end")
    seconds = sum(len(talker.delays) for talker in talkers)
    main, workers, own = 1000 / seconds * np.array([server_cpu[0], sum(server_cpu[1:]), own_cpu])
    print(f"CPU ms for a second of one stream: server {main:.2f}, its workers {workers:.2f}, ours {own:.2f}")


def main(options):
    files = find_audio(options.data / "english-long")[::6]
    speech = np.concatenate([read(path) for path in files])
    pcm, rng = memoryview((speech * 32767).astype("<i2").tobytes()), np.random.default_rng(0)
    stop, comparisons = threading.Event(), []
    with serving("--max-streams", options.streams) as server:
        process = psutil.Process(server.process.pid)
        if options.compare:
            arguments = (server.url, speech[: 60 * RATE], stop, comparisons)
            threading.Thread(target=keep_comparing, args=arguments).start()
        start, talkers = time.monotonic() + 2, []
        for joins in rng.uniform(0, options.ramp, options.streams):
            size = 2 * RATE * (options.seconds + int(options.ramp - joins))  # so all talk for --seconds
            first = 2 * rng.integers((len(pcm) - size) // 2)
            talkers.append(Talker(server.stream_url, pcm[first : first + size], start + joins))
        family = [process, *process.children()]
        server_cpu, own_cpu = cpu_seconds(family), time.thread_time()
        talk(talkers, start + options.ramp + options.seconds + PATIENCE_SECONDS)
        stop.set()
        report(talkers, cpu_seconds(family) - server_cpu, time.thread_time() - own_cpu)
        print(
            f"the server's memory at the end: {sum(each.memory_info().rss for each in family) / 1e6:.0f} MB"
        )
        if options.compare:
            print(f"a comparison was always running; those that ended took {comparisons} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--streams", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=120, help="for which all the streams talk at once")
    parser.add_argument("--ramp", type=float, default=1, help="the seconds over which they join")
    parser.add_argument("--compare", action="store_true", help="keep a comparison running meanwhile")
    main(parser.parse_args())
