"""Puts a simulated mask on the middle third of a synthetic voice, and shows what the detector finds."""

from pathlib import Path

import numpy as np
import typer

import maskspeech
from maskspeech.audio import RATE, read
from maskspeech.cli.timeline import bar, render
from maskspeech.simulation.curves import FLAT
from maskspeech.simulation.masks import mask_family
from maskspeech.simulation.wearing import wear

SEED = 0
REFERENCE_SECONDS = 10


def main():
    voice = read(Path(__file__).with_name("voice.opus"))
    duration = len(voice) / RATE
    on, off = round(duration / 3), round(2 * duration / 3)
    mask = mask_family("ffp2")(np.random.default_rng(SEED))
    samples = wear(voice, FLAT)
    samples[on * RATE : off * RATE] = wear(voice, mask)[on * RATE : off * RATE]
    result = maskspeech.load().detect((samples, RATE), reference_span=(0, REFERENCE_SECONDS))
    turns = ((0, on, "clear"), (on, off, "mask"), (off, duration, "clear"))
    truth = [maskspeech.Segment(*turn, p_mask=None) for turn in turns]

    typer.echo(
        "The voice is synthetic (Piper text-to-speech), and so is the mask: a simulated FFP2, "
        f"{mask.depth:.1f} dB deep,\nfrom {on} to {off} s. The first {REFERENCE_SECONDS} s are given as a "
        "clear reference.\n"
    )
    typer.echo(render(result))
    typer.echo(f"  truth  {bar(truth)}\n  found  {bar(result.segments)}\n")
    typer.echo("The model is not validated on real masks. Try your own recording: make demo FILE=talk.m4a")


if __name__ == "__main__":
    main()
