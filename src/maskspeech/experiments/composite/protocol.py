"""The splits, and the systems as each scale sets them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from maskspeech.corpus.items import Corpus
from maskspeech.corpus.splits import HELD_OUT_SHARE, Items, Roles, check_disjoint, hold_out, training_roles
from maskspeech.errors import CorpusError
from maskspeech.experiments.study import Scale, Study, Trial, roles_digest
from maskspeech.features.sets import feature_set
from maskspeech.training.linear.settings import THRESHOLDS
from maskspeech.training.linear.settings import Settings as LinearSettings
from maskspeech.training.linear.vectors import source_of
from maskspeech.training.recipe import Recipe, load_recipe
from maskspeech.training.resume import digest

_SMALL_CLUSTERS = {256: 64, 1024: 256}
_OTHER_CODEBOOKS = (125, 250, 500, 2000)


@dataclass(frozen=True)
class Split:
    corpus: Corpus
    roles: Roles  # with no test items: `parts` holds them
    parts: Mapping[str, Items]  # devel and test, where there are any; test may have no labels

    @classmethod
    def of(cls, corpus: Corpus, seed: int) -> Self:
        if not any(item.label for item in corpus.items):
            raise CorpusError(f"{corpus.name} has no labels; `maskspeech simulate` makes them")
        roles = training_roles(corpus, seed)
        if not roles.test:
            raise CorpusError(f"{corpus.name} has no labelled devel or test partition to report on")
        devel = tuple(item for item in corpus.items if item.partition == "devel" and item.label)
        test = tuple(item for item in corpus.items if item.partition == "test")
        parts = {"devel": devel, "test": test} if roles.test[0].partition else {"test": roles.test}
        return cls(corpus, replace(roles, test=()), {name: items for name, items in parts.items() if items})

    @property
    def labelled_parts(self) -> list[str]:
        return [name for name, items in self.parts.items() if any(item.label for item in items)]

    @cached_property
    def key(self) -> str:
        return roles_digest(self.roles)

    def trial(self, name: str, recipe: Recipe, seed: int) -> Trial:
        """Fetches the recipe's backbones, whose revisions are part of the key."""
        names = recipe.settings.representations if isinstance(recipe.settings, LinearSettings) else []
        sources = [(source, feature_set(source).version) for source in map(source_of, names)]
        return Trial(name, recipe, self.roles, seed, digest(self.key, sources))


def merged(splits: Sequence[Split], study: Study) -> Split:
    """All corpora's training items together. None may hold a speaker on whom another is scored."""
    training = list(dict.fromkeys(item for each in splits for item in each.roles.fit + each.roles.select))
    scored = [item for each in splits for items in each.parts.values() for item in items if item.label]
    check_disjoint({"the merged training set": training, "a devel or test set": scored})
    fit, select = hold_out(training, HELD_OUT_SHARE, study.seed)
    return Split(study.corpus, Roles(fit, select, (), all(each.roles.by_speaker for each in splits)), {})


def composite_changes(scale: Scale) -> dict[str, Any]:
    """What makes `mbs` into `mbs-small`."""
    paper, small = (load_recipe(name).settings.model_dump() for name in ("mbs", "mbs-small"))
    return {key: value for key, value in small.items() if value != paper[key] and scale == "small"}


def baselines(scale: Scale) -> dict[str, Recipe]:
    """The challenge's four. DeepSpectrum keeps ResNet50 at either scale."""
    changes = {key: value for key, value in composite_changes(scale).items() if key != "backbone"}
    return {name: load_recipe(name, changes) for name in ("functionals", "boaw", "deepspectrum", "audeep")}


def variants(scale: Scale) -> dict[str, Recipe]:
    """The other settings that the challenge gives for its baselines."""
    changes = composite_changes(scale)
    sizes = _OTHER_CODEBOOKS if scale == "paper" else ()
    return {
        **{name: load_recipe("audeep", changes | {"features": name}) for name in THRESHOLDS},
        **{f"boaw-{words}": load_recipe("boaw", changes | {"words": words}) for words in sizes},
    }


def fusion(system: str, scale: Scale) -> Recipe:
    """A packaged fusion. The small scale has a quarter of the clusters."""
    recipe = load_recipe(system)
    if scale == "paper":
        return recipe
    members = [
        each if isinstance(each, str) else each | {"clusters": _SMALL_CLUSTERS[each["clusters"]]}
        for each in recipe.to_dict()["members"]
    ]
    changes = {"members": members, "description": f"{system} at the small scale"}
    return load_recipe(system, composite_changes(scale) | changes)


def member_name(recipe: Recipe) -> str:
    return "-".join(map(str, [recipe.name, *recipe.to_dict().get("clusters", ())]))
