"""Which descriptors a linear model relies on.

Its score is a weighted sum, so the gap between the classes' mean scores is a sum too, with a term for each
descriptor: its weight times the gap between its own means. A large weight on a descriptor that does not
differ counts for nothing.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from maskspeech.features.sets import feature_set
from maskspeech.model.experts import DESCRIPTORS, ExpertsScorer
from maskspeech.model.linear import LinearScorer
from maskspeech.model.representations import Plain, Representation
from maskspeech.model.scorer import Features, Scorer
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.items import Item

_MOST_NUMBERED = 64  # mfcc1 to mfcc13 count as names, but unit1 to unit384 do not
# A batch of chunks → (2, chunks, descriptors): their values, and their terms in the score.
_Terms = Callable[[Features], NDArray[np.floating]]


@dataclass(frozen=True)
class DescriptorCue:
    name: str
    share: float  # of all the terms that widen the gap; negative for one that narrows it
    higher_in_positive: bool | None  # None for a whole set of nameless values


def descriptor_cues(
    scorer: Scorer, items: Sequence[Item]
) -> Iterator[tuple[int | None, list[DescriptorCue]]]:
    """Rank the descriptors of the scorer, or of each member of a fusion. `items` must hold both classes."""
    items = [item for item in items if item.label]
    members = scorer.leaves()
    for number, member in enumerate(members, 1):
        if cues := _cues(member, items):
            yield number if len(members) > 1 else None, sorted(cues, key=lambda cue: -cue.share)


def _cues(scorer: Scorer, items: Sequence[Item]) -> list[DescriptorCue]:
    if isinstance(scorer, ExpertsScorer):
        rises, shares = _gaps(scorer, items, partial(_frame_terms, scorer))
        return list(map(DescriptorCue, feature_set(DESCRIPTORS).columns, shares, rises))
    if not (isinstance(scorer, LinearScorer) and any(map(_names, scorer.representations))):
        return []
    rises, shares = _gaps(scorer, items, partial(_chunk_terms, scorer))
    cues, start = list[DescriptorCue](), 0
    for each in scorer.representations:
        own = slice(start, start := start + each.width)
        if names := _names(each):
            cues += map(DescriptorCue, names, shares[own], rises[own])
        else:
            whole = f"{each.name.partition(':')[0]}, all {each.width:,} values"
            cues.append(DescriptorCue(whole, sum(shares[own]), None))
    return cues


def _names(representation: Representation) -> tuple[str, ...]:
    """Return the columns' names, or nothing if they are only numbered, as a network's units are."""
    names = feature_set(representation.source).columns if isinstance(representation, Plain) else ()
    stems = {re.sub(r"\d+", "", name) for name in names}
    return () if len(names) > _MOST_NUMBERED * len(stems) else names


def _gaps(scorer: Scorer, items: Sequence[Item], terms: _Terms) -> tuple[list[bool], list[float]]:
    """Find for each descriptor whether it is higher in the positive class, and its share of the gap."""
    table = chunk_table(items, scorer.feature_names)
    positive = np.array([item.label == "mask" for item in items])[table.item]
    seconds = table.seconds.astype(np.float64)
    weights = seconds / np.where(positive, seconds[positive].sum(), -seconds[~positive].sum())
    batches = table.batches("Weighing descriptors")
    values, gaps = np.sum([weights[rows] @ terms(features) for rows, features in batches], axis=0)
    return (values > 0).tolist(), (gaps / (gaps[gaps > 0].sum() or 1)).tolist()


def _chunk_terms(scorer: LinearScorer, features: Features) -> NDArray[np.floating]:
    values = np.hstack([each.vectors(features) for each in scorer.representations]) - scorer.classifier.centre
    return np.stack([values, values / scorer.classifier.span * scorer.classifier.weights])


def _frame_terms(scorer: ExpertsScorer, features: Features) -> NDArray[np.floating]:
    """Each frame is weighted by its own expert, and a cluster's expert also reads the next frame."""
    chunks, frames, columns = features[DESCRIPTORS].shape
    rows = np.arange(chunks * frames)
    inputs = scorer.router.inputs(features[DESCRIPTORS], rows)
    terms = inputs * scorer.experts.weights[scorer.router.routes(features, rows, inputs)]
    return np.stack([each.reshape(chunks, -1, columns).sum(axis=1) / frames for each in (inputs, terms)])
