"""Who speaks, told from the voices. Two groups of seconds are one person if their embeddings are alike."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.detection.speakers.spans import NOBODY, SpeakerSpans, numbered_speakers
from maskspeech.model.states import viterbi

Floats = NDArray[np.floating]
Labels = NDArray[np.int64]

MOST_SPEAKERS = 20
SAME_VOICE = 0.6  # the least `likeness` of one person's speech

_SAMPLE = 240  # seconds from which the first groups are formed, which keeps the time linear
_FIRST_GROUPS_LIKENESS = 0.75  # stricter, since groups are merged later but never split
_PASSAGE_SECONDS = 6
_LEAST_SECONDS = 3.0  # of speech, for a person to count
_SWITCH_COST, _SWITCH_COST_IN_A_PAUSE = 0.25, 0.12  # in cosine × seconds
_SHORTEST_TURN = 1
_NOISE = 0.9  # a second's own scatter, against the part that is the voice
_MOST_ROUNDS = 6


def likeness(embeddings: Floats, seconds: Floats) -> Floats:
    """Summed embeddings (n, d) and their seconds of speech → (n, n): about 1 for one voice.

    It is their cosine, raised by as much as the scatter of little speech would lower it.
    """
    directions = _directions(embeddings, seconds)
    return directions @ directions.T


def from_voices(embeddings: Floats, seconds: Floats, count: int | None = None) -> SpeakerSpans:
    """Takes each second's summed embedding and its speech. Without `count`, it finds how many speak."""
    spoken = np.flatnonzero(seconds > 0)
    speaker, shared = np.full(len(seconds), NOBODY), np.zeros(len(seconds), np.bool_)
    speaker[spoken] = 0
    if count != 1 and len(spoken) > 1 and (count or seconds.sum() >= 2 * _LEAST_SECONDS):
        embeddings, seconds = embeddings[spoken], seconds[spoken]
        after_pause = np.diff(spoken, prepend=0) > 1
        speaker[spoken] = labels = _clustered(embeddings, seconds, after_pause, count)
        shared[spoken] = _holds_two_voices(embeddings, labels, after_pause)
    return numbered_speakers(speaker, shared)


def nearest_voices(embeddings: Floats, voices: Floats, switch_costs: ArrayLike = _SWITCH_COST) -> Labels:
    """Says which of `voices` speaks in each second, from that second's summed embedding."""
    return viterbi(embeddings @ _unit(voices).T, switch_costs, _SHORTEST_TURN)


def _clustered(
    embeddings: Floats, seconds: Floats, after_pause: NDArray[np.bool_], count: int | None
) -> Labels:
    costs = np.where(after_pause, _SWITCH_COST_IN_A_PAUSE, _SWITCH_COST)
    voices = _first_groups(embeddings, seconds, count)
    labels = np.zeros(len(seconds), np.int64)
    for round_number in range(1, _MOST_ROUNDS + 1):
        before, labels = labels, nearest_voices(embeddings, voices, costs)
        if round_number == _MOST_ROUNDS or np.array_equal(before, labels):
            break
        groups = labels == np.unique(labels)[:, None]
        voices, spoken = _merged(groups @ embeddings, groups @ seconds, SAME_VOICE, count or 1)
        voices = voices[_speaking_most(spoken, count)]
    return labels


def _first_groups(embeddings: Floats, seconds: Floats, count: int | None) -> Floats:
    """Forms the first groups from pairs of neighbouring seconds, spread over the recording.

    Someone who says little in a long recording can fall between those, so the passages that are least like
    any group then form groups of their own.
    """
    sums, spoken = _in_blocks(embeddings, seconds, 2)
    chosen = np.unique(np.linspace(0, len(sums) - 1, _SAMPLE).astype(int))
    voices = _largest_groups(sums[chosen], spoken[chosen], count or 1)
    if len(chosen) == len(sums):
        return voices
    sums, spoken = _in_blocks(embeddings, seconds, _PASSAGE_SECONDS)
    nearest = (_directions(sums, spoken) @ _unit(voices).T).max(axis=1)
    strange = np.argsort(nearest)[: min(_SAMPLE, np.count_nonzero(nearest < SAME_VOICE))]
    return np.vstack([voices, _largest_groups(sums[strange], spoken[strange], 1)])


def _in_blocks(embeddings: Floats, seconds: Floats, size: int) -> tuple[Floats, Floats]:
    starts = np.arange(0, len(seconds), size)
    return np.add.reduceat(embeddings, starts), np.add.reduceat(seconds, starts)


def _largest_groups(sums: Floats, seconds: Floats, fewest: int) -> Floats:
    voices, spoken = _merged(sums, seconds, _FIRST_GROUPS_LIKENESS, fewest)
    return voices[np.argsort(-spoken, kind="stable")[:MOST_SPEAKERS]]


def _speaking_most(seconds: Floats, count: int | None) -> Labels:
    enough = max(1, np.count_nonzero(seconds >= _LEAST_SECONDS))
    return np.sort(np.argsort(-seconds, kind="stable")[: count or min(enough, MOST_SPEAKERS)])


def _merged(sums: Floats, seconds: Floats, least_likeness: float, fewest: int) -> tuple[Floats, Floats]:
    """Joins the two most alike groups, until none are alike or `fewest` are left."""
    sums, seconds = sums.astype(np.float64), seconds.astype(np.float64)
    alive = np.ones(len(sums), np.bool_)
    directions = _directions(sums, seconds)
    alike = directions @ directions.T
    np.fill_diagonal(alike, -np.inf)
    for _ in range(len(sums) - fewest):
        kept, gone = divmod(int(alike.argmax()), len(alike))
        if alike[kept, gone] < least_likeness:
            break
        sums[kept] += sums[gone]
        seconds[kept] += seconds[gone]
        alive[gone] = False
        directions[kept] = _directions(sums[kept], seconds[kept])
        alike[kept] = alike[:, kept] = np.where(alive, directions @ directions[kept], -np.inf)
        alike[gone] = alike[:, gone] = alike[kept, kept] = -np.inf
    return sums[alive], seconds[alive]


def _holds_two_voices(
    embeddings: Floats, labels: Labels, after_pause: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """At each change of speaker with no pause, it marks the second that is less surely one person's."""
    shared = np.zeros(len(labels), np.bool_)
    after = np.flatnonzero((np.diff(labels, prepend=labels[0]) != 0) & ~after_pause)
    voices = _unit((labels == np.arange(labels.max() + 1)[:, None]) @ embeddings)
    towards_later = voices[labels[after]] - voices[labels[after - 1]]
    later, earlier = ((_unit(embeddings[at]) * towards_later).sum(axis=1) for at in (after, after - 1))
    shared[np.where(later < -earlier, after, after - 1)] = True
    return shared


def _directions(embeddings: Floats, seconds: Floats) -> Floats:
    return _unit(embeddings) * np.sqrt(1 + _NOISE / np.maximum(seconds, 1))[..., None]


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
