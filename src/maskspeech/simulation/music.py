"""Random instrumental music, from which a network learns what is not speech."""

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import RATE, Samples
from maskspeech.simulation import channels
from maskspeech.simulation.curves import GRID_HZ, Curve, bell, log_uniform, ripple

Wave = NDArray[np.float64]

_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 6, 7, 10), tuple(range(12)))
_CYCLE = 1024  # samples in a wavetable
_BELL_PARTIALS = np.array([1, 2.76, 3.9, 5.4, 8.9])


class _Instrument:
    def __init__(self, rng: np.random.Generator) -> None:
        sustained = rng.random() < 0.6  # It is bowed or blown, and not plucked or struck.
        resonance = rng.uniform(0, 25) * bell(log_uniform(rng, 300, 3000), rng.uniform(0.8, 3))
        self.body = Curve(GRID_HZ, resonance + rng.uniform(0, 5) * ripple(rng, log_uniform(rng, 100, 1000)))
        self.slope = rng.uniform(0.3, 2.5)  # The harmonics weaken with this power of their number.
        self.even_harmonics = 1 if rng.random() < 0.8 else 0.1
        self.attack_seconds = log_uniform(rng, 0.015, 0.15) if sustained else 0.003
        self.decay_seconds = log_uniform(rng, 0.5, 8) if sustained else log_uniform(rng, 0.08, 1)
        # These two are shares of the pitch. A note starts below its pitch by the scoop.
        self.vibrato = sustained * rng.choice((0, rng.uniform(0, 0.02)))
        self.scoop = sustained * rng.choice((0, rng.uniform(0, 0.08)))
        self.breath = log_uniform(rng, 0.001, 0.08)
        self.players = int(rng.choice((1, 1, 3))) if sustained else 1
        self.struck_metal = not sustained and rng.random() < 0.25


def random_music(rng: np.random.Generator, seconds: float) -> Samples:
    """One to four instruments in one key and tempo, often with drums and in a hall."""
    length, beat = round(seconds * RATE), rng.uniform(0.3, 0.9)
    scale = np.add.outer(np.arange(0, 108, 12), _SCALES[rng.integers(len(_SCALES))]).ravel()
    pitches_hz = 30 * 2 ** (rng.random() + scale / 12)
    parts = [_part(rng, length, beat, pitches_hz) for _ in range(rng.choice((1, 1, 2, 3, 4)))]
    if rng.random() < 0.35:
        parts.append(_drums(rng, length, beat))
    mix = sum(part / (part.std() + 1e-9) * log_uniform(rng, 0.3, 1) for part in parts)
    music = np.asarray(mix, np.float32)
    for _ in range(rng.integers(3)):
        music = channels.reverberated(music, channels.random_room(rng))
    return music


def _part(rng: np.random.Generator, length: int, beat: float, pitches_hz: Wave) -> Wave:
    """A melody, a bass line or chords."""
    instrument = _Instrument(rng)
    centre = int(np.searchsorted(pitches_hz, log_uniform(rng, 50, 1200)))
    chord = (0,) if rng.random() < 0.65 else (0, 2, 4)
    held, rests, pace = log_uniform(rng, 0.5, 2), rng.uniform(0, 0.3), rng.choice((0.25, 0.5, 1))
    sound, start, step = np.zeros(length), 0, 0
    while start < length:
        duration = beat * pace * rng.choice((1, 1, 1, 2, 2, 3, 4)) * rng.uniform(0.9, 1.1)
        step = int(np.clip(step + rng.integers(-3, 4), -7, 7))
        if not start or rng.random() > rests:
            for interval in chord:
                hz = pitches_hz[np.clip(centre + step + interval, 0, len(pitches_hz) - 1)]
                note = _note(rng, instrument, hz, min(duration * held, 2.5))[: length - start]
                sound[start : start + len(note)] += note * log_uniform(rng, 0.4, 1)
        start += round(duration * RATE)
    return sound


def _note(rng: np.random.Generator, instrument: _Instrument, hz: float, seconds: float) -> Wave:
    release = log_uniform(rng, 0.01, 0.08)
    time = np.arange(round((seconds + 4 * release) * RATE)) / RATE
    envelope = -np.expm1(-time / instrument.attack_seconds)
    envelope *= np.exp(-time / instrument.decay_seconds - np.maximum(time - seconds, 0) / release)
    if instrument.struck_metal:
        ratios = _BELL_PARTIALS[hz * _BELL_PARTIALS < RATE / 2, None]
        ringing = np.sin(2 * np.pi * hz * ratios * time) * np.exp(-ratios * time) * ratios**-instrument.slope
        return envelope * ringing.sum(axis=0)
    numbers = np.arange(1, max(2, min(_CYCLE // 4, int(0.47 * RATE / hz))))
    strengths = numbers**-instrument.slope * np.sqrt(instrument.body.power_gain(numbers * hz))
    strengths[1::2] *= instrument.even_harmonics
    harmonics = strengths * np.exp(rng.normal(0, 0.3, len(numbers)) + 2j * np.pi * rng.random(len(numbers)))
    # A note is brightest when it is loudest.
    bright, dull = (np.fft.irfft(np.append(0, each), _CYCLE) for each in (harmonics, harmonics / numbers))
    sound = np.zeros(len(time))
    for _ in range(instrument.players):
        wobble = instrument.vibrato * np.sin(2 * np.pi * (rng.uniform(4.5, 7) * time + rng.random()))
        drift = np.interp(time, np.linspace(0, time[-1], 5), rng.normal(0, 0.003, 5))
        pitch = hz * (1 + wobble + drift - instrument.scoop * np.exp(-time / 0.04))
        phase = (np.cumsum(pitch) * _CYCLE / RATE).astype(int) % _CYCLE
        sound += envelope * bright[phase] + (1 - envelope) * dull[phase]
    return envelope * (sound / sound.std() + instrument.breath * rng.normal(size=len(time)))


def _drums(rng: np.random.Generator, length: int, beat: float) -> Wave:
    time = np.arange(RATE // 2) / RATE
    skin = np.sin(2 * np.pi * log_uniform(rng, 45, 200) * (time - 0.03 * np.expm1(-time / 0.03)))
    snare = rng.normal(size=len(time)) + np.sin(2 * np.pi * rng.uniform(150, 300) * time)
    cymbal = np.diff(rng.normal(size=len(time) + 2), 2)
    sound = np.zeros(length + len(time))
    for drum, chance in ((skin, 0.3), (snare, 0.25), (cymbal, 0.7)):
        hit = drum / drum.std() * np.exp(-time / log_uniform(rng, 0.02, 0.2)) * log_uniform(rng, 0.1, 1)
        for start in range(0, length, round(beat * RATE / 2)):
            sound[start : start + len(hit)] += hit * rng.uniform(0.4, 1) * (rng.random() < chance)
    return sound[:length]
