"""`maskspeech restore`."""

import logging
import sys
from contextlib import closing, suppress
from itertools import groupby
from typing import Annotated, Any, Literal

import typer

from maskspeech.cli import options, timeline
from maskspeech.cli.outcomes import json_line, print_outcomes
from maskspeech.support.errors import UsageError
from maskspeech.support.tables.text import printable

_SHOWN_HZ = ("1000", "2000", "4000", "6300")  # and wherever the gain is largest
_CURVES = {
    "given": "the curve that you gave",
    "estimated": "estimated from this speaker's clear speech",
    "typical": "a typical mask, since there is no clear speech of this speaker to measure against",
}

_log = logging.getLogger(__name__)


def restore(
    context: typer.Context,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH...", help="Recordings, videos or folders.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="An audio file or a video; for many recordings, a folder.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace outputs that exist. An input is never replaced.")
    ] = False,
    mask: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="surgical, ffp2, n95, cloth, transparent, or a curve from compare. Default: estimate it.",
        ),
    ] = None,
    whole: Annotated[bool, typer.Option("--whole", help="Treat all speech as masked.")] = False,
    model: options.ModelName = None,
    reference: options.Reference = None,
    reference_span: options.ReferenceSpans = None,
    speakers: options.Speakers = "auto",
    tiers: options.Tiers = None,
    track: options.Track = None,
    channel: options.Channel = None,
    threshold: options.Threshold = 0.5,
    prior: options.Prior = 0.5,
    output_format: Annotated[
        Literal["text", "json"], typer.Option("--format", case_sensitive=False, help="What to print.")
    ] = "text",
    files_from: options.FilesFrom = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT_SECONDS,
    live: Annotated[
        bool,
        typer.Option(
            "--live",
            help="Restore a microphone to an output device, or raw PCM from standard input to output.",
        ),
    ] = False,
    calibrate: options.Calibrate = None,
    device: options.InputDevice = None,
    output_device: Annotated[
        str | None, typer.Option(help="Where --live plays: the device's number, or part of its name.")
    ] = None,
    rate: options.InputRate = None,
    encoding: options.PcmEncoding = "s16",
    channels: options.PcmChannels = 1,
) -> None:
    """Give masked speech back what the mask took, and leave the rest as it is.

    Example: `maskspeech restore talk.m4a -o talk.wav --reference-span 0:10`

    A video with a mask on throughout: `maskspeech restore lecture.mp4 -o clear.mp4 --whole --mask ffp2`

    As it is spoken, on headphones: `maskspeech restore --live --whole --mask ffp2`
    """
    from maskspeech.archive.dispatch import Resources, in_order
    from maskspeech.archive.listing import given_paths
    from maskspeech.archive.restoration import RestorationJob, entries_with_outputs
    from maskspeech.detection.reference import checked_spans
    from maskspeech.restoration.loss import given_loss

    spans = [*checked_spans(reference_span), *([(0, calibrate)] if calibrate else [])]
    given: dict[str, Any] = context.params | {"reference_span": spans}
    if live:
        if paths or output or files_from or track or channel:
            raise UsageError("--live takes no recordings, -o, --track or --channel; pipe raw PCM in and out")
        _restore_live(device, output_device, rate, given)
        return
    if device or output_device or rate:
        raise UsageError("--device, --output-device and --rate go with --live")
    if output is None:
        raise UsageError("give -o with a name for the restored file or folder, or --live")
    resources, loss = Resources(jobs, scheduler, timeout), given_loss(mask)
    entries = entries_with_outputs(given_paths(paths, files_from), output, (reference,), overwrite)
    job = RestorationJob.of(loss, **given)
    job.restorer.options.check_turns_tell_apart(len(entries))

    with closing(in_order(job, entries, resources)) as outcomes:
        failed = print_outcomes(outcomes, json_line if output_format == "json" else _text, output_format)
    if failed < len(entries) and output_format == "text" and not whole:
        timeline.note_limits(job.model.load().manifest)
    if failed:
        raise typer.Exit(1)


def _restore_live(
    device: str | None, output_device: str | None, rate: int | None, given: dict[str, Any]
) -> None:
    from maskspeech.audio.microphone import microphone_rate
    from maskspeech.audio.pcm import PIPE_RATE, is_piped, standard_input
    from maskspeech.detection.options import StreamKeywords
    from maskspeech.restoration.live import RestorationStream, between_devices, without_delay

    piped = device is None and output_device is None and is_piped()
    own = {name: given[name] for name in ("mask", "whole", "model", *StreamKeywords.__annotations__)}
    stream = RestorationStream(rate or (PIPE_RATE if piped else microphone_rate(device)), **own)
    if piped:
        if sys.stdout.isatty():
            raise UsageError("raw PCM would fill the terminal; send standard output to a file or a player")
        for block in without_delay(stream, standard_input(given["encoding"], given["channels"])):
            sys.stdout.buffer.write(block.tobytes())
            sys.stdout.buffer.flush()
        return
    _log.warning(
        "a loudspeaker near the microphone will howl with feedback; use headphones or a virtual device"
    )
    if given["calibrate"]:
        _log.info("Speak with no mask for the first %d s.", given["calibrate"])
    elif not stream.lifting:
        _log.info("The gain comes on when a mask is heard. If one is on already, start again with --whole.")
    with suppress(KeyboardInterrupt):
        between_devices(stream, device, output_device)


def _text(file: str, result: dict[str, Any]) -> str:
    if result.get("skipped"):
        return printable(f"{file}: restored earlier, in {result['output']}") + "\n"
    stretches = sorted(result["stretches"], key=lambda stretch: stretch["speaker"] or "")
    seconds = sum(stretch["end"] - stretch["start"] for stretch in stretches)
    done = f"restored {seconds:.1f} of {result['duration']:.1f} s, in" if stretches else "copied unchanged to"
    lines = [typer.style(printable(f"{file}: {done} {result['output']}"), bold=True)]
    for speaker, group in groupby(stretches, lambda stretch: stretch["speaker"]):
        own = list(group)
        curve = own[0]["gain_db"]
        gains = [
            (int(hz) / 1000, db) for hz, db in curve.items() if hz in (*_SHOWN_HZ, max(curve, key=curve.get))
        ]
        lines.append(f"  Gain{f' for {printable(speaker)}' if speaker else ''} ({_CURVES[own[0]['curve']]}):")
        lines.append("    " + ", ".join(f"{db:+.1f} dB at {khz:g} kHz" for khz, db in gains))
        lines += [f"  {timeline.span(stretch['start'], stretch['end'])}" for stretch in own]
    if not stretches:  # What to run next matters more than that a copy was made.
        lines.insert(0, result["note"])
    elif result["note"]:
        lines.append(f"  {result['note']}")
    return "\n".join(lines) + "\n"
