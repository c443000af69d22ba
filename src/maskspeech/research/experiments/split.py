"""A corpus as an experiment divides it, and the trials that are trained on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from maskspeech.research.corpus.items import Corpus
from maskspeech.research.corpus.splits import Items, Roles, training_roles
from maskspeech.research.training.keys import roles_digest, trial_key
from maskspeech.research.training.recipe import Recipe
from maskspeech.support.errors import CorpusError


@dataclass(frozen=True)
class Trial:
    """One training run."""

    name: str  # of its files
    recipe: Recipe
    split: "Split"
    seed: int
    key: str  # It changes whenever the trial's data, settings, seed or method does.


@dataclass(frozen=True)
class Split:
    corpus: Corpus
    roles: Roles
    parts: Mapping[str, Items] = field(default_factory=dict)  # devel and test; test may have no labels

    @classmethod
    def of(cls, corpus: Corpus, seed: int) -> Self:
        """Divide as the second paper does. The test items are then in `parts`, and not in `roles`."""
        roles = training_roles(labelled(corpus), seed)
        if not roles.test:
            raise CorpusError(f"{corpus.name} has no labelled devel or test partition to report on")
        devel = tuple(item for item in corpus.items if item.partition == "devel" and item.label)
        test = tuple(item for item in corpus.items if item.partition == "test")
        parts = {"devel": devel, "test": test} if roles.test[0].partition else {"test": roles.test}
        return cls(corpus, replace(roles, test=()), {name: items for name, items in parts.items() if items})

    @property
    def labelled_parts(self) -> list[str]:
        return [name for name, items in self.parts.items() if any(item.label for item in items)]

    @property
    def warnings(self) -> list[str]:
        """Say where this protocol differs from the second paper's, or is weaker than it should be."""
        warnings = [
            "no setting was chosen on devel or test here, whereas the paper chose the SVMs' C on devel"
        ]
        if not self.roles.by_speaker:
            warnings.append(
                f"{self.corpus.name} has no speaker ids, so C was chosen and the probabilities were "
                "calibrated on a held-out block of its training files, not on other speakers. "
                "The intervals may be too narrow"
            )
        return warnings

    @cached_property
    def key(self) -> str:
        return roles_digest(self.roles)

    def trial(self, name: str, recipe: Recipe, seed: int) -> Trial:
        """Plan a trial. Its key needs its feature sets, so a missing backbone or extra fails already here."""
        key = trial_key(recipe.common.scorer, recipe.settings, self.roles, seed, self.key)
        return Trial(name, recipe, self, seed, key)


def labelled(corpus: Corpus) -> Corpus:
    """Return the corpus, or refuse it if it has no labels at all."""
    if not any(item.label for item in corpus.items):
        raise CorpusError(f"{corpus.name} has no labels; `maskspeech simulate` makes a labelled corpus")
    return corpus
