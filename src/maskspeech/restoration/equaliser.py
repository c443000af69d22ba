"""The inverse of a mask's curve, in the forms that other programs load."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio.writer import encode
from maskspeech.restoration.loss import inverse
from maskspeech.simulation.curves import Curve
from maskspeech.support.errors import UsageError
from maskspeech.support.storage import check_writable, whole_file, write_text

RESPONSE_RATE = 48_000
_RESPONSE_SAMPLES, _DESIGN_SAMPLES = 2048, 1 << 15
# Both programs draw straight lines between points on a logarithmic axis. Audacity reads 200 at most.
_POINTS_HZ = np.round(1000 * 10 ** (np.arange(-40, 53) / 40))


def check_equaliser_path(path: Path, overwrite: bool = False) -> None:
    """Before any long work, refuse a name that picks no format or that may belong to a recording."""
    _format(path)
    check_writable(path, overwrite)


def write_equaliser(path: Path, loss: Curve) -> str:
    """Write the gain that undoes `loss` (mask minus clear) to a path that `check_equaliser_path` has passed.

    Returns what the file is, in words.
    """
    description, write = _format(path)
    write(path, inverse(loss))
    return description


def _format(path: Path) -> tuple[str, Callable[[Path, Curve], None]]:
    if path.suffix.lower() == ".wav":
        return f"an impulse response at {RESPONSE_RATE // 1000} kHz", _write_impulse_response
    if path.suffix.lower() != ".txt":
        raise UsageError(
            f"{path} names no kind of equaliser file; use NAME.wav for an impulse response, "
            "NAME.txt for Equalizer APO, or NAME.audacity.txt for Audacity"
        )
    if "audacity" in path.name.lower():
        return "a preset for Audacity's Filter Curve EQ", _write_audacity
    return "settings for Equalizer APO (for Audacity, end the name in .audacity.txt)", _write_equalizer_apo


def _headroom_db(gain: Curve) -> float:
    """Live sound is turned down by the largest gain, so that it does not clip."""
    return float(np.ceil(10 * np.max(gain.db)) / 10)


def _write_equalizer_apo(path: Path, gain: Curve) -> None:
    points = "; ".join(f"{hz:.0f} {db:.2f}" for hz, db in zip(_POINTS_HZ, _at_points(gain), strict=True))
    lines = (
        "# Undoes a face mask. Written by maskspeech.",
        f"Preamp: {0 - _headroom_db(gain):.1f} dB",
        f"GraphicEQ: {points}",
    )
    write_text(path, "".join(f"{line}\r\n" for line in lines))


def _write_audacity(path: Path, gain: Curve) -> None:
    settings = [
        *(f'f{number}="{hz:.0f}"' for number, hz in enumerate(_POINTS_HZ)),
        'FilterLength="8191" InterpolateLin="0" InterpolationMethod="B-spline"',
        *(f'v{number}="{db:.2f}"' for number, db in enumerate(_at_points(gain))),
    ]
    write_text(path, f"FilterCurve:{' '.join(settings)}")


def _at_points(gain: Curve) -> NDArray[np.float64]:
    return gain.at(_POINTS_HZ).round(2) + 0.0  # never −0


def _write_impulse_response(path: Path, gain: Curve) -> None:
    """The filter has minimum phase, so that it delays live sound as little as possible."""
    db = gain.at(np.fft.rfftfreq(_DESIGN_SAMPLES, 1 / RESPONSE_RATE)) - _headroom_db(gain)
    cepstrum = np.fft.irfft(db * np.log(10) / 20)
    cepstrum[1 : _DESIGN_SAMPLES // 2] *= 2
    cepstrum[_DESIGN_SAMPLES // 2 + 1 :] = 0
    response = np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))[:_RESPONSE_SAMPLES]
    with whole_file(path, overwrite=True) as scratch, scratch.open("wb") as file:
        encode(file, response.astype(np.float32), RESPONSE_RATE, "wav", "pcm_s24le")
