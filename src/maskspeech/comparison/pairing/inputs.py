"""What the user gave to compare: recordings, folders, a study, or masks with no recordings."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from maskspeech.audio import Recording
from maskspeech.comparison.pairing.matching import Input, Matched, match
from maskspeech.comparison.pairing.studies import is_study, match_study
from maskspeech.simulation.curves import Curve
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.simulation.measured import measured_curves, names_a_file
from maskspeech.support.errors import UsageError

CURVE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl")
_TYPICAL = (
    "a named mask stands for a curve typical of published measurements. Masks of one kind differ by several "
    "dB, so measure your own where the order is close"
)


def match_inputs(
    clear: Input | None, masked: Mapping[str, Input | Curve], control: Input | None = None
) -> Matched:
    """`masked` gives each mask's recording, folder, typical name or table of curves."""
    given: dict[str, Curve] = {}
    recorded: dict[str, Input] = {}
    for name, source in masked.items():
        masks = _given_masks(name, source)
        taken = {*given, *masked} - {name}
        given |= {f"{name}:{each}" if each in taken else each: mask for each, mask in masks.items()}
        if not masks and not isinstance(source, Curve):
            recorded[name] = source
    tables = [source for name, source in masked.items() if name not in recorded]
    if not recorded:
        if not given or clear is not None or control is not None:
            raise UsageError(
                "give a masked recording or folder after the clear one. Masks that are known by their name "
                f"({', '.join(NAMED_CURVES)}) or curve need no clear recording"
            )
        return Matched([], given=given, tables=tables)
    if clear is None:
        recording = Recording(next(iter(recorded.values())))
        if recording.path and not os.path.exists(recording.path):  # noqa: PTH110 (Path.exists can raise)
            raise UsageError(
                f"there is no mask {recording.name!r}, nor such a file; choose from {', '.join(NAMED_CURVES)}"
            )
        raise UsageError(f"{recording.name} needs a clear recording to be compared with; give that first")
    matched = match(clear, recorded, control)
    return replace(matched, given=given, tables=tables, clear_name=_own_name(Recording(clear).name))


def match_paths(paths: Sequence[str], control: Input | None = None) -> Matched:
    """The command's arguments: a study, or the clear side and the masks, or masks that need no recordings."""
    if len(paths) == 1 and is_study(paths[0]):
        if control is not None:
            raise UsageError("in a study, give the second clear takes the condition “control”")
        return match_study(Path(paths[0]))
    clear, masked = (None, paths) if not paths or _given_masks("", paths[0]) else (paths[0], paths[1:])
    names = mask_names(masked)
    matched = match_inputs(clear, dict(zip(names, masked, strict=True)), control)
    return replace(matched, report_names=dict(zip(names, report_names(masked), strict=True)))


def typical_mask(name: str) -> Curve | None:
    curve = NAMED_CURVES.get(name.strip().casefold())
    return replace(curve, warnings=(_TYPICAL,)) if curve else None


def masks_in_table(name: str, spec: str) -> dict[str, Curve]:
    """`spec` is FILE or FILE:NAME. A single curve is called `name`, and several keep their own names."""
    curves = measured_curves(spec)
    return curves if len(curves) > 1 else {name: next(iter(curves.values()))}


def _given_masks(name: str, source: object) -> dict[str, Curve]:
    """The masks that `source` names, or none if it is a recording. A file goes before a typical mask."""
    if isinstance(source, Curve):
        return {name: source}
    if not isinstance(source, str | os.PathLike):
        return {}
    spec = os.fspath(source)
    if not os.path.exists(spec) and (typical := typical_mask(spec)):  # noqa: PTH110 (Path.exists can raise)
        return {name: typical}
    is_table = any(Path(each).suffix.lower() in CURVE_SUFFIXES for each in (spec, spec.rpartition(":")[0]))
    return masks_in_table(name, spec) if is_table and names_a_file(spec) else {}


def _own_name(path: str) -> str:
    return Path(os.path.abspath(path)).name  # noqa: PTH100 (a link keeps its own name)


def report_names(paths: Sequence[str]) -> list[str]:
    """What a report calls each masked side. Namesakes are numbered in the order given.

    A corpus keeps its recordings in `NAME/mask`, so there the folder above is the mask's name.

    >>> report_names(["smith/n95.wav", "jones/cloth.wav"]), report_names(["smith/a.wav", "jones/a.wav"])
    (['n95.wav', 'cloth.wav'], ['a.wav (1)', 'a.wav (2)'])
    """
    names = [*map(_own_name, paths)]
    if len(paths) > 1 and len(set(names)) == 1 and all(Path(path).is_dir() for path in paths):
        names = [Path(name).name for name in mask_names(paths)]
    return numbered(names)


def numbered(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name} ({number})" if counts[name] > 1 else name for number, name in enumerate(names, 1)]


def mask_names(paths: Sequence[str]) -> list[str]:
    """The parts in which the paths differ.

    >>> mask_names(["lab/n95/mask", "lab/cloth/mask"]), mask_names(["a/n95.wav", "a/cloth.wav"])
    (['n95', 'cloth'], ['n95.wav', 'cloth.wav'])
    """
    parts = [Path(path).parts for path in paths]
    if len(set(parts)) < len(paths):
        raise UsageError("the same mask, recording or folder is given twice")
    if len(paths) < 2:
        return list(paths)
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(len(each) > 1 for each in parts) and len({each[end] for each in parts}) == 1:
            parts = [each[rest] for each in parts]
    return [str(Path(*each)) for each in parts]
