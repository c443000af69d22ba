"""Phones from the TextGrids beside the recordings, which take the decoder's place.

A measure takes all its phones from one source, or it would count the differences between the sources.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from maskspeech.audio import Recording
from maskspeech.comparison.pairing.matching import ComparisonJob, Input
from maskspeech.comparison.result import Comparison
from maskspeech.features.phones.alignment import check_length, read_alignment, textgrid_beside
from maskspeech.features.phones.inventory import identify
from maskspeech.features.phones.segments import PhoneSegment
from maskspeech.support.errors import AudioError, MaskSpeechError, UsageError
from maskspeech.support.problems import first_few

Phones = Mapping[str, Sequence[PhoneSegment]]  # by the name of the recording

_HOW_TO_SET = "with --{}"
_FEW_CONFUSIONS = 0.05
_ONE_SIDE_ONLY = "all phones come from the decoder, since two takes need a TextGrid each"
_SAME_PHONES = (
    "the TextGrids of the two sides hold nearly the same phones. If an aligner made them from the text, they "
    "show what was said and not what is heard; --no-textgrids lets the decoder listen instead"
)


@dataclass(frozen=True)
class TextGridOptions:
    use: bool = True
    tier: str = ""
    alphabet: str = "auto"

    def __post_init__(self) -> None:
        identify((), "", self.alphabet.lower())
        if self.are_asked_for and not self.use:
            raise UsageError("--tier and --alphabet describe TextGrids, which --no-textgrids leaves unread")

    @property
    def are_asked_for(self) -> bool:
        """A TextGrid that cannot be used is an error only then, since it may serve another purpose."""
        return bool(self.tier) or self.alphabet.lower() != "auto"


@dataclass(frozen=True)
class Transcriptions:
    phones: Phones = field(default_factory=dict)
    measures: tuple[str, ...] = ()  # the keys of the result that rest on them
    warnings: tuple[str, ...] = ()

    @classmethod
    def beside(cls, jobs: Sequence[ComparisonJob], options: TextGridOptions) -> Self:
        """A replay's classes of sound need only the clear side's TextGrid. Other figures need them all."""
        clear = [job.clear for job in jobs]
        others = [side for job in jobs for side in job.sides[1:]]
        if not (options.are_asked_for or (options.use and any(map(_textgrid_of, clear + others)))):
            return cls()
        phones: dict[str, list[PhoneSegment]] = {}
        measures: tuple[str, ...] = ()
        try:
            phones, measures = _read_all(clear, options), ("sound_classes",)
            if any(map(_textgrid_of, others)):
                return cls(phones | _read_all(others, options), ("sound_classes", "confusions"))
        except MaskSpeechError as error:
            if options.are_asked_for:
                raise
            decoded = "the confusions" if phones else "all phones"
            return cls(phones, measures, (f"{decoded} come from the decoder, since {error}",))
        return cls(phones, measures)

    def of_job(self, job: ComparisonJob) -> Phones:
        return {name: self.phones[name] for name in job.paths if name in self.phones}

    def noted_in(self, result: Comparison) -> Comparison:
        used = [measure for measure in self.measures if getattr(result, measure)]
        notes = []
        if result.kind != "replay" and used and "confusions" not in self.measures:
            used, notes = [], [_ONE_SIDE_ONLY]
        alike = result.confusions and "confusions" in used and result.confusions.masked.rate < _FEW_CONFUSIONS
        warnings = [*result.warnings, *self.warnings, *notes, *([_SAME_PHONES] if alike else [])]
        return replace(result, from_textgrids=used, warnings=warnings)


def _textgrid_of(side: Input) -> Path | None:
    return textgrid_beside(Path(side)) if isinstance(side, str | os.PathLike) else None


def _read_all(sides: Sequence[Input], options: TextGridOptions) -> dict[str, list[PhoneSegment]]:
    if lacking := [Recording(side).name for side in sides if not _textgrid_of(side)]:
        raise MaskSpeechError(f"there is no TextGrid of the same name beside {first_few(lacking)}")
    phones = {}
    for recording, path in zip(map(Recording, sides), filter(None, map(_textgrid_of, sides)), strict=True):
        segments, seconds = read_alignment(path, options.alphabet.lower(), options.tier, _HOW_TO_SET), None
        with suppress(AudioError):  # It is reported later, when the pair is measured.
            seconds = recording.header()[1]
        check_length(path, segments, seconds or 0)
        phones[recording.name] = segments
    return phones
