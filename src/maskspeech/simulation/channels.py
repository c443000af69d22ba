"""What lies between the mouth and the file: room, noise, microphone and codec."""

import io
from dataclasses import dataclass

import av
import numpy as np
from numpy.typing import NDArray
from scipy.signal import fftconvolve, firwin2

from maskspeech.audio import RATE, Samples, resample
from maskspeech.audio.writer import encode
from maskspeech.simulation.curves import FLAT, GRID_HZ, Curve, bell, log_uniform, ripple, shelf

_FILTER_TAPS = 257


@dataclass(frozen=True)
class Codec:
    container: str
    encoder: str
    bit_rate: int


CODECS = (Codec("ogg", "libopus", 24_000), Codec("mp3", "libmp3lame", 48_000), Codec("mp4", "aac", 48_000))


class RandomChannel:
    def __init__(self, rng: np.random.Generator) -> None:
        self._microphone = random_microphone(rng)
        self._room = random_room(rng) if rng.random() < 0.5 else None
        self._noise_colour, self._snr_db = random_noise_colour(rng), rng.uniform(25, 50)
        self._codec = CODECS[rng.integers(len(CODECS))] if rng.random() < 0.3 else None

    def transmit(self, samples: Samples, speech_rms: float, rng: np.random.Generator) -> Samples:
        """`speech_rms` is that of the clear speech, so that the noise is as loud with a mask as without."""
        if self._room is not None:
            samples = reverberated(samples, self._room)
        noise = filtered(rng.normal(size=len(samples)).astype(np.float32), self._noise_colour)
        noise *= speech_rms * 10 ** (-self._snr_db / 20) / rms(noise)
        samples = filtered(samples + noise, self._microphone)
        return through_codec(samples, self._codec) if self._codec else samples


def random_microphone(rng: np.random.Generator, strength: float = 1.0) -> Curve:
    """A tilt, a presence peak, ripples and a bass cut. As many are bright as dull."""
    db = rng.normal(0, 0.7) * np.log2(GRID_HZ / 1000)
    db += rng.normal(0, 2.0) * bell(log_uniform(rng, 2000, 7000), rng.uniform(0.5, 1.5))
    db += rng.uniform(0, 1.5) * ripple(rng, log_uniform(rng, 400, 2000))
    db += rng.normal(-2, 4) * (1 - shelf(log_uniform(rng, 80, 300), 1.5))
    return Curve(GRID_HZ, strength * db)


def random_room(rng: np.random.Generator) -> Samples:
    """The direct sound, then a diffuse tail whose highs die sooner."""
    response = _diffuse_tail(rng, rng.uniform(0.15, 0.6)) * 10 ** (-rng.uniform(3, 18) / 20)
    response[0] = 1
    return (response / np.linalg.norm(response)).astype(np.float32)


def _diffuse_tail(rng: np.random.Generator, decay_seconds: float) -> NDArray[np.float64]:
    time = np.arange(round(decay_seconds * RATE)) / RATE
    diffuse = rng.normal(size=len(time))
    lows = np.convolve(diffuse, (0.25, 0.5, 0.25), "same")
    tail = lows * 1e-3 ** (time / decay_seconds) + (diffuse - lows) * 1e-3 ** (time / (0.7 * decay_seconds))
    tail[: rng.integers(30, 130)] = 0
    return tail / np.linalg.norm(tail)


def random_positions(rng: np.random.Generator) -> tuple[Samples, Samples]:
    """Two impulse responses in one room: from near the microphone, and after moving back or turning away.

    The diffuse sound is as loud from anywhere. Only the direct sound weakens, and a turned head takes its
    highs first.
    """
    decay_seconds, near_db = rng.uniform(0.2, 0.8), rng.uniform(6, 18)
    turned = rng.random() < 0.5
    shadow = -turned * rng.uniform(4, 14) * shelf(log_uniform(rng, 1200, 3500), 3.5)
    further = Curve(GRID_HZ, shadow - (rng.uniform(1, 4) if turned else rng.uniform(4, 12)))
    wall_loss = Curve(GRID_HZ, -rng.uniform(0, 5) * shelf(3000, 3))
    responses = []
    for direct in (FLAT, further):
        impulse = np.zeros(round(decay_seconds * RATE), np.float32)
        impulse[_FILTER_TAPS // 8] = 1
        echoes = _diffuse_tail(rng, decay_seconds)
        echoes[rng.integers(50, 400, 4)] += rng.normal(0, 0.3, 4)  # These come from the table and the walls.
        echoes *= 10 ** (-near_db / 20) / np.linalg.norm(echoes)
        responses.append(filtered(impulse, direct) + filtered(echoes.astype(np.float32), wall_loss))
    return responses[0], responses[1]


def random_noise_colour(rng: np.random.Generator) -> Curve:
    """Draw a spectrum between that of white and that of brown noise."""
    return Curve(GRID_HZ, -rng.uniform(0, 6) * np.log2(GRID_HZ / 1000) + 2 * ripple(rng, 1000))


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def reverberated(samples: Samples, room: Samples) -> Samples:
    return fftconvolve(samples, room)[: len(samples)]


def filtered(samples: Samples, curve: Curve) -> Samples:
    hz = np.concatenate([[0], GRID_HZ])
    taps = firwin2(_FILTER_TAPS, hz, np.sqrt(curve.power_gain(hz)), fs=RATE)
    return fftconvolve(samples, taps.astype(np.float32), "same")


def through_codec(samples: Samples, codec: Codec) -> Samples:
    file = io.BytesIO()
    # The tail of silence flushes the codec's delay, and leaves something to decode of the shortest clip.
    encode(file, np.pad(samples, (0, RATE // 4)), RATE, codec.container, codec.encoder, codec.bit_rate)
    file.seek(0)
    with av.open(file, "r") as container:
        frames = list(container.decode(audio=0))
    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames], dtype=np.float32)
    return resample(decoded, frames[0].sample_rate, RATE)[: len(samples)]
