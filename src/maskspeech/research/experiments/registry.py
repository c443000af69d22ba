"""The experiments by name. Each is a module with a function `run(study) -> Results`."""

from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

from maskspeech.comparison.phonetic.textgrids import TextGridOptions
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.experiments.results import PAGE, Results, write_results
from maskspeech.research.experiments.study import Scale, Study
from maskspeech.support.errors import UsageError, require_extra
from maskspeech.support.parallel.cluster import cluster_workers
from maskspeech.support.reports.page import require_reports
from maskspeech.support.storage import check_writable

_EXPERIMENTS = {
    "lla": "maskspeech.research.experiments.lla.run",
    "bottom-up": "maskspeech.research.experiments.bottom_up.run",
    "composite": "maskspeech.research.experiments.composite.run",
    "intelligibility": "maskspeech.research.experiments.intelligibility",
}


def reproduce(
    name: str,
    paths: Sequence[Path],
    folder: Path,
    scale: Scale,
    seed: int,
    device: str,
    scheduler: str | None,
    textgrids: TextGridOptions,
    jobs: int | None = None,
) -> tuple[Results, Study]:
    """Run the trials that `folder` does not hold yet, and write the tables there."""
    if name.lower() not in _EXPERIMENTS:
        raise UsageError(f"there is no experiment {name!r}; choose from {', '.join(_EXPERIMENTS)}")
    if name.lower() != "intelligibility":  # which trains nothing
        if textgrids.are_asked_for:
            raise UsageError(f"--tier and --alphabet are for `intelligibility`; {name} reads no TextGrids")
        require_extra("train,analysis", "sklearn", "torch", "onnx", "transformers", "pocketsphinx")
    if jobs and scheduler is not None:
        raise UsageError("give --jobs for this machine or --scheduler for a cluster, not both")
    require_reports()
    if folder.is_file():
        raise UsageError(f"{folder} is a file; give a folder for the results")
    with nullcontext() if scheduler is None else cluster_workers(scheduler) as cluster:
        study = Study(tuple(paths), load_corpus(paths), folder, scale, seed, device, cluster, textgrids, jobs)
        check_writable(folder / PAGE)
        results = import_module(_EXPERIMENTS[name.lower()]).run(study)
    write_results(results, study, name.lower())
    return results, study
