"""Energy and zero crossings, from the unwindowed signal."""

import numpy as np

from maskspeech.audio import Samples
from maskspeech.features.descriptors.lanes import WIDTH, filled, kernel, load, store, where
from maskspeech.features.descriptors.spectra import HOP, LONG, SHORT

_SHORT_HOPS, _LONG_HOPS = len(SHORT.window) // HOP, len(LONG.window) // HOP


def rms_and_zero_crossings(hops: Samples) -> tuple[Samples, Samples]:
    """Return the RMS of the short frames (n, 99), and the zero-crossing rate of the long ones (n, 95)."""
    squares, crossings, at_first, at_last = _hop_sums(hops)
    energy = sum(squares[:, hop : hop + SHORT.frames] for hop in range(_SHORT_HOPS))
    count = sum(crossings[:, hop : hop + LONG.frames] for hop in range(_LONG_HOPS))
    # A frame's first and last samples lack a neighbour, and are not counted.
    count = count - at_first[:, : LONG.frames] - at_last[:, _LONG_HOPS - 1 :][:, : LONG.frames]
    return np.sqrt(energy / len(SHORT.window)), count / len(LONG.window)


@kernel
def _hop_sums(hops: Samples) -> Samples:
    """Measure each hop's energy and zero crossings, and whether its first and last samples are crossings."""
    sums = np.empty((4, len(hops), hops.shape[2] - WIDTH), np.float32)
    for chunk in range(len(hops)):
        for hop in range(0, sums.shape[2], WIDTH):
            squares = crossings = crossing = filled(hops, 0)
            # For hop 0 this reads padding, which reaches only a sample that no frame counts.
            earlier, sample = load(hops, (chunk, HOP - 1, hop - 1)), load(hops, (chunk, 0, hop))
            for offset in range(1, HOP + 1):
                later = load(hops, (chunk, offset, hop) if offset < HOP else (chunk, 0, hop + 1))
                through_zero = (sample == 0) & (earlier * later <= 0)
                crossing = where((earlier * sample < 0) | through_zero, 1, 0)
                if offset == 1:
                    store(sums, (2, chunk, hop), crossing)
                crossings += crossing
                squares += sample * sample
                earlier, sample = sample, later
            store(sums, (0, chunk, hop), squares)
            store(sums, (1, chunk, hop), crossings)
            store(sums, (3, chunk, hop), crossing)
    return sums
