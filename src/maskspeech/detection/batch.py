"""Many recordings, of which any may fail alone."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from maskspeech.audio import find_audio
from maskspeech.detection.decision import Decision
from maskspeech.detection.detector import judge
from maskspeech.detection.reference import GivenReference
from maskspeech.detection.result import Result
from maskspeech.errors import AudioError, MaskSpeechError
from maskspeech.model.file import Model

_FILES_PER_TASK = 64  # at most; each task carries the model to its worker


@dataclass(frozen=True)
class Failure:
    file: str
    error: str


def expand(paths: Sequence[str]) -> list[str | Failure]:
    """Folders give way to their recordings, whose names keep the spelling of the path as given."""
    files: list[str | Failure] = []
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path("") is the working folder)
            files.append(path)
            continue
        found = [f"{path.rstrip(os.sep)}{os.sep}{file.relative_to(path)}" for file in find_audio(Path(path))]
        files += found or [Failure(path, f"{path} holds no audio files")]
    return files


@dataclass(frozen=True)
class Batch:
    model: Model
    decision: Decision
    reference: GivenReference

    def run(self, files: Sequence[str | Failure], jobs: int) -> Iterator[Result | Failure]:
        """Outcomes in the order of `files`."""
        if jobs == 1 or len(files) == 1:
            yield from map(self._one, files)
            return
        from joblib import Parallel, delayed

        size = max(1, min(_FILES_PER_TASK, len(files) // (4 * jobs)))
        tasks = (delayed(self._some)(files[start : start + size]) for start in range(0, len(files), size))
        # joblib warns of cancelled tasks when a reader such as `head` has had enough.
        warnings.filterwarnings("ignore", r"\d+ tasks", UserWarning, "joblib")
        for outcomes in Parallel(min(jobs, len(files)), return_as="generator", batch_size=1)(tasks):
            yield from outcomes

    def _some(self, files: Sequence[str | Failure]) -> list[Result | Failure]:
        return [self._one(file) for file in files]

    def _one(self, file: str | Failure) -> Result | Failure:
        if isinstance(file, Failure):
            return file
        try:
            return judge(self.model, file, self.decision, self.reference)
        except AudioError as error:
            return Failure(file, str(error))
        except MaskSpeechError:
            raise
        except Exception as error:  # a decoder's surprise must not cost the other recordings
            return Failure(file, f"{file} cannot be judged: unexpected {type(error).__name__}: {error}")
