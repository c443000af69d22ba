"""The challenge's baselines and the second paper's fusions, as each scale sets them."""

from typing import Any

from maskspeech.research.experiments.study import Scale
from maskspeech.research.training.linear.settings import THRESHOLDS
from maskspeech.research.training.recipe import Recipe, load_recipe

_SMALL_CLUSTERS = {256: 64, 1024: 256}
_OTHER_CODEBOOKS = (125, 250, 500, 2000)


def composite_changes(scale: Scale) -> dict[str, Any]:
    """Return the settings in which `mbs-small` differs from `mbs`, or none at the paper's scale."""
    paper, small = (load_recipe(name).settings.model_dump() for name in ("mbs", "mbs-small"))
    return {key: value for key, value in small.items() if value != paper[key] and scale == "small"}


def baselines(scale: Scale) -> dict[str, Recipe]:
    """Return the challenge's four baselines, and then its other settings of them."""
    changes = composite_changes(scale)
    scaled = {key: value for key, value in changes.items() if key != "backbone"}  # ResNet50 stays.
    sizes = _OTHER_CODEBOOKS if scale == "paper" else ()
    return {
        **{name: load_recipe(name, scaled) for name in ("functionals", "boaw", "deepspectrum", "audeep")},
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
