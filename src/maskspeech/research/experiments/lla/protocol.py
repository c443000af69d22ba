"""Section 4's protocol: the split, and the six conditions whose trials fill every table."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from maskspeech.research.corpus.items import LABELS, Corpus
from maskspeech.research.corpus.splits import Items, Roles, check_disjoint, hold_out, training_roles
from maskspeech.research.experiments.study import Scale, Study, Trial
from maskspeech.research.training.keys import roles_digest
from maskspeech.research.training.recipe import load_recipe
from maskspeech.support.errors import CorpusError

LLD, VAD, HALF_FILTERS, QUARTER_FILTERS, MFCC, PLP = (
    "lld",
    "vad",
    "half-filters",
    "quarter-filters",
    "mfcc",
    "plp",
)

_MASC_HALVES = ((4014, 7323), (3967, 7324))  # masked chunks, and all

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Protocol:
    system: str
    trials: int
    cepstral_epochs: int  # for MFCC and PLP
    settings: Mapping[str, Any] = field(default_factory=dict)


PROTOCOLS: Mapping[Scale, Protocol] = {
    "paper": Protocol("lla", trials=10, cepstral_epochs=70),
    "small": Protocol("lla-small", trials=3, cepstral_epochs=18, settings={"epochs": 8}),
}


def planned_trials(study: Study, roles: Roles) -> dict[str, list[Trial]]:
    """Plan the trials of each condition. The aggregations need none of their own, as they share networks."""
    protocol, split = PROTOCOLS[study.scale], roles_digest(roles)
    filters = load_recipe(protocol.system, protocol.settings).to_dict()["filters"]
    changes: dict[str, dict[str, Any]] = {
        LLD: {},
        VAD: {"vad": True},
        HALF_FILTERS: {"filters": filters // 2},
        QUARTER_FILTERS: {"filters": filters // 4},
        MFCC: {"features": "mfcc39", "epochs": protocol.cepstral_epochs},
        PLP: {"features": "plp18", "epochs": protocol.cepstral_epochs},
    }
    recipes = {
        name: load_recipe(protocol.system, {**protocol.settings, **own}) for name, own in changes.items()
    }
    return {
        name: [Trial(f"{name}-{n + 1}", recipe, roles, study.seed + n, split) for n in range(protocol.trials)]
        for name, recipe in recipes.items()
    }


def paper_roles(corpus: Corpus, seed: int) -> Roles:
    """Split into train and the two halves of devel. A corpus without devel is split as `train` splits it."""
    labelled = [item for item in corpus.items if item.label]
    if not labelled:
        raise CorpusError(f"{corpus.name} has no labels; `maskspeech simulate` makes a labelled corpus")
    devel = tuple(item for item in labelled if item.partition == "devel")
    if not devel:
        _log.info(
            "%s has no devel partition, so validation and test are held out as in `train`.", corpus.name
        )
        return training_roles(corpus, seed)
    train = tuple(item for item in labelled if item.partition in ("train", None))
    validation, test = _in_file_order(devel) if corpus.layout == "compare" else hold_out(devel, 0.5, seed)
    sides = {"train": train, "the validation half of devel": validation, "the test half of devel": test}
    for name, items in sides.items():
        if lacking := sorted(set(LABELS) - {item.label for item in items}):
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
