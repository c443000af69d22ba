"""`maskspeech reproduce`."""

import logging
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from maskspeech.cli.console import each_warning_once
from maskspeech.cli.options import Alphabet, Device, Scheduler, TextGrids, Tier
from maskspeech.support.errors import UsageError, require_extra
from maskspeech.support.storage import check_writable

# Each of these modules has a function `run(study) -> Results`.
_EXPERIMENTS = {
    "lla": "maskspeech.research.experiments.lla.run",
    "bottom-up": "maskspeech.research.experiments.bottom_up",
    "composite": "maskspeech.research.experiments.composite",
    "intelligibility": "maskspeech.research.experiments.intelligibility",
}

_log = logging.getLogger(__name__)


@each_warning_once()
def reproduce(
    experiment: Annotated[
        str, typer.Argument(metavar="EXPERIMENT", help="lla, bottom-up, composite or intelligibility.")
    ],
    corpora: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Folders or manifests.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="DIR", help="The folder for the tables and the finished trials."
        ),
    ],
    scale: Annotated[
        Literal["small", "paper"],
        typer.Option(
            case_sensitive=False, help="small suits an hour of speech, and paper follows the paper."
        ),
    ] = "small",
    seed: Annotated[
        int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same split and trials.")
    ] = 0,
    device: Device = "auto",
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="Trials to run at once on this machine. Default: one, on all cores."),
    ] = None,
    scheduler: Scheduler = None,
    textgrids: TextGrids = True,
    tier: Tier = "",
    alphabet: Alphabet = "auto",
) -> None:
    """Run a paper's experiments on a corpus, and set the published figures beside the results.

    A rerun skips what is finished. Example: `maskspeech reproduce lla corpus/ -o results/`
    """
    from maskspeech.comparison.phonetic.textgrids import TextGridOptions
    from maskspeech.research.corpus.load import load_corpus
    from maskspeech.research.experiments.results import PAGE, warnings_of, write_results
    from maskspeech.research.experiments.study import Study
    from maskspeech.support.parallel.cluster import cluster_workers
    from maskspeech.support.reports.page import require_reports
    from maskspeech.support.reports.tables import warnings_table
    from maskspeech.support.reports.terminal import tables_text

    name, options = experiment.lower(), TextGridOptions(textgrids, tier, alphabet)
    if name not in _EXPERIMENTS:
        raise UsageError(f"there is no experiment {experiment!r}; choose from {', '.join(_EXPERIMENTS)}")
    if name != "intelligibility":  # That one trains nothing.
        if options.are_asked_for:
            raise UsageError(f"--tier and --alphabet are for `intelligibility`; {name} reads no TextGrids")
        require_extra("train,analysis", "sklearn", "torch", "onnx", "transformers", "pocketsphinx")
    if jobs and scheduler is not None:
        raise UsageError("give --jobs for this machine or --scheduler for a cluster, not both")
    require_reports()
    if output.is_file():
        raise UsageError(f"{output} is a file; give a folder for the results")
    with nullcontext() if scheduler is None else cluster_workers(scheduler) as cluster:
        study = Study(corpora, load_corpus(corpora), output, scale, seed, device, cluster, options, jobs)
        check_writable(output / PAGE)
        results = import_module(_EXPERIMENTS[name]).run(study)
    write_results(results, study, name)
    tables = [sheet.table(study.corpus.simulated) for sheet in results.sheets]
    print(tables_text([*tables, warnings_table(warnings_of(results, study))]))
    _log.info("Wrote %s, and each table as CSV and LaTeX beside it", output / PAGE)
