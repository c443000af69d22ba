"""Recordings of many lengths, spliced from takes, in which a mask comes and goes or nobody wears one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.bandwidth import BANDWIDTH_SUMS
from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.judging.splits import SHORTEST_STRETCH
from maskspeech.model.voices import LEVEL_DB
from maskspeech.research.training.decision.takes import WHOLE_SECONDS, Take

Flags = NDArray[np.bool_]

_DRAWS = 8  # of a mask and its times, for each length of a natural take
_LONG_SECONDS = 240  # From this length on, scenes with a mask weigh as much as those without.
_TURNED_AWAY_DB = (2, 10)
_EFFORT_DB = 1.0  # A wearer may speak up or down, which no filter shows.


@dataclass(frozen=True)
class Scene:
    evidence: RecordingEvidence
    masked: Flags  # for each second
    weight: float
    is_natural: bool


def scenes_of(takes: Sequence[Take], rng: np.random.Generator) -> Iterator[Scene]:
    """A natural take counts whole, in minutes and in shorter excerpts, each of which weighs the same."""
    for take in takes:
        length = len(take.clear.rows)
        if length < 2 * SHORTEST_STRETCH or not (take.is_natural or take.lookalikes):
            continue
        sizes = [length]
        if take.is_natural and length >= 1.5 * WHOLE_SECONDS:
            sizes += [WHOLE_SECONDS, int(rng.integers(15, 40))]
        weight = min(1, length / WHOLE_SECONDS) * (1 if take.is_natural else 0.5)
        # Speech that is as dull as behind a mask, but much quieter too, comes from a speaker who turned away.
        others = list(take.lookalikes)
        if others:
            others.append(_louder(take.masked[0], -rng.uniform(*_TURNED_AWAY_DB)))
        for size in sizes:
            starts = np.unique(np.linspace(0, length - size, _DRAWS).astype(int))
            draws = _DRAWS if take.is_natural else _DRAWS // 2
            unchanged = weight / len(starts) / (1 + len(others))
            # The shorter a recording, the less likely a mask is to go on or off within it.
            changed = weight * min(1, size / _LONG_SECONDS) ** 0.5
            for start in starts:
                clear = take.clear.part(slice(start, start + size))
                yield Scene(clear, np.zeros(size, np.bool_), unchanged, take.is_natural)
            for draw in range(draws):
                seconds, on = starts[draw % len(starts)] + np.arange(size), _on_and_off(size, rng)
                masked = _louder(take.masked[draw % len(take.masked)], rng.normal(0, _EFFORT_DB))
                yield Scene(_spliced(take.clear, masked, seconds, on), on, changed / draws, take.is_natural)
                for other in others:
                    spliced = _spliced(take.clear, other, seconds, on)
                    yield Scene(spliced, np.zeros(size, np.bool_), unchanged / draws, False)


def _on_and_off(seconds: int, rng: np.random.Generator) -> Flags:
    """Draw one to four changes. In a quarter of the scenes, the mask is on from the start."""
    shortest = min(seconds // 3, rng.choice((8, 10, 15, 20)))
    changes = min(rng.choice((1, 1, 2, 2, 2, 3, 4)), seconds // shortest - 1)
    spare = np.sort(rng.integers(0, seconds - shortest * (changes + 1) + 1, changes))
    times = spare + shortest * np.arange(1, changes + 1)
    return (np.searchsorted(times, np.arange(seconds), "right") + (rng.random() < 0.25)) % 2 == 1


def _spliced(
    clear: RecordingEvidence, changed: RecordingEvidence, seconds: NDArray[np.int64], on: Flags
) -> RecordingEvidence:
    rows = np.where(on[:, None], changed.rows[seconds % len(changed.rows)], clear.rows[seconds])
    return replace(clear.part(seconds), rows=rows)


def _louder(evidence: RecordingEvidence, gain_db: float) -> RecordingEvidence:
    rows = evidence.rows.copy()
    rows[:, BANDWIDTH_SUMS + LEVEL_DB] += evidence.has_voices * gain_db * evidence.gate_seconds
    return replace(evidence, rows=rows)
