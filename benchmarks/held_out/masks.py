"""Two families of masks that training never draws from, 3 to 10 dB deep."""

import csv

import numpy as np

from maskspeech.simulation.curves import GRID_HZ, Curve, log_uniform

DEPTH_DB = (3, 10)
AIR_DENSITY, SOUND_SPEED = 1.2, 343.0  # kg/m³, m/s


def measured_curves(data):
    header, *rows = csv.reader((data / "mask-attenuation-db.csv").read_text().splitlines())
    return [Curve(np.array(header[1:], float), np.array(row[1:], float)) for row in rows]


def measured_mask(curves, rng):
    return curves[rng.integers(len(curves))].with_depth(rng.uniform(*DEPTH_DB))


def physical_mask(rng):
    """Masks are drawn, never scaled, until one has about the depth that was drawn first."""
    depth = rng.uniform(*DEPTH_DB)
    while abs((curve := _sheet_before_a_cavity(rng)).depth - depth) > 0.25:
        pass
    return curve


def _sheet_before_a_cavity(rng):
    """The mouth drives a short cavity, closed by a limp porous sheet that leaks at its edge."""
    omega = 2 * np.pi * GRID_HZ
    mass = 1j * omega * log_uniform(rng, 0.05, 0.6)  # kg/m²
    flow_resistance = log_uniform(rng, 100, 3000)  # Pa s/m
    open_share, leak_length = log_uniform(rng, 0.005, 0.08), rng.uniform(0.005, 0.02)  # of the area; m
    leak = (1j * omega * AIR_DENSITY * leak_length + rng.uniform(5, 30)) / open_share
    # Air passes through the pores, moves the sheet, or goes round it.
    sheet = 1 / (1 / flow_resistance + 1 / mass + 1 / leak) / (AIR_DENSITY * SOUND_SPEED)
    wavenumber = omega / SOUND_SPEED
    piston = 1j * wavenumber * 0.85 * rng.uniform(0.03, 0.06)  # m, the radius that radiates
    radiation = piston / (1 + piston)
    phase = wavenumber * rng.uniform(0.003, 0.02)  # m, the cavity's depth

    def flow_out(load):
        return 1 / np.abs(np.cos(phase) + 1j * load * np.sin(phase))

    return Curve(GRID_HZ, 20 * np.log10(flow_out(radiation + sheet) / flow_out(radiation)))
