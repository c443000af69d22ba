"""`maskspeech detect`."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from maskspeech.audio import Recording
from maskspeech.cli import options, timeline
from maskspeech.cli.outcomes import print_outcomes
from maskspeech.support.errors import UsageError, require_extra
from maskspeech.support.storage import check_writable
from maskspeech.timelines.formats import FORMATS, Format, format_for
from maskspeech.timelines.result import Result

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal["text", *FORMATS]

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def detect(
    context: typer.Context,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH...", help="Recordings, videos or folders.")
    ] = None,
    model: options.ModelName = None,
    reference: options.Reference = None,
    reference_span: options.ReferenceSpans = None,
    speakers: options.Speakers = "auto",
    tiers: options.Tiers = None,
    track: options.Track = None,
    channel: options.Channel = None,
    same_microphone: Annotated[
        bool,
        typer.Option(
            "--same-microphone",
            help="These recordings, or the people in one, share a device and a setting: "
            "compare each speaker with the others.",
        ),
    ] = False,
    recordings: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE",
            help="A CSV or xlsx table with a `file` column, and for each file any of: speaker, microphone, "
            "reference, reference_span, turns, track, channel. Without a PATH, it lists the recordings.",
        ),
    ] = None,
    output_format: Annotated[
        FormatName | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="What to print. Default: text; with -o, nothing. With -o, audacity, elan, textgrid and vtt "
            "give a file for each recording.",
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the spectrogram and the probability.")
    ] = None,
    threshold: options.Threshold = 0.5,
    prior: options.Prior = 0.5,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="DIR", help="Keep the results here; a rerun skips what is done."
        ),
    ] = None,
    files_from: options.FilesFrom = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT_SECONDS,
) -> None:
    """Find who wears a mask in a recording, and when.

    Example: `maskspeech detect interview.m4a`

    More reliable, given a stretch with no mask: `maskspeech detect talk.m4a --reference-span 0:10`

    For an archive: `maskspeech detect recordings/ -o results/`
    """
    from maskspeech.archive.detection import DetectionJob, result_of
    from maskspeech.archive.dispatch import Resources, in_order
    from maskspeech.archive.listing import given_paths, list_entries, table_entries

    resources = Resources(jobs, scheduler, timeout)
    table_lists_them = recordings is not None and not paths and files_from is None
    entries = [] if table_lists_them else list_entries(given_paths(paths, files_from))
    if recordings is not None:
        entries = table_entries(recordings, entries)
    job = DetectionJob.of(**context.params)
    classes = job.model.load().task.classes
    name, names = output_format or "text", [entry.name for entry in entries if not entry.error]
    as_text = Format(partial(timeline.render, classes=classes))
    chosen = as_text if name == "text" else format_for(name, names, Path(), classes)
    printable = chosen.holds_many or len(entries) == 1
    if not (printable or output):
        raise UsageError(
            f"--format {name} holds one recording, not {len(entries)}; add -o DIR to get a file for each, "
            "or use json, csv or rttm"
        )
    if plot:
        _check_plot(plot, len(entries))
    job.options.check_turns_tell_apart(sum(not (entry.row and entry.row.speakers) for entry in entries))

    latest: Result | None = None

    def render(file: str, outcome: dict[str, Any]) -> str:
        nonlocal latest
        latest = result_of(file, outcome)
        return chosen.render(latest)

    refused = 0
    if output is None and (same_microphone or recordings is not None):
        from maskspeech.archive.detection_run import judged_together

        failed = print_outcomes(judged_together(job, entries, resources), render, name, chosen.header)
    elif output is None:
        with closing(in_order(job, entries, resources)) as outcomes:
            failed = print_outcomes(outcomes, render, name, chosen.header)
    else:
        from maskspeech.archive.answering import warn_of_unused_answers
        from maskspeech.archive.detection_run import DetectionRun
        from maskspeech.archive.exchange import exchange
        from maskspeech.archive.exchange.outgoing import with_answers
        from maskspeech.archive.results_folder import ResultsFolder

        with DetectionRun.completed(job, entries, output, resources) as run, ResultsFolder(output) as folder:
            failed, refused = len(run.errors), exchange(folder, name)
            warn_of_unused_answers(folder)
            if printable and (output_format or plot):
                chosen = with_answers(folder, name, chosen)
                print_outcomes(folder.outcomes(), render, name, chosen.header, logs_errors=False)
    if plot and latest:
        from maskspeech.detection.plot import plot_timeline

        how = job.reading_options(entries[0])
        plot_timeline(latest, Recording(entries[0].name, how.track, how.channel), threshold, plot, classes)
    if failed < len(entries) and name == "text":
        timeline.note_limits(job.model.load().manifest)
    if failed or refused:
        raise typer.Exit(1)


def _check_plot(path: Path, recordings: int) -> None:
    if recordings > 1:
        raise UsageError(f"--plot draws one recording, not {recordings}")
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise UsageError(f"--plot needs a name that ends in {', '.join(_PLOT_SUFFIXES)}, not {path}")
    require_extra("analysis", "matplotlib")
    check_writable(path)
