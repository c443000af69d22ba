"""A pocketsphinx acoustic model's folder: its phones, and a digest that tells it from any other."""

import hashlib
from pathlib import Path

from maskspeech.features.phones.inventory import SILENCE, identify
from maskspeech.support.errors import MaskSpeechError, ModelError

SYMBOL_TABLE = "ipa.txt"  # optional: a line for each of the model's symbols, with its IPA after a space
_NEEDED = ("feat.params", "mdef", "means", "variances", "transition_matrices")
_OPTIONAL = ("sendump", "mixture_weights", "feature_transform", SYMBOL_TABLE)
_COUNTS_BYTES = 40  # ten integers stand between a binary mdef's description and its phones


def digest(folder: Path) -> int:
    files = [*_NEEDED, *(name for name in _OPTIONAL if (folder / name).is_file())]
    return int(hashlib.sha256(b"".join(_content(folder, name) for name in files)).hexdigest()[:8], 16)


def model_phones(folder: Path) -> dict[str, int]:
    """Find the index in PHONES of each symbol that the model can decode."""
    try:
        symbols = _symbols(_content(folder, "mdef"))
        table = (
            _content(folder, SYMBOL_TABLE).decode("utf-8-sig") if (folder / SYMBOL_TABLE).is_file() else ""
        )
    except ValueError as error:
        raise ModelError(f"the mdef or {SYMBOL_TABLE} in {folder} is damaged, or is not UTF-8") from error
    if not table:
        try:
            return identify(symbols, f"the acoustic model in {folder}")
        except MaskSpeechError as error:
            raise ModelError(f"{error}; give each symbol's IPA in {folder / SYMBOL_TABLE}") from error
    ipa = {words[0]: "".join(words[1:]) for words in map(str.split, table.splitlines()) if len(words) > 1}
    fillers = {symbol for symbol in symbols if symbol == "SIL" or symbol.startswith("+")}
    if missing := [symbol for symbol in symbols if symbol not in ipa and symbol not in fillers]:
        raise ModelError(f"{folder / SYMBOL_TABLE} does not give the IPA of {', '.join(missing)}")
    phones = identify(ipa.values(), str(folder / SYMBOL_TABLE), "ipa")
    return {symbol: phones[ipa[symbol]] if symbol in ipa else SILENCE for symbol in symbols}


def _content(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise ModelError(
            f"{folder} is not a pocketsphinx acoustic model: {name}: {error.strerror}"
        ) from error


def _symbols(definition: bytes) -> list[str]:
    """pocketsphinx does not list a model's phones, so they are read from its text or binary definition."""
    if definition.startswith(b"BMDF"):
        counts = 12 + int.from_bytes(definition[8:12], "little")
        phones = int.from_bytes(definition[counts : counts + 4], "little")
        symbols = [
            name.decode() for name in definition[counts + _COUNTS_BYTES :].split(b"\0", phones)[:phones]
        ]
    else:
        rows = map(str.split, definition.decode().splitlines())
        symbols = [row[0] for row in rows if row[1:3] == ["-", "-"]]
    if not symbols:
        raise ValueError("no phones")
    return symbols
