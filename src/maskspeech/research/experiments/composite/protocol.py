"""The splits, and the systems as each scale sets them."""

from collections.abc import Sequence
from typing import Any

from maskspeech.research.corpus.splits import HELD_OUT_SHARE, Roles, check_disjoint, hold_out
from maskspeech.research.experiments.split import Split
from maskspeech.research.experiments.study import Scale, Study
from maskspeech.research.training.linear.settings import THRESHOLDS
from maskspeech.research.training.recipe import Recipe, load_recipe

_SMALL_CLUSTERS = {256: 64, 1024: 256}
_OTHER_CODEBOOKS = (125, 250, 500, 2000)


def merged(splits: Sequence[Split], study: Study) -> Split:
    """Join the training items of all corpora. None may hold a speaker on whom another is scored."""
    training = list(dict.fromkeys(item for each in splits for item in each.roles.fit + each.roles.select))
    scored = [item for each in splits for items in each.parts.values() for item in items if item.label]
    check_disjoint({"the merged training set": training, "a devel or test set": scored})
    fit, select = hold_out(training, HELD_OUT_SHARE, study.seed)
    return Split(study.corpus, Roles(fit, select, (), all(each.roles.by_speaker for each in splits)), {})


def composite_changes(scale: Scale) -> dict[str, Any]:
    """Return the settings in which `mbs-small` differs from `mbs`, or none at the paper's scale."""
    paper, small = (load_recipe(name).settings.model_dump() for name in ("mbs", "mbs-small"))
    return {key: value for key, value in small.items() if value != paper[key] and scale == "small"}


def baselines(scale: Scale) -> dict[str, Recipe]:
    """Return the challenge's four baselines. DeepSpectrum keeps ResNet50 at either scale."""
    changes = {key: value for key, value in composite_changes(scale).items() if key != "backbone"}
    return {name: load_recipe(name, changes) for name in ("functionals", "boaw", "deepspectrum", "audeep")}


def variants(scale: Scale) -> dict[str, Recipe]:
    """Return the baselines with the other settings that the challenge gives for them."""
    changes = composite_changes(scale)
    sizes = _OTHER_CODEBOOKS if scale == "paper" else ()
    return {
        **{name: load_recipe("audeep", changes | {"features": name}) for name in THRESHOLDS},
        **{f"boaw-{words}": load_recipe("boaw", changes | {"words": words}) for words in sizes},
    }


def fusion(system: str, scale: Scale) -> Recipe:
    """Load a packaged fusion. The small scale has a quarter of the clusters."""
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
