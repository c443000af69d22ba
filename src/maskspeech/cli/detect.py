"""`maskspeech detect`."""

import json
import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from maskspeech import progress
from maskspeech.errors import UsageError, require_extra
from maskspeech.storage import check_writable

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")

_log = logging.getLogger(__name__)


def detect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Recordings, videos or folders.")],
    model: Annotated[str | None, typer.Option(help="A model file. Default: the bundled model.")] = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="About 10 s of the same speaker and microphone, no mask."),
    ] = None,
    reference_span: Annotated[
        str | None, typer.Option(metavar="START:END", help="Seconds of each recording known to have no mask.")
    ] = None,
    output_format: Annotated[
        Literal["text", "json", "csv", "audacity", "textgrid", "rttm", "vtt"],
        typer.Option("--format", case_sensitive=False, help="What to print."),
    ] = "text",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the spectrogram and the probability.")
    ] = None,
    threshold: Annotated[float, typer.Option(help="The p_mask at which labels turn.")] = 0.5,
    prior: Annotated[float, typer.Option(help="The share of masked speech that you expect.")] = 0.5,
    jobs: Annotated[int, typer.Option(min=1, help="Recordings to work on at once.")] = 1,
) -> None:
    """Find where in a recording the speaker wears a mask.

    Example: `maskspeech detect talk.m4a --reference-span 0:10`
    """
    from maskspeech.cli import timeline
    from maskspeech.detection.batch import Batch, Failure, expand
    from maskspeech.detection.decision import Decision
    from maskspeech.detection.detector import prepare_reference
    from maskspeech.detection.formats import Format, format_for
    from maskspeech.detection.reference import parse_span
    from maskspeech.model.file import load_model

    decision, span = Decision(threshold, prior), parse_span(reference_span)
    files = expand(paths)
    names = [file for file in files if isinstance(file, str)]
    chosen = Format(timeline.render) if output_format == "text" else format_for(output_format, names)
    if len(files) > 1 and not chosen.holds_many:
        raise UsageError(
            f"--format {output_format} holds one recording, not {len(files)}; use json, csv or rttm"
        )
    if plot:
        _check_plot(plot, len(files))
    loaded = load_model(model)
    batch = Batch(loaded, decision, prepare_reference(loaded, reference, span))

    scored = 0
    for outcome in progress.track(batch.run(files, jobs), "Recordings", len(files)):
        if isinstance(outcome, Failure):
            _log.error("%s", outcome.error)
            if output_format == "json":
                print(json.dumps(asdict(outcome)), flush=True)
            continue
        typer.echo(("" if scored else chosen.header) + chosen.render(outcome), sys.stdout, nl=False)
        scored += 1
        for warning in outcome.warnings:
            _log.warning("%s: %s", outcome.file, warning)
        if plot and outcome.file:
            from maskspeech.audio import Recording
            from maskspeech.report.timeline import plot_timeline

            plot_timeline(outcome, Recording(outcome.file), threshold, plot)
    if scored and output_format == "text":
        timeline.note_limits(loaded)
    if scored < len(files):
        raise typer.Exit(1)


def _check_plot(path: Path, recordings: int) -> None:
    if recordings > 1:
        raise UsageError(f"--plot draws one recording, not {recordings}")
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise UsageError(f"--plot needs a name that ends in {', '.join(_PLOT_SUFFIXES)}, not {path}")
    require_extra("analysis", "matplotlib")
    check_writable(path)
