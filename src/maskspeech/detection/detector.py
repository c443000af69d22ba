"""The detector, as users meet it."""

import os
from collections.abc import Iterable
from typing import Unpack

from maskspeech.audio import Source
from maskspeech.detection.options import Keywords, Options, StreamKeywords, spelt_out
from maskspeech.detection.recordings import detect_together
from maskspeech.detection.stream import Stream
from maskspeech.model.file import Model, load_model
from maskspeech.support.errors import UsageError
from maskspeech.timelines.result import Result


class Detector:
    """Finds masks in recordings. Get one from `maskspeech.load`; threads may share it."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @spelt_out
    def detect(self, audio: Source, **options: Unpack[Keywords]) -> Result:
        """Judge a recording: a path, a file's bytes, an open file, or `(samples, rate)`.

        An array may have its channels on either axis.
        `reference` is clear speech of one of the speakers, on the same microphone. `reference_span` names
        such seconds of the recording itself, as `(start, end)` or a list of those. `prior` is the share of
        masked speech that you expect, and moves `p_mask`. `threshold` moves only the labels.

        `speakers` is "auto", the number of people, "channels" for one person on each channel, or the path
        of an RTTM, TextGrid or ELAN file with their turns. `tiers` names the tiers of that file that are
        people. `track` and `channel` choose what is read, and count from 1.
        `same_microphone` says that the people in it share a device and a setting, and sets
        each against the others.

        >>> import numpy as np
        >>> load().detect((np.zeros(32_000), 16_000)).label
        'no-speech'
        """
        return self.detect_all([audio], **options)[0]

    @spelt_out
    def detect_all(
        self,
        audio: Iterable[Source] = (),
        *,
        recordings: str | os.PathLike[str] | None = None,
        **options: Unpack[Keywords],
    ) -> list[Result]:
        """Judge several recordings together. The results are in the order of `audio`.

        `same_microphone` says that they all share a device and a setting. `recordings` is the path of a
        table that gives each file its own options, and says who speaks in it; without `audio`, it also lists
        the files. The other options are those of `detect`.

        >>> import numpy as np
        >>> [each.label for each in load().detect_all([(np.zeros(8000), 8000)] * 2, same_microphone=True)]
        ['no-speech', 'no-speech']
        """
        if isinstance(audio, str | os.PathLike):
            raise UsageError(f"give a list of recordings, such as [{os.fspath(audio)!r}], or use `detect`")
        if isinstance(audio, bytes | bytearray | memoryview) or hasattr(audio, "read"):
            raise UsageError("give a list of recordings, or use `detect` for one")
        model, sources, shared = self._model, list(audio), Options.of(self._model, **options)
        if recordings is None:
            shared.check_turns_tell_apart(len(sources))
            return detect_together(model, ((each, shared) for each in sources))
        from maskspeech.detection.recording_table import read_recordings

        paths = [os.fspath(each) for each in sources if isinstance(each, str | os.PathLike)]
        if len(paths) < len(sources):
            raise UsageError("a table of recordings names files, so the recordings must be given as paths")
        rows = read_recordings(recordings, paths)
        shared.check_turns_tell_apart(sum(row.speakers is None for row in rows))
        own = (shared.with_row(model, row) for row in rows)
        return detect_together(model, zip(paths or [row.file for row in rows], own, strict=True))

    @spelt_out
    def stream(self, rate: int, **options: Unpack[StreamKeywords]) -> Stream:
        """Judge audio as it arrives. The options are those of `detect`, but `speakers` is "auto" or a number.

        >>> import numpy as np
        >>> stream = load().stream(8000)
        >>> [update.time for update in stream.push(np.zeros(20_000))], stream.close().duration
        ([1.0, 2.0], 2.5)
        """
        return Stream(self._model, rate, Options.of(self._model, **options))


def load(model: str | os.PathLike[str] | None = None) -> Detector:
    """Open a model file, or with no argument the bundled model."""
    return Detector(load_model(model))
