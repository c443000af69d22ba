"""Users' own phone alignments, from Praat TextGrids.

The feature set `textgrid:ALPHABET:TIER` reads the one beside each recording. Both options may be left out.
"""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from maskspeech.audio import RATE, Samples
from maskspeech.features.phones.inventory import SILENCE, AmbiguousAlphabetError, identify
from maskspeech.features.phones.segments import CHUNK_FRAMES, HOP, PhoneSegment, labels_at
from maskspeech.features.phones.sets import as_columns, labelled_set
from maskspeech.features.sets import FeatureSet, ValuesAt, refuse_samples
from maskspeech.support.errors import AudioError, MaskSpeechError
from maskspeech.support.tables.text import decoded, read_bytes
from maskspeech.timelines.formats import textgrid
from maskspeech.timelines.formats.common import Tier

_SUFFIXES = (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID")
# As people, MAUS and the Montreal Forced Aligner ("speaker - phones") name the tier.
_PHONE_TIER = re.compile(
    r"(.* - )?(phon(e|em|eme|etic)?s?|segments?|laute?|mau|ipa|sampa|arpabet)", re.IGNORECASE
)
_END_TOLERANCE_SECONDS = 0.25
_MIDDLES = (np.arange(CHUNK_FRAMES) + 0.5) * HOP / RATE
_NEEDS_FILE = "a model that is trained on alignments needs a file with a TextGrid beside it, not samples"


def textgrid_beside(recording: Path) -> Path | None:
    """Find a.TextGrid for a.wav, where Praat and the aligners put it."""
    return next(filter(Path.is_file, (recording.with_suffix(suffix) for suffix in _SUFFIXES)), None)


def read_alignment(
    path: Path, alphabet: str = "auto", tier: str = "", how_to_set: str = "by training with --set {}=NAME"
) -> list[PhoneSegment]:
    """Read `tier`, or else the only interval tier, or else the one that is named for phones.

    `how_to_set` tells the user, in an error, how to give a tier or an alphabet.
    """
    chosen = _phone_tier(path, tier.strip(), how_to_set)
    try:
        phones = identify((each.label or "" for each in chosen.intervals), str(path), alphabet)
    except AmbiguousAlphabetError as error:
        raise MaskSpeechError(f"{error}; say which {how_to_set.format('alphabet')}") from error
    segments = [PhoneSegment(each.start, each.end, phones[each.label or ""]) for each in chosen.intervals]
    if segments[-1].end < chosen.end:
        segments.append(PhoneSegment(segments[-1].end, chosen.end, SILENCE))
    return segments


def check_length(path: Path, segments: Sequence[PhoneSegment], recording_seconds: float) -> None:
    if recording_seconds > segments[-1].end + _END_TOLERANCE_SECONDS:
        raise AudioError(f"{path} ends at {segments[-1].end:g} s, before its recording does")


def _phone_tier(path: Path, wanted: str, how_to_set: str) -> Tier:
    text = decoded(read_bytes(path, path, "a TextGrid"))
    try:
        tiers = textgrid.read(text or "").tiers
    except ValueError as error:
        raise MaskSpeechError(f"{path}{str(error).removeprefix('it')}") from error
    if not tiers:
        raise MaskSpeechError(f"{path} has no interval tier")
    if wanted:
        found = [tier for tier in tiers if tier.name.casefold() == wanted.casefold()]
    else:
        found = [tier for tier in tiers if len(tiers) == 1 or _PHONE_TIER.fullmatch(tier.name)]
    if len(found) != 1:
        which = f"named {wanted!r}" if wanted else "named for phones"
        raise MaskSpeechError(
            f"{path} has {len(found) or 'no'} interval tiers {which}, among "
            f"{', '.join(repr(tier.name) for tier in tiers)}; name one {how_to_set.format('tier')}"
        )
    if not any(each.label for each in found[0].intervals):
        raise MaskSpeechError(f"the phone tier of {path} has no labels")
    return found[0]


def named(name: str) -> FeatureSet:
    alphabet, _, tier = name.partition(":")[2].partition(":")
    alphabet = alphabet.lower() or "auto"
    identify((), name, alphabet)  # This refuses an unknown alphabet.
    read = partial(_beside, alphabet, tier)
    return labelled_set(name, version=1, compute=partial(refuse_samples, _NEEDS_FILE), read_beside=read)


def _beside(alphabet: str, tier: str, recording: Path) -> ValuesAt:
    if (path := textgrid_beside(recording)) is None:
        raise AudioError(
            f"{recording.with_suffix('.TextGrid')} is missing: a model that is trained on alignments "
            "needs the phones of each recording in a TextGrid of the same name"
        )
    try:
        return partial(_values_at, path, read_alignment(path, alphabet, tier))
    except MaskSpeechError as error:
        raise AudioError(str(error)) from error  # With this error, the recording fails alone.


def _values_at(path: Path, segments: list[PhoneSegment], start: float, seconds: Samples) -> Samples:
    check_length(path, segments, start + float(seconds.sum(dtype=np.float64)))
    # A short chunk is filled up with its mirror image, and so are its labels.
    real = seconds[:, None].astype(np.float64)
    mirrored = real - np.abs(_MIDDLES % (2 * real) - real)
    return as_columns(labels_at(segments, start + np.arange(len(seconds))[:, None] + mirrored))
