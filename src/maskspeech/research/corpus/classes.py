"""Two classes by any names. Below this, the positive one is labelled `mask` and the other `clear`."""

import shlex
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from maskspeech.research.corpus.items import LABELS, Classes, Label
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.problems import first_few

_MOST_NAMES_SHOWN = 6
_TAKEN = ("uncertain", "no-speech", "mixed", "reference", "checked", "speaker")  # results use these words


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class ClassNames:
    """Turns a corpus's own words into labels while it is read, and notes which words there were."""

    def __init__(self, positive: str, negative: str | None = None) -> None:
        if not _key(positive):
            raise UsageError("--positive needs the name of a class")
        self._positive, self._negative = positive, negative
        self._found: dict[str, str] = {}  # as first spelt

    def knows(self, name: str) -> bool:
        return _key(name) in (_key(self._positive), _key(self._negative or self._positive))

    def label(self, name: str) -> Label:
        self._found.setdefault(_key(name), " ".join(name.split()))
        return "mask" if _key(name) == _key(self._positive) else "clear"

    def checked(self, path: Path) -> Classes:
        """Check the names once the whole corpus is read. `path` is the corpus, or the first of several."""
        found, positive = sorted(self._found.values()), self._positive
        if self._negative is not None:
            if unknown := [name for name in found if not self.knows(name)]:
                raise CorpusError(
                    f"the model tells {positive} from {self._negative}, but {path} has labels such as "
                    f"{first_few(unknown)}"
                )
            return self._negative, positive
        _check_at_most_two(path, found)
        if _key(positive) not in self._found:
            others = f"; it has {' and '.join(found)}" if found else ""
            raise CorpusError(f"{path} has no label or folder called {positive!r}{others}")
        if len(found) < 2:
            raise CorpusError(f"{path} has only the class {positive!r}; training needs a second one")
        (negative,) = (name for name in found if not self.knows(name))
        classes = negative, self._found[_key(positive)]
        keys = tuple(map(_key, classes))
        if keys == LABELS[::-1]:
            raise UsageError("a model of clear and mask always looks for the mask; leave out --positive")
        if taken := [name for name in classes if _key(name) in _TAKEN]:
            raise CorpusError(
                f"a class cannot be called {taken[0]!r}, since results use that word; rename it"
            )
        return LABELS if keys == LABELS else classes


def check_of_masks(path: Path, labels: Sequence[str]) -> None:
    """Explain a corpus with no label `mask` or `clear`, unless it has only one, which may be a typo."""
    found = sorted({_key(name): name for name in labels}.values())
    _check_at_most_two(path, found)
    if len(found) == 2:
        raise CorpusError(
            f"{path} has the labels {' and '.join(found)}, not clear and mask. To train on these, name "
            f"the one to look for, as in --positive {shlex.quote(found[0])}. Only a model trained that way "
            "can be scored on them"
        )


def _check_at_most_two(path: Path, found: Sequence[str]) -> None:
    if len(found) > 2:
        folder = shlex.quote(str(path if path.is_dir() else path.parent))
        raise CorpusError(
            f"{path} has {len(found)} classes ({first_few(found, _MOST_NAMES_SHOWN)}), and a model tells "
            "only two apart. Keep two of them, or export the features and train on all with scikit-learn:\n"
            f"  maskspeech features {folder} --features compare130 -o features.csv"
        )
