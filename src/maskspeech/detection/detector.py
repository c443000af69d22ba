"""The detector, as users meet it."""

import os

from maskspeech.audio import Recording, Source
from maskspeech.audio.reader import Upload
from maskspeech.detection import reference as references
from maskspeech.detection.decision import Decision
from maskspeech.detection.evidence import Heard, hear
from maskspeech.detection.link.receiver import holds_packets, receive_file
from maskspeech.detection.reference import GivenReference
from maskspeech.detection.result import Result
from maskspeech.detection.stream import Stream
from maskspeech.detection.timeline import Timeline
from maskspeech.errors import UsageError
from maskspeech.model.file import Model, load_model


class Detector:
    """Finds masks in recordings. Get one from `maskspeech.load`; threads may share it."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def detect(
        self,
        audio: Source,
        *,
        reference: Source | None = None,
        reference_span: tuple[float, float] | None = None,
        threshold: float = 0.5,
        prior: float = 0.5,
    ) -> Result:
        """Judge a recording: a path, or `(samples, rate)` with channels on either axis.

        `reference` is clear speech of the same speaker and microphone; `reference_span` names such
        seconds of the recording itself. `prior` is the share of masked speech that you expect, and
        moves `p_mask`. `threshold` moves only the labels.

        >>> import numpy as np
        >>> load().detect((np.zeros(32_000), 16_000)).label
        'no-speech'
        """
        decision = Decision(threshold, prior)
        return judge(self._model, audio, decision, prepare_reference(self._model, reference, reference_span))

    def stream(
        self,
        rate: int,
        *,
        reference: Source | None = None,
        reference_span: tuple[float, float] | None = None,
        threshold: float = 0.5,
        prior: float = 0.5,
    ) -> Stream:
        """Judge audio as it arrives. The options are those of `detect`.

        >>> import numpy as np
        >>> stream = load().stream(8000)
        >>> [update.time for update in stream.push(np.zeros(20_000))], stream.close().duration
        ([1.0, 2.0], 2.5)
        """
        given = prepare_reference(self._model, reference, reference_span)
        return Stream(self._model.scorer, rate, Decision(threshold, prior), given)


def load(model: str | os.PathLike[str] | None = None) -> Detector:
    """Open a model file, or with no argument the bundled model."""
    return Detector(load_model(model))


def prepare_reference(
    model: Model, source: Source | Upload | None, span: tuple[float, float] | None
) -> GivenReference:
    """Check the call, and hear a reference recording once for any number of recordings."""
    if source is not None and span is not None:
        raise UsageError("give a reference recording or a reference span, not both")
    if (source is not None or span is not None) and not model.scorer.uses_reference:
        raise UsageError(
            f"{model.name} cannot use a reference; the bundled model can, "
            "as can any `compact` model trained with speaker ids"
        )
    if source is not None:
        recording = Recording(source)
        return references.from_recording(_heard(model, recording), recording.name)
    if span is not None:
        references.check_span(span)
    return span


def judge(model: Model, audio: Source | Upload, decision: Decision, reference: GivenReference) -> Result:
    recording = Recording(audio)
    heard = _heard(model, recording)
    timeline = Timeline(model.scorer, heard, decision, references.resolved(reference, heard, recording.name))
    return timeline.result(recording.name if recording.is_file else None)


def _heard(model: Model, recording: Recording) -> Heard:
    return receive_file(model, recording) if holds_packets(recording) else hear(model.scorer, recording)
