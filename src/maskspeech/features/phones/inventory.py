"""The phones, their macro-classes, and how each alphabet spells them.

Models and the cache store row numbers of inventory.csv, so new rows go at its end. A cell may hold several
spellings, and the first IPA spelling is the phone's name. `sampa-de` lists only where it differs from SAMPA.
"""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from maskspeech.support.errors import MaskSpeechError, UsageError
from maskspeech.support.problems import first_few

_ROWS = tuple(csv.DictReader(Path(__file__).with_name("inventory.csv").read_text("utf-8").splitlines()))

PHONES = tuple(row["ipa"].split()[0] for row in _ROWS)
CLASSES = tuple(dict.fromkeys(row["class"] for row in _ROWS))
CLASS_OF_PHONE = np.array([CLASSES.index(row["class"]) for row in _ROWS])
SILENCE = 0  # in PHONES and in CLASSES

# Pauses, and the fillers of MAUS, the Montreal Forced Aligner, TIMIT and pocketsphinx.
_NOT_SPEECH = re.compile(r"sil\w*|sp|spn|nsn|pau|pause|epi|h#|[#_.*-]*|<.*>|\+.+\+|\{\w\w+\}", re.IGNORECASE)
_CEDILLA = "\u0327"  # the one mark that makes another phone: ç


class AmbiguousAlphabetError(MaskSpeechError):
    """Several alphabets know all the symbols, and disagree on one."""


def _plain_ipa(symbol: str) -> str:
    letters = (
        letter
        for letter in unicodedata.normalize("NFD", symbol)
        if letter == _CEDILLA or unicodedata.category(letter) not in ("Mn", "Lm", "Sk")
    )
    return unicodedata.normalize("NFC", re.sub(r"[:'’‿]", "", "".join(letters)))


def _plain_sampa(symbol: str) -> str:
    return re.sub(r"""_[h0vjwd^=~]|[_:'"%~=]""", "", symbol)


def _plain_arpabet(symbol: str) -> str:
    symbol = symbol.upper()
    return symbol if symbol == "AH0" else re.sub(r"(?<=[AEIOU].)[012]$", "", symbol)


def _spellings(*columns: str) -> dict[str, int]:
    return {
        spelling: phone
        for column in columns
        for phone, row in enumerate(_ROWS)
        for spelling in row[column].split()
    }


# Name → how to drop stress, length and diacritics, and the phone for each spelling that is left.
_ALPHABETS: dict[str, tuple[Callable[[str], str], dict[str, int]]] = {
    "ipa": (_plain_ipa, _spellings("ipa")),
    "sampa": (_plain_sampa, _spellings("sampa")),
    "sampa-de": (_plain_sampa, _spellings("sampa", "sampa-de")),
    "arpabet": (_plain_arpabet, _spellings("arpabet")),
}
ALPHABETS = tuple(_ALPHABETS)
_MOST_SYMBOLS_NAMED = 20


def identify(symbols: Iterable[str], origin: str, alphabet: str = "auto") -> dict[str, int]:
    """Find each symbol's index in PHONES. `auto` takes the alphabet that knows them all.

    >>> [PHONES[phone] for phone in identify(["'a:", "C", "<p:>"], "a.TextGrid").values()]
    ['a', 'ç', 'sil']
    """
    if alphabet not in ("auto", *ALPHABETS):
        raise UsageError(f"there is no alphabet {alphabet!r}; choose from auto, {', '.join(ALPHABETS)}")
    distinct = list(dict.fromkeys(symbols))
    readings = {name: _read(distinct, name) for name in ALPHABETS if alphabet in ("auto", name)}
    complete = {name: reading for name, reading in readings.items() if len(reading) == len(distinct)}
    if not complete:
        closest = max(readings, key=lambda name: len(readings[name]))
        unknown = [repr(symbol) for symbol in distinct if symbol not in readings[closest]]
        raise MaskSpeechError(
            f"{origin} has symbols that are not phones in {closest}"
            f"{', the alphabet that fits best' if alphabet == 'auto' else ''}: "
            f"{first_few(unknown, _MOST_SYMBOLS_NAMED)}"
        )
    for symbol in distinct:
        if len({reading[symbol] for reading in complete.values()}) > 1:
            meanings = ", ".join(
                f"/{PHONES[reading[symbol]]}/ in {name}" for name, reading in complete.items()
            )
            raise AmbiguousAlphabetError(f"the alphabet of {origin} is ambiguous: {symbol!r} is {meanings}")
    return next(iter(complete.values()))


def _read(symbols: list[str], alphabet: str) -> dict[str, int]:
    plain, spellings = _ALPHABETS[alphabet]
    phones = {}
    for symbol in symbols:
        if _NOT_SPEECH.fullmatch(symbol.strip()):
            phones[symbol] = SILENCE
        elif (spelling := plain(symbol.strip(" \t\n/[]"))) in spellings:
            phones[symbol] = spellings[spelling]
    return phones
