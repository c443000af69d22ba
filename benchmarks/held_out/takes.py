"""A speaker's speech, recorded with and without a mask under each condition."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from maskspeech.audio import RATE
from maskspeech.simulation.channels import filtered, rms
from maskspeech.simulation.curves import FLAT
from maskspeech.simulation.wearing import wear

from .conditions import NO_CHANNEL, added_conditions, decoys, noise, unchanged
from .masks import measured_mask, physical_mask

FAMILIES = ("measured", "physical")
WHOLE = "whole recording filtered, then noise at 30 dB SNR"
DRAWS, DRAWS_WITH_CHANNELS = 12, 2  # of a mask, for each speaker; the families take turns
REFERENCE_SECONDS, SHORTEST_TURN_SECONDS, SHORTEST_TIMELINE_SECONDS = 10, 5, 40


@dataclass(frozen=True)
class Take:
    """All versions hold the same words at the same times. A decoy has only `clear`."""

    condition: str
    family: str | None
    versions: dict  # clear, mask, reference, and with enough speech a timeline
    switches: tuple = ()  # seconds at which the timeline's mask goes on and off
    spoken: tuple = ()  # for each second; told by level, not by the detector's own gate


def takes(speaker, curves, ambiences, rng):
    level = rms(speaker.speech)
    for draw in range(DRAWS):
        speech = np.roll(speaker.speech, -rng.integers(len(speaker.speech)))
        family = FAMILIES[draw % 2]
        mask = measured_mask(curves, rng) if family == "measured" else physical_mask(rng)
        clear, masked = wear(speech, FLAT), wear(speech, mask)
        levels = speech.reshape(-1, RATE).std(axis=1)
        spoken = tuple(levels > 0.05 * np.percentile(levels, 90))
        channels = {NO_CHANNEL: (unchanged, unchanged)}
        worn = {}
        if draw < DRAWS_WITH_CHANNELS:
            channels |= added_conditions(rng, ambiences, level)
            # Training splits voice from floor as `wear` does, so one row does without that split.
            channels[WHOLE] = (noise(rng, ambiences[rng.integers(len(ambiences))], 30, level),) * 2
            worn[WHOLE] = filtered(speech, FLAT), filtered(speech, mask)
            for name, channel in decoys(rng, ambiences, level).items():
                yield Take(name, None, {"clear": _recorded(channel(clear), rng)})
        for name, (channel, reference_channel) in channels.items():
            versions = dict(
                zip(("clear", "mask"), map(channel, worn.get(name, (clear, masked))), strict=True)
            )
            same = reference_channel is channel
            versions["reference"] = versions["clear"] if same else reference_channel(clear)
            switches = ()
            if len(spoken) >= SHORTEST_TIMELINE_SECONDS:
                switches = _switches(len(spoken), rng)
                versions["timeline"] = _timeline(versions, switches)
            recorded = {version: _recorded(samples, rng) for version, samples in versions.items()}
            yield Take(name, family, recorded, switches, spoken)


def _switches(seconds, rng):
    count = rng.integers(4)
    while True:
        times = np.sort(rng.uniform(REFERENCE_SECONDS, seconds - SHORTEST_TURN_SECONDS, count))
        if all(later - earlier >= SHORTEST_TURN_SECONDS for earlier, later in pairwise(times)):
            return tuple(times)


def _timeline(versions, switches):
    time = np.arange(len(versions["clear"])) / RATE
    speech = np.where(np.searchsorted(switches, time) % 2, versions["mask"], versions["clear"])
    return np.where(time < REFERENCE_SECONDS, versions["reference"], speech)


def _recorded(samples, rng):
    """At a random level, in 16 bits."""
    gain = min(10 ** (rng.uniform(-38, -20) / 20) / rms(samples), 0.99 / np.abs(samples).max())
    return np.round(samples * gain * 32767).astype(np.int16)
