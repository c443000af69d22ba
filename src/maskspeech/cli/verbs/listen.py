"""`maskspeech listen`."""

import json
import logging
from contextlib import nullcontext, suppress
from dataclasses import asdict
from typing import Annotated, Any, Literal

import typer

from maskspeech.cli import options, timeline
from maskspeech.cli.signals import uninterrupted
from maskspeech.support.errors import AudioError, MaskSpeechError, TooLongError
from maskspeech.timelines.result import Result

_log = logging.getLogger(__name__)


def listen(
    context: typer.Context,
    model: options.ModelName = None,
    calibrate: options.Calibrate = None,
    reference: options.Reference = None,
    speakers: Annotated[str, typer.Option(metavar="auto|N", help="How many people speak.")] = "auto",
    output_format: Annotated[
        Literal["text", "json"],
        typer.Option("--format", case_sensitive=False, help="Show a meter (text), or print JSON lines."),
    ] = "text",
    threshold: options.Threshold = 0.5,
    prior: options.Prior = 0.5,
    device: options.InputDevice = None,
    rate: options.InputRate = None,
    encoding: options.PcmEncoding = "s16",
    channels: options.PcmChannels = 1,
) -> None:
    """Judge a microphone, or raw PCM on standard input, second by second. Ctrl-C prints the timeline.

    Example: `maskspeech listen`

    More reliable, if you start with no mask: `maskspeech listen --calibrate 10`
    """
    from maskspeech.audio.microphone import microphone
    from maskspeech.audio.pcm import PIPE_RATE, is_piped, standard_input
    from maskspeech.detection.options import Options
    from maskspeech.detection.stream import Stream
    from maskspeech.model.file import load_model

    loaded = load_model(model)
    judging = Options.of(loaded, reference_span=(0, calibrate) if calibrate else None, **context.params)
    classes, heard = loaded.task.classes, False

    def conclude(result: Result) -> None:
        as_text = f"\n{timeline.render(result, classes)}"
        typer.echo(json.dumps(result.to_dict()) if output_format == "json" else as_text)
        for warning in result.warnings:
            _log.warning("%s", warning)
        timeline.note_limits(loaded.manifest)

    source: Any = microphone(device, rate)
    if device is None and is_piped():
        source = nullcontext((standard_input(encoding, channels), rate or PIPE_RATE))
    with source as (blocks, source_rate):
        stream = Stream(loaded, source_rate, judging)
        how = "with no mask" if loaded.task.of_masks else f"as “{classes[0]}”"
        first = f"Speak {how} for the first {calibrate} s. " if calibrate else ""
        _log.info("Listening. %sCtrl-C prints the timeline.", first)
        try:
            for block in blocks:
                with uninterrupted():  # so that the timeline misses nothing
                    for update in stream.push(block):
                        if output_format == "json":
                            print(json.dumps(asdict(update)), flush=True)
                        else:
                            timeline.print_meter(update, classes)
                    heard = True
        except KeyboardInterrupt:
            pass
        except TooLongError as error:
            _log.warning("%s", error)
        except (AudioError, OSError):
            if heard:  # The failure is reported after the timeline of what was heard.
                with suppress(MaskSpeechError, OSError):
                    conclude(stream.close())
            raise
    conclude(stream.close())
