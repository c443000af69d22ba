"""Section 4's protocol: the split, and the six conditions whose trials fill every table."""

import logging
from typing import Any, NamedTuple

from maskspeech.research.corpus.items import LABELS, Corpus
from maskspeech.research.corpus.splits import Items, Roles, check_disjoint, hold_out, training_roles
from maskspeech.research.experiments.split import Split, Trial, labelled
from maskspeech.research.experiments.study import Study
from maskspeech.research.training.recipe import load_recipe
from maskspeech.support.errors import CorpusError

_MASC_HALVES = ((4014, 7323), (3967, 7324))  # masked chunks, and all

_log = logging.getLogger(__name__)


class Protocol(NamedTuple):
    system: str
    settings: dict[str, Any]
    trials: int
    cepstral_epochs: int  # for MFCC and PLP


PROTOCOLS = {
    "paper": Protocol("lla", {}, trials=10, cepstral_epochs=70),
    "small": Protocol("lla-small", {"epochs": 8}, trials=3, cepstral_epochs=18),
}


def planned_trials(study: Study, split: Split) -> dict[str, list[Trial]]:
    """Plan the trials of each condition. The aggregations need none of their own, as they share networks."""
    system, settings, count, cepstral_epochs = PROTOCOLS[study.scale]
    filters = load_recipe(system, settings).to_dict()["filters"]
    conditions: dict[str, dict[str, Any]] = {
        "lld": {},
        "vad": {"vad": True},
        "half-filters": {"filters": filters // 2},
        "quarter-filters": {"filters": filters // 4},
        "mfcc": {"features": "mfcc39", "epochs": cepstral_epochs},
        "plp": {"features": "plp18", "epochs": cepstral_epochs},
    }
    recipes = {name: load_recipe(system, settings | own) for name, own in conditions.items()}
    return {
        name: [split.trial(f"{name}-{n + 1}", recipe, study.seed + n) for n in range(count)]
        for name, recipe in recipes.items()
    }


def paper_roles(corpus: Corpus, seed: int) -> Roles:
    """Split into train and the two halves of devel. A corpus without devel is split as `train` splits it."""
    items = [item for item in labelled(corpus).items if item.label]
    devel = tuple(item for item in items if item.partition == "devel")
    if not devel:
        _log.info(
            "%s has no devel partition, so validation and test are held out as in `train`.", corpus.name
        )
        return training_roles(corpus, seed)
    train = tuple(item for item in items if item.partition in ("train", None))
    validation, test = _in_file_order(devel) if corpus.layout == "compare" else hold_out(devel, 0.5, seed)
    sides = {"train": train, "the validation half of devel": validation, "the test half of devel": test}
    for name, side in sides.items():
        if lacking := sorted(set(LABELS) - {item.label for item in side}):
            raise CorpusError(f"{corpus.name} has no recording labelled {lacking[0]} in {name}")
    check_disjoint(sides)
    return Roles(train, validation, test, all(item.speaker for item in train + devel))


def _in_file_order(devel: Items) -> tuple[Items, Items]:
    ordered = tuple(sorted(devel, key=lambda item: item.name))
    halves = ordered[: len(ordered) // 2], ordered[len(ordered) // 2 :]
    counts = tuple((sum(item.label == "mask" for item in half), len(half)) for half in halves)
    if len(devel) == sum(size for _, size in _MASC_HALVES) and counts != _MASC_HALVES:
        _log.warning(
            "devel has MASC's size, but its halves hold %d and %d masked chunks, not the paper's %d and %d",
            *(masked for masked, _ in counts + _MASC_HALVES),
        )
    return halves
