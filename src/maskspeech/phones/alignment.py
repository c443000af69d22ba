"""Users' own phone alignments, from Praat TextGrids."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import charset_normalizer
from praatio.utilities.textgrid_io import parseTextgridStr

from maskspeech.errors import MaskSpeechError
from maskspeech.phones.inventory import AmbiguousAlphabetError, identify
from maskspeech.phones.segments import Segment

LARGEST_TEXTGRID_BYTES = 64 << 20
_SUFFIXES = (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID")
# As people, MAUS and the Montreal Forced Aligner ("speaker - phones") name the tier.
_PHONE_TIER = re.compile(
    r"(.* - )?(phon(e|em|eme|etic)?s?|segments?|laute?|mau|ipa|sampa|arpabet)", re.IGNORECASE
)
_STATED_SIZE = re.compile(r'"IntervalTier".*\n(?:.*\n){3}\D*(\d+)')  # after the tier's name, start and end

Intervals = list[tuple[float, float, str]]


def textgrid_beside(recording: Path) -> Path | None:
    """a.TextGrid for a.wav, where Praat and the aligners put it."""
    return next(filter(Path.is_file, (recording.with_suffix(suffix) for suffix in _SUFFIXES)), None)


def read_alignment(path: Path, alphabet: str = "auto", tier: str = "") -> list[Segment]:
    """By default from the only interval tier, or else from the one that is named for phones."""
    intervals = _chosen(_interval_tiers(path), tier.strip(), path)
    try:
        phones = identify((label for _, _, label in intervals), str(path), alphabet)
    except AmbiguousAlphabetError as error:
        raise MaskSpeechError(f"{error}; say which by training with --set alphabet=NAME") from error
    return [Segment(start, end, phones[label]) for start, end, label in intervals]


def _interval_tiers(path: Path) -> list[tuple[str, Intervals]]:
    try:
        if path.stat().st_size > LARGEST_TEXTGRID_BYTES:
            raise MaskSpeechError(
                f"{path} is over {LARGEST_TEXTGRID_BYTES >> 20} MB, the limit for a TextGrid"
            )
        # Praat saves ASCII or Latin-1 where that is enough, else UTF-16; aligners save UTF-8.
        text = charset_normalizer.from_path(
            path, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=1
        ).best()
    except OSError as error:
        raise MaskSpeechError(f"{path} cannot be read: {error.strerror}") from error
    if "ooTextFile" not in str(text)[:100]:
        raise MaskSpeechError(f"{path} is not a TextGrid in text form; in Praat, use Save as text file")
    content = "\n".join([*str(text).splitlines(), ""])
    try:
        parsed = parseTextgridStr(content, includeEmptyIntervals=True)["tiers"]
        tiers = [tier for tier in parsed if tier["class"] == "IntervalTier"]
        if [len(tier["entries"]) for tier in tiers] != list(map(int, _STATED_SIZE.findall(content))):
            raise ValueError("a tier does not have the number of intervals that it states")
        return [(tier["name"].strip(), _intervals(tier)) for tier in tiers]
    except Exception as error:  # praatio's parser fails with whatever its string handling raises
        raise MaskSpeechError(f"{path} is a damaged TextGrid ({error})") from error


def _intervals(tier: Mapping[str, Any]) -> Intervals:
    intervals = sorted((float(start), float(end), label) for start, end, label in tier["entries"])
    labelled, end = intervals[-1][1] if intervals else 0.0, float(tier["xmax"])
    return [*intervals, (labelled, end, "")] if labelled < end else intervals


def _chosen(tiers: Sequence[tuple[str, Intervals]], wanted: str, path: Path) -> Intervals:
    if not tiers:
        raise MaskSpeechError(f"{path} has no interval tier")
    if wanted:
        found = [intervals for name, intervals in tiers if name.casefold() == wanted.casefold()]
    else:
        found = [intervals for name, intervals in tiers if len(tiers) == 1 or _PHONE_TIER.fullmatch(name)]
    if len(found) != 1:
        which = f"named {wanted!r}" if wanted else "named for phones"
        raise MaskSpeechError(
            f"{path} has {len(found) or 'no'} interval tiers {which}, among "
            f"{', '.join(repr(name) for name, _ in tiers)}; name one by training with --set tier=NAME"
        )
    if not any(label.strip() for _, _, label in found[0]):
        raise MaskSpeechError(f"the phone tier of {path} has no labels")
    return found[0]
