"""Framing and power spectra.

Spectra are kept as (chunks, groups, bins, 8): frame t is lane t % 8 of group t // 8. Lanes past a chunk's
last frame hold finite values of no meaning. The FFT is written here because it then works in that layout,
with the window and the squaring in the same pass, several times faster than a library's.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import CHUNK_SAMPLES, Samples
from maskspeech.features.descriptors.lanes import WIDTH, Lanes, filled, helper, kernel, load, store

HOP = 160
PCM_PEAK = 32767  # openSMILE scales floats up by 32768, and back down by this
_HOPS = CHUNK_SAMPLES // HOP
_PADDED_HOPS = _HOPS + 12  # room for the lanes past the last frame


class Framing(NamedTuple):
    window: Samples
    frames: int  # in a chunk
    fft_size: int
    emphasis: float
    twiddles: Samples  # (fft_size, 2): cos and −sin of 2π k / fft_size
    bit_reversed: NDArray[np.uint32]  # (fft_size / 2 + 1,), periodic


def _framing(window: NDArray[np.float64], fft_size: int, emphasis: float = 0.0) -> Framing:
    angles = 2 * np.pi * np.arange(fft_size) / fft_size
    twiddles = np.stack([np.cos(angles), -np.sin(angles)], axis=1).astype(np.float32)
    bits = fft_size.bit_length() - 2
    order = np.array([*(int(f"{index:0{bits}b}"[::-1], 2) for index in range(fft_size // 2)), 0], np.uint32)
    frames = (CHUNK_SAMPLES - len(window)) // HOP + 1
    return Framing(window.astype(np.float32), frames, fft_size, emphasis, twiddles, order)


SHORT = _framing(np.hamming(320), 512)
LONG = _framing(np.exp(-0.5 * ((np.arange(960) - 479.5) / 191.8) ** 2), 1024)
HTK = _framing(np.hamming(400), 512, emphasis=0.97)


def to_pcm(chunks: Samples) -> Samples:
    """Convert to whole numbers on the 16-bit scale as openSMILE does, but without wrapping at full scale."""
    pcm = np.multiply(chunks, np.float32(32768), order="C")
    return np.trunc(pcm, out=pcm)


@kernel
def by_hop(pcm: Samples) -> Samples:
    """(n, 16000) → (n, 160, hops), scaled to ±1, so that neighbouring frames lie side by side."""
    hops = np.empty((len(pcm), HOP, _PADDED_HOPS), np.float32)
    for chunk in range(len(pcm)):
        for offset in range(HOP):
            for hop in range(_HOPS):
                hops[chunk, offset, hop] = pcm[chunk, hop * HOP + offset]
            for hop in range(_HOPS, _PADDED_HOPS):
                hops[chunk, offset, hop] = 0
            for hop in range(0, _PADDED_HOPS, WIDTH):
                store(hops, (chunk, offset, hop), load(hops, (chunk, offset, hop)) / PCM_PEAK)
    return hops


@kernel
def power_spectra(hops: Samples, framing: Framing) -> Samples:
    """Return unnormalised power spectra, as (n, groups, fft_size / 2 + 1, 8)."""
    window, frames, size, emphasis, twiddles, order = framing
    groups = -(-frames // WIDTH)
    power = np.empty((len(hops), groups, size // 2 + 1, WIDTH), np.float32)
    # A real frame, read as half as many complex numbers: even samples are real parts, odd ones imaginary.
    work = np.empty(size * WIDTH, np.float32)
    for chunk in range(len(hops)):
        for group in range(groups):
            earlier = load(hops, (chunk, 0, group * WIDTH))
            for start in range(0, len(window), HOP):
                hop = group * WIDTH + start // HOP
                for offset in range(min(HOP, len(window) - start)):
                    sample = load(hops, (chunk, offset, hop))
                    windowed = (sample - earlier * emphasis) * window[np.uint64(start + offset)]
                    store(work, (start + offset) * WIDTH, windowed)
                    earlier = sample
            for row in range(len(window), size):
                store(work, row * WIDTH, filled(work, 0))
            _complex_fft(work, twiddles)
            _real_power(work, twiddles, order, power[chunk, group])
    return power


@helper
def _get(work: Samples, index: int) -> tuple[Lanes, Lanes]:
    return load(work, 2 * WIDTH * index), load(work, 2 * WIDTH * index + WIDTH)


@helper
def _put(work: Samples, index: int, real: Lanes, imaginary: Lanes) -> None:
    store(work, 2 * WIDTH * index, real)
    store(work, 2 * WIDTH * index + WIDTH, imaginary)


@helper
def _turned(real: Lanes, imaginary: Lanes, twiddles: Samples, turn: int) -> tuple[Lanes, Lanes]:
    cos, sin = twiddles[np.uint64(turn), 0], twiddles[np.uint64(turn), 1]
    return real * cos - imaginary * sin, real * sin + imaginary * cos


@helper
def _complex_fft(work: Samples, twiddles: Samples) -> None:
    """Transform in place, by radix-4 decimation in frequency. The result is in bit-reversed order."""
    count = len(twiddles) // 2
    span = count
    while span >= 4:
        quarter, step = span // 4, len(twiddles) // span
        for start in range(0, count, span):
            for offset in range(quarter):
                at, turn = start + offset, offset * step
                (ar, ai), (br, bi) = _get(work, at), _get(work, at + quarter)
                (cr, ci), (dr, di) = _get(work, at + 2 * quarter), _get(work, at + 3 * quarter)
                ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
                br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
                _put(work, at, ar + br, ai + bi)
                br, bi, cr, ci, dr, di = ar - br, ai - bi, cr + di, ci - dr, cr - di, ci + dr
                if turn:
                    br, bi = _turned(br, bi, twiddles, 2 * turn)
                    cr, ci = _turned(cr, ci, twiddles, turn)
                    dr, di = _turned(dr, di, twiddles, 3 * turn)
                _put(work, at + quarter, br, bi)
                _put(work, at + 2 * quarter, cr, ci)
                _put(work, at + 3 * quarter, dr, di)
        span = quarter
    if span == 2:
        for at in range(0, count, 2):
            (ar, ai), (br, bi) = _get(work, at), _get(work, at + 1)
            _put(work, at, ar + br, ai + bi)
            _put(work, at + 1, ar - br, ai - bi)


@helper
def _real_power(work: Samples, twiddles: Samples, order: Any, power: Samples) -> None:
    """Separate the spectra of the even and the odd samples, and combine them into the frame's spectrum."""
    top = len(twiddles) // 2
    for low in range(top // 2 + 1):
        (ar, ai), (br, bi) = _get(work, order[low]), _get(work, order[np.uint64(top - low)])
        even_real, even_imaginary = ar + br, ai - bi
        odd_real, odd_imaginary = _turned(ai + bi, br - ar, twiddles, low)
        real, imaginary = even_real + odd_real, even_imaginary + odd_imaginary
        store(power, low, (real * real + imaginary * imaginary) * 0.25)
        real, imaginary = even_real - odd_real, even_imaginary - odd_imaginary
        store(power, top - low, (real * real + imaginary * imaginary) * 0.25)
