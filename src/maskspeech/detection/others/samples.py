"""What one recording tells the others of a voice in it."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from maskspeech.model.scorer import Evidence

CERTAIN = 6.0  # the log odds of what a person has named or confirmed
MOST_SAMPLES = 150  # of those that are certain, and again of the others, which keeps the time linear


@dataclass(frozen=True)
class VoiceSample:
    """All of a speaker's speech that sounds in one way."""

    person: str | None  # a name that holds in other recordings too
    embedding: Evidence  # summed; empty for a model without a voice network
    sums: Evidence  # the scorer's
    score: float  # the blind log odds of a mask
    log_odds: float | None = None  # of a mask, where the recording itself shows more than that

    @property
    def is_certain(self) -> bool:
        return self.log_odds is not None and abs(self.log_odds) >= CERTAIN

    @property
    def leans_to_mask(self) -> bool:
        return (self.score if self.log_odds is None else self.log_odds) > 0

    @cached_property
    def lot(self) -> int:
        """A random number that depends on the sound alone, and not on a file's name or place in a list."""
        return zlib.crc32(self.sums.astype("<f4").tobytes())


def drawn(samples: Iterable[VoiceSample], spare: int = 0) -> list[VoiceSample]:
    """Draws as many samples as are worth going through, at random. Those that are certain come first."""
    ordered = sorted(samples, key=lambda each: each.lot)
    by_kind = ([each for each in ordered if each.is_certain == certain] for certain in (True, False))
    return [each for own in by_kind for each in own[: MOST_SAMPLES + spare]]
