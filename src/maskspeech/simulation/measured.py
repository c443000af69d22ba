"""A mask's curve from a file: what `compare` printed, or a table of the user's."""

import json
from pathlib import Path

import numpy as np

from maskspeech.simulation.curves import Curve
from maskspeech.simulation.frequency_tables import Series, as_aside, read_series
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.tables.reading import read_table
from maskspeech.support.tables.text import decoded, read_bytes

_MUST_SPAN_HZ = (1000, 3000)
_DEPTH_ENDS_HZ = 6000
_LARGEST_DB = 60
_BRIGHTER_DB = 2.0  # A mask that measures as nothing may come out slightly above 0.
_NO_MASKS_CURVE = {
    "swapped": "the clear and the masked recording were swapped",
    "not-comparable": "the two recordings cannot be compared",
}


def names_a_file(spec: str) -> bool:
    return _split(spec)[0].is_file()


def measured_curves(spec: str, only_one: bool = False) -> dict[str, Curve]:
    """Gives all the curves of FILE by their names, or only that of FILE:NAME."""
    path, wanted = _split(spec)
    notes: list[str] = []
    if path.suffix.lower() in (".json", ".jsonl"):
        curves, verdicts = _from_json(path)
    else:
        curves, notes = read_series(path)
        verdicts = _verdicts_in_table(path)
    chosen = [name for name in curves if wanted is None or name.casefold() == wanted.casefold()]
    if not chosen or (only_one and len(chosen) > 1):
        problem = "holds several curves" if wanted is None else f"has no curve named {wanted!r}"
        raise UsageError(
            f"{path} {problem}; write {path}:NAME, with one of {', '.join(curves)}{as_aside(notes)}"
        )
    return {
        name: _checked(f"{path}:{name}" if len(chosen) > 1 else path, curves[name], verdicts.get(name), notes)
        for name in chosen
    }


def _checked(path: Path | str, points: Series, verdict: str | None, notes: list[str]) -> Curve:
    if cause := _NO_MASKS_CURVE.get(verdict or ""):
        raise CorpusError(f"{path} is not a mask's curve: `compare` found that {cause}")
    hz, db = np.array(sorted(points.items())).reshape(-1, 2).T
    if not (len(hz) and 0 <= hz[0] <= _MUST_SPAN_HZ[0] and hz[-1] >= _MUST_SPAN_HZ[1]):
        raise CorpusError(
            f"{path}: the curve must reach at least from {_MUST_SPAN_HZ[0]} to {_MUST_SPAN_HZ[1]} Hz"
            f"{as_aside(notes)}"
        )
    if not (np.abs(db) <= _LARGEST_DB).all():
        raise CorpusError(f"{path}: the curve must give mask minus clear, within {_LARGEST_DB} dB of 0")
    if hz[-1] < _DEPTH_ENDS_HZ:
        notes = [*notes, f"the curve ends at {hz[-1]:g} Hz, and its last value is assumed above that"]
    curve = Curve(hz, db, tuple(notes))
    if curve.depth < -_BRIGHTER_DB:
        raise CorpusError(
            f"{path}: the curve makes 4 to 7 kHz {-curve.depth:.1f} dB louder; "
            "give mask minus clear, so that a loss is a negative number"
        )
    return curve


def _split(spec: str) -> tuple[Path, str | None]:
    for at in (at for at, letter in enumerate(spec) if letter == ":"):
        if Path(spec[:at]).is_file():
            return Path(spec[:at]), spec[at + 1 :]
    return Path(spec), None


def _verdicts_in_table(path: Path) -> dict[str, str]:
    """Gives each mask's verdict, if `compare` wrote the table."""
    try:
        rows = [row.cells for row in read_table(path, ("measure",)).rows]
    except CorpusError:
        return {}
    return {row.get("mask", ""): row.get("note", "") for row in rows if row["measure"] == "verdict"}


def _from_json(path: Path) -> tuple[dict[str, Series], dict[str, str]]:
    """Read one comparison, a list of them as the page saves it, or one on each line."""
    text = decoded(read_bytes(path, path, "a curve", CorpusError))
    if text is None:
        raise CorpusError(f"{path} is not text")
    text = text.strip()
    try:
        results = []
        while text:
            result, end = json.JSONDecoder().raw_decode(text)
            results += result if isinstance(result, list) else [result]
            text = text[end:].lstrip()
        curves = {
            str(result.get("mask", number)): {
                float(hz): float(db) for hz, db in result["attenuation_db"].items() if db is not None
            }
            for number, result in enumerate(results, 1)
        }
        verdicts = {str(result.get("mask")): str(result.get("verdict")) for result in results}
    except json.JSONDecodeError as error:
        raise CorpusError(f"{path} is not JSON: {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CorpusError(
            f"{path} does not hold the attenuation_db that `compare --format json` prints"
        ) from error
    if not curves:
        raise CorpusError(f"{path} is empty")
    return curves, verdicts
