"""A results folder as a corpus: people's answers, and none of the model's labels."""

from itertools import islice
from pathlib import Path

from maskspeech.archive.answering import answered_recordings
from maskspeech.archive.exchange.incoming import take_corrections
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.archive.stored.schema import LEDGER
from maskspeech.research.corpus.classes import ClassNames, check_of_masks
from maskspeech.research.corpus.items import LABELS, Item
from maskspeech.research.corpus.timelines import as_judged, items_of
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.problems import raise_problems
from maskspeech.timelines.interval import Interval


def read_answers(path: Path, names: ClassNames | None) -> list[Item]:
    """Return nothing if `path` is not a results folder, or is a corpus into which `detect` has written."""
    if not (path / LEDGER).is_file():
        return []
    try:
        folder = ResultsFolder(path)
    except UsageError:  # The folder holds another command's results.
        return []
    with folder:
        raise_problems(path, take_corrections(folder))
        classes, items = folder.classes, list[Item]()
        if names is None and classes != LABELS and folder.answered():
            check_of_masks(path, classes)
        for recording in answered_recordings(folder):
            answers = [
                Interval(s.start, s.end, names.label(s.label) if names else s.label, s.speaker)
                for s in folder.timeline(recording.number)
                if s.checked and s.label in classes
            ]
            items += as_judged(items_of(recording.path, recording.name, answers), folder, recording)
        if items or any(each.path.is_relative_to(path.resolve()) for each in islice(folder.recordings(), 1)):
            return items
    raise CorpusError(
        f"{path} holds no answers of {classes[1]} or {classes[0]}, and the model's own labels are not taken; "
        f"give some with `maskspeech review {path}`, or correct its label files"
    )
