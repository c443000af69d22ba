"""What masks take from the voice. No two draws are alike, so that no detector can learn one curve."""

import logging
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from maskspeech.simulation.curves import FLAT, GRID_HZ, Curve, bell, log_uniform, ripple, shelf
from maskspeech.simulation.measured import measured_curves, names_a_file
from maskspeech.support.errors import UsageError

MaskFamily = Callable[[np.random.Generator], Curve]

_LEAST_DEPTH_TO_SCALE = 0.1  # dB
# Typical of published measurements, less the narrow notches that belong to a measuring rig.
_HZ = (250, 500, 900, 1500, 2000, 3000, 4000, 5000, 6000, 7000)
NAMED_CURVES = {
    "surgical": Curve(_HZ, (0, 0, 0, -0.2, -0.8, -2.7, -4.8, -5.5, -4.3, -3.5)),
    "ffp2": Curve(_HZ, (0, 0, -0.3, -0.9, -3.4, -6.2, -7.2, -6.8, -5.4, -5.0)),
    "cloth": Curve(_HZ, (0, 0, 0, -1.0, -2.8, -5.8, -7.5, -8.0, -8.2, -7.4)),
    "transparent": Curve(_HZ, (0, 1.0, 3.0, -3.0, -7.5, -11.0, -12.0, -12.5, -12.0, -12.0)),
}
NAMED_CURVES["n95"] = NAMED_CURVES["ffp2"]

_log = logging.getLogger(__name__)


def random_mask(rng: np.random.Generator, depth_db: tuple[float, float] = (3, 10)) -> Curve:
    """A shelf or a slope that starts above 1 kHz, with the resonances of fabric and cavity on top."""
    if rng.random() < 0.65:
        loss = shelf(log_uniform(rng, 1500, 4200), rng.uniform(0.6, 2.0))
    else:
        start = log_uniform(rng, 700, 2500)
        loss = (np.maximum(GRID_HZ - start, 0) / (5500 - start)) ** rng.uniform(0.5, 1.3)
    loss = loss * np.exp(rng.uniform(0, 0.3) * ripple(rng, log_uniform(rng, 400, 2500)))
    if rng.random() < 0.4:  # A moulded mask has a dip, with some recovery above it.
        loss = loss + rng.uniform(0.1, 0.7) * bell(log_uniform(rng, 1900, 5000), rng.uniform(0.3, 1.0))
    curve = Curve(GRID_HZ, -loss).with_depth(rng.uniform(*depth_db))
    stiff = rng.random() < 0.3  # A stiff mask rings below the frequencies that it blocks.
    ring = (
        stiff * rng.uniform(0, 0.3) * curve.depth * bell(log_uniform(rng, 400, 1200), rng.uniform(0.6, 1.2))
    )
    return Curve(GRID_HZ, curve.at(GRID_HZ) + ring)


def refitted(curve: Curve, rng: np.random.Generator) -> Curve:
    """Vary a curve a little, as when the same mask is put on again."""
    return Curve(GRID_HZ, curve.at(GRID_HZ) * (rng.uniform(0.9, 1.1) + 0.06 * ripple(rng, 1200)))


def _no_mask(rng: np.random.Generator) -> Curve:
    return FLAT


def mask_curve(name: str, choices: Iterable[str] = NAMED_CURVES) -> Curve:
    """Gives a typical mask's curve by its name, or reads a measured one from FILE or FILE:NAME."""
    if name.lower() in NAMED_CURVES:
        return NAMED_CURVES[name.lower()]
    if not names_a_file(name):
        raise UsageError(f"there is no mask {name!r}, nor such a file; choose from {', '.join(choices)}")
    (curve,) = measured_curves(name, only_one=True).values()
    return curve


def mask_family(name: str, depth_db: tuple[float, float] | None = None) -> MaskFamily:
    """Choose masks by name, or by the file of a measured curve. `depth_db` is a range to scale them to."""
    family: MaskFamily = random_mask if name.lower() == "random" else _no_mask
    if name.lower() not in ("random", "none"):
        curve = mask_curve(name, ("random", *NAMED_CURVES, "none"))
        for warning in curve.warnings:
            _log.warning("%s: %s", name, warning)
        family = partial(refitted, curve)
    if depth_db and family(np.random.default_rng(0)).depth < _LEAST_DEPTH_TO_SCALE:
        raise UsageError(
            f"the mask {name!r} takes next to nothing, so it cannot be made {depth_db[1]:g} dB deep"
        )
    return partial(_scaled, family, depth_db) if depth_db else family


def _scaled(family: MaskFamily, depth_db: tuple[float, float], rng: np.random.Generator) -> Curve:
    return family(rng).with_depth(rng.uniform(*depth_db))
