"""The detector, as users meet it."""

import os

from maskspeech.audio import Recording, Source
from maskspeech.detection import reference as references
from maskspeech.detection.decision import Decision
from maskspeech.detection.evidence import hear
from maskspeech.detection.reference import Reference
from maskspeech.detection.result import Result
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


def load(model: str | os.PathLike[str] | None = None) -> Detector:
    """Open a model file, or with no argument the bundled model."""
    return Detector(load_model(model))


def prepare_reference(
    model: Model, source: Source | None, span: tuple[float, float] | None
) -> Reference | tuple[float, float] | None:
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
        return references.from_recording(hear(model.scorer, recording), recording.name)
    if span is not None:
        references.check_span(span)
    return span


def judge(
    model: Model, audio: Source, decision: Decision, reference: Reference | tuple[float, float] | None
) -> Result:
    recording = Recording(audio)
    heard = hear(model.scorer, recording)
    if reference is not None and not isinstance(reference, Reference):
        reference = references.from_span(heard, recording.name, reference)
    file = recording.name if isinstance(audio, str | os.PathLike) else None
    return Timeline(model.scorer, heard, decision, reference).result(file)
