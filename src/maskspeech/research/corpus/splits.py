"""Dividing a corpus so that no speaker, and no audio, is on two sides."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse, groupby
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from maskspeech.research.corpus.cache import SILENCE, fingerprints
from maskspeech.research.corpus.items import LABELS, PARTITIONS, Corpus, Item, Label
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.problems import raise_problems

HELD_OUT_SHARE = 0.2

Items = tuple[Item, ...]
Sides = Mapping[str, Sequence[Item]]  # by the name that a message gives them
Fingerprints = Mapping[Item, int]


@dataclass(frozen=True)
class Roles:
    fit: Items
    select: Items  # chooses checkpoints and settings, and calibrates
    test: Items  # used only for the score; empty if the corpus has a train partition only
    by_speaker: bool  # False if ids are missing, so that a speaker may be in several roles


def training_roles(corpus: Corpus, seed: int) -> Roles:
    """Keep given partitions, and put items without one in train. With none, split speakers about 60/20/20."""
    items = _labelled(corpus)
    prints = _fingerprints(items)
    if any(item.partition for item in items):
        given = _by_partition(items)
        check_disjoint(given, prints)
        if not given["train"]:
            raise CorpusError(
                f"{corpus.name} has nothing to train on: no labelled item is in the train partition"
            )
        fit, select = _hold_out(given["train"], HELD_OUT_SHARE, seed, prints)
        test = given["test"] or given["devel"]
    else:
        rest, test = _hold_out(items, HELD_OUT_SHARE, seed, prints)
        fit, select = _hold_out(rest, HELD_OUT_SHARE / (1 - HELD_OUT_SHARE), seed, prints)
        _check_classes(corpus, "test", test)
    return _roles(corpus, fit, select, test, prints)


def folds(corpus: Corpus, k: int, seed: int) -> list[Roles]:
    """Test each item outside the test partition in one fold, together with the speaker's other items."""
    if k < 2:
        raise UsageError(f"cross-validation needs at least 2 folds, not {k}")
    items = tuple(item for item in _labelled(corpus) if item.partition != "test")
    prints = _fingerprints(items)
    groups = _ordered_groups(items, seed, prints)
    if len(groups) < k:
        unit = "speakers" if all(map(_is_named, items)) else "separate recordings"
        raise CorpusError(f"{corpus.name} has {len(groups)} {unit}, too few for {k} folds")
    result = []
    for chosen in np.array_split(np.arange(len(groups)), k):
        rest, test = _divide(items, [groups[index] for index in chosen])
        result.append(_roles(corpus, *_hold_out(rest, HELD_OUT_SHARE, seed, prints), test, prints))
    return result


def hold_out(items: Sequence[Item], share: float, seed: int) -> tuple[Items, Items]:
    """Return (rest, held). `held` has about `share` of the speakers, or without ids a block of the files."""
    prints = _fingerprints([item for item in items if not _is_named(item)])
    rest, held = _hold_out(items, share, seed, prints)
    if not rest:
        raise CorpusError("there are too few speakers or recordings to hold any out")
    return rest, held


def check_partitions(corpus: Corpus) -> None:
    """Fail if the labelled items of two of the corpus's own partitions share a speaker or audio."""
    if any(item.partition for item in corpus.items):
        items = [item for item in corpus.items if item.label or corpus.layout == "speech"]
        check_disjoint(_by_partition(items))


def check_disjoint(sides: Sides, prints: Fingerprints | None = None) -> None:
    """Fail if a speaker or some audio is on two of the `sides`."""
    placed = [(side, item) for side, items in sides.items() for item in items]
    prints = prints or _fingerprints([item for _, item in placed])
    raise_problems("the split", list(dict.fromkeys(_leaks(placed, prints))))


def _leaks(placed: list[tuple[str, Item]], prints: Fingerprints) -> Iterator[str]:
    speakers: dict[str, str] = {}
    sounds: dict[int, tuple[str, Item]] = {}
    for side, item in placed:
        if item.speaker and speakers.setdefault(item.speaker, side) != side:
            yield f"speaker {item.speaker} is in both {speakers[item.speaker]} and {side}"
        other_side, other = sounds.setdefault(prints[item], (side, item))
        if other_side != side and prints[item] != SILENCE:
            yield f"{other.description} in {other_side} is the same audio as {item.description} in {side}"
    latest: dict[Path, dict[str, Item]] = defaultdict(dict)  # each side's span that ends last so far
    for side, item in sorted(placed, key=lambda pair: pair[1].start):
        if prints[item] != SILENCE:
            for other_side, other in latest[item.path].items():
                if other_side != side and item.start < _end(other) and prints[other] != prints[item]:
                    yield f"{other.description} in {other_side} overlaps {item.description} in {side}"
            latest[item.path][side] = max(latest[item.path].get(side, item), item, key=_end)


def _end(item: Item) -> float:
    return np.inf if item.end is None else item.end


def _by_partition(items: Sequence[Item]) -> dict[str, Items]:
    return {name: tuple(item for item in items if (item.partition or "train") == name) for name in PARTITIONS}


def _fingerprints(items: Sequence[Item]) -> Fingerprints:
    return dict(zip(items, fingerprints(items).tolist(), strict=True))


def _labelled(corpus: Corpus) -> Items:
    items = tuple(item for item in corpus.items if item.label)
    if lacking := _lacking(corpus, items):
        raise CorpusError(f"{corpus.name} has no item labelled {lacking[0]}; training needs both classes")
    return items


def _lacking(corpus: Corpus, items: Items) -> list[str]:
    return [corpus.class_name(label) for label in LABELS if label not in _labels(items)]


def _labels(items: Iterable[Item]) -> frozenset[Label]:
    return frozenset(item.label for item in items if item.label)


def _roles(corpus: Corpus, fit: Items, select: Items, test: Items, prints: Fingerprints) -> Roles:
    _check_classes(corpus, "fit", fit)
    _check_classes(corpus, "select", select)
    check_disjoint({"the fit set": fit, "the selection set": select, "the test set": test}, prints)
    return Roles(fit, select, test, all(item.speaker for item in fit + select + test))


def _check_classes(corpus: Corpus, role: str, items: Items) -> None:
    if lacking := _lacking(corpus, items):
        speakers = {item.speaker for item in corpus.items if _is_named(item)}
        unit = "speakers" if speakers else "recordings"
        what = f"no {lacking[0]} item" if items else "nothing"
        hint = "; to adapt to one or two people, leave out the speaker ids" if 0 < len(speakers) < 3 else ""
        raise CorpusError(
            f"{corpus.name} has too few {unit}: {what} is left to {role} on. Fitting, selecting and "
            f"testing each need {unit} of their own, in both classes{hint}"
        )


def _hold_out(items: Sequence[Item], share: float, seed: int, prints: Fingerprints) -> tuple[Items, Items]:
    groups = _ordered_groups(items, seed, prints)
    count = max(1, min(round(share * len(groups)), len(groups) - 1))
    held = groups[:count]
    for label in sorted(_labels(items) - _labels(chain(*held))):
        # Prefer a speaker who has only the missing class, so that training loses the least.
        having = (group for group in groups[count:] if label in _labels(group))
        held.append(min(having, key=lambda group: len(_labels(group))))
    return _divide(items, held)


def _divide(items: Sequence[Item], held_groups: Sequence[set[Item]]) -> tuple[Items, Items]:
    held = set(chain(*held_groups))
    return tuple(item for item in items if item not in held), tuple(item for item in items if item in held)


def _ordered_groups(items: Sequence[Item], seed: int, prints: Fingerprints) -> list[set[Item]]:
    """Shuffle the groups that must stay together, so that any run of them has its share of each class."""
    rng = np.random.default_rng(seed)
    strata: dict[tuple[bool, tuple[Label, ...]], list[set[Item]]] = defaultdict(list)
    for group in _groups(items, prints):
        strata[any(item.speaker for item in group), tuple(sorted(_labels(group)))].append(group)
    placed = []
    offset = rng.random()
    for (has_ids, _), groups in sorted(strata.items()):
        count = len(groups)
        # Neighbouring files tend to share a speaker, so without ids they stay in order.
        order = rng.permutation(count) if has_ids else np.roll(np.arange(count), int(offset * count))
        placed += [((rank + 0.5) / count, groups[index]) for rank, index in enumerate(order)]
    return [group for _, group in sorted(placed, key=lambda pair: pair[0])]


def _is_named(item: Item) -> bool:
    """Two automatic names in a recording may be one person with and without a mask, so they stay together."""
    return bool(item.speaker) and not item.unnamed


def _groups(items: Sequence[Item], prints: Fingerprints) -> list[set[Item]]:
    """Group items by speaker. Those without one are grouped if they share a file, a pair or their audio."""
    named = sorted(filter(_is_named, items), key=lambda item: str(item.speaker))
    nameless = sorted(filterfalse(_is_named, items), key=lambda item: item.name)
    joined = DisjointSet(nameless)
    first: dict[Hashable, Item] = {}
    for item in nameless:
        for link in {item.path, item.pair, prints[item]} - {None, SILENCE}:
            joined.merge(item, first.setdefault(link, item))
    return [set(own) for _, own in groupby(named, key=lambda item: item.speaker)] + joined.subsets()
