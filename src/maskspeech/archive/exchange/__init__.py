"""A results folder's labels, out to other programs and back."""

from maskspeech.archive.exchange.incoming import take_corrections
from maskspeech.archive.exchange.outgoing import write_label_files
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.timelines.formats import FORMATS


def exchange(folder: ResultsFolder, format_name: str = "") -> int:
    """Takes corrections in, and updates the summaries and label files. Gives the number of refusals."""
    problems = take_corrections(folder)
    folder.refresh()
    is_per_recording = format_name in FORMATS and not FORMATS[format_name].holds_many
    write_label_files(folder, format_name if is_per_recording else None)
    return len(problems)
