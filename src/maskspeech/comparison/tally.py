"""One mask's pairs, added up as they arrive."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from maskspeech.comparison.jackknife import LEAST_UNITS, Groups, Ratios
from maskspeech.comparison.pairing.voices import Likeness, Voice, count_people, pooled
from maskspeech.comparison.pairs import Excerpt, Measured
from maskspeech.comparison.phonetic.confusions import ConfusionTally
from maskspeech.comparison.phonetic.sounds import SOUND_CLASSES
from maskspeech.comparison.result import Pair
from maskspeech.comparison.spectrum.curve import CurveTally, MeanCurve
from maskspeech.simulation.curves import Curve
from maskspeech.support.problems import first_few

# Standard deviations, in dB, of errors that a whole take shares, so that leaving out parts cannot show them.
_REPLAY_ALLOWANCE_DB = 0.15  # a loudspeaker or a microphone that moved a little
_VOICE_ALLOWANCE_DB = 1.0  # a voice that is a little brighter or duller in one take


class Sums:
    def __init__(self) -> None:
        self.n_pairs = 0
        self.echo = 0.0  # each pair's, times its seconds of speech
        self.curve, self.confusions = CurveTally(), ConfusionTally()
        self.classes, self.stoi = Ratios(len(SOUND_CLASSES)), Ratios(2)
        self.speakers: set[str | None] = set()
        self.voices: list[Voice] = []

    def add(self, groups: Groups, found: Measured) -> None:
        self.n_pairs += 1
        self.speakers.add(found.pair.speaker)
        if found.voice and found.pair.speaker is None:
            self.voices.append(found.voice)
        if found.curve:
            self.curve.add(groups, found.curve)
            self.echo += found.echo * found.curve.seconds
        if found.stoi:
            self.stoi.add(groups, *found.stoi)
        if found.classes:
            self.classes.add(groups, *found.classes)
        if found.steps:
            self.confusions.add(groups, found.steps, found.has_control)


class Tally:
    """Replays and takes are summed apart, since takes are less precise. The commoner kind is reported."""

    def __init__(self, given: Curve | None = None) -> None:
        self.given = given  # A mask that is known by its curve has no pairs.
        self.pairs: list[Pair] = []
        self.warnings = [*given.warnings] if given else []
        self.failures: list[str] = []
        self.silent: dict[str, list[str]] = defaultdict(list)  # names, by "clear" or "masked"
        self._excerpts: list[Sequence[Excerpt]] = []
        self._voices: list[tuple[str, Likeness]] = []  # with the name of the masked side
        self._replays, self._takes, self._strangers = Sums(), Sums(), Sums()

    def add(self, groups: Groups, found: Measured) -> None:
        self.pairs.append(found.pair)
        self.warnings += found.warnings
        self._excerpts.append(found.excerpts)
        for role, name in found.silent.items():
            self.silent[role].append(name)
        if found.voices:
            self._voices.append((found.pair.masked, found.voices))
        if found.voices and found.voices.is_another_voice:
            self._strangers.add(groups, found)
        elif not found.silent:
            (self._replays if found.pair.kind == "replay" else self._takes).add(groups, found)

    @property
    def kind(self) -> str:
        if self.given:
            return "curve"
        counts = Counter(pair.kind for pair in self.pairs)
        if counts["replay"] >= counts["same-text"] + counts["different-texts"]:
            return "replay" if counts["replay"] else "too-little-speech"
        return "same-text" if counts["same-text"] >= counts["different-texts"] else "different-texts"

    @property
    def likeness(self) -> Likeness | None:
        """How alike the two sides' voices are as a rule, if the pairs are takes."""
        return pooled([each for _, each in self._voices]) if self._voices and self.kind != "replay" else None

    @property
    def has_other_voices(self) -> bool:
        return self.likeness is not None and (self.likeness.is_another_voice or not self._takes.n_pairs)

    @property
    def reported(self) -> Sums:
        if self.has_other_voices and self._strangers.n_pairs >= self._takes.n_pairs:
            return self._strangers
        return self._replays if self.kind == "replay" else self._takes

    @cached_property
    def curve(self) -> MeanCurve | None:
        """The mean of the reported pairs. Ask for it only when all have been added."""
        if self.given:
            return MeanCurve.given(self.given)
        sums = self.reported
        people = count_people(sums.voices) if sums.speakers <= {None} else len(sums.speakers)
        # A person's takes differ even with no mask. Among five or more, leaving speakers out shows how much.
        unseen = (
            _VOICE_ALLOWANCE_DB if self.kind != "replay" and people < LEAST_UNITS else _REPLAY_ALLOWANCE_DB
        )
        return sums.curve.mean(unseen / np.sqrt(people))

    def example(self, depth_db: float | None) -> Sequence[Excerpt]:
        """The excerpts of the pair whose loss is nearest the mask's, for a report to play."""
        kind = self.kind
        unlikeness = [
            (pair.kind != kind, pair.depth_db is None, abs((pair.depth_db or 0) - (depth_db or 0)))
            for pair in self.pairs
        ]
        return self._excerpts[unlikeness.index(min(unlikeness))]

    def left_out(self) -> Iterator[str]:
        """Warns of the pairs that the figures do not rest on."""
        if len(self.pairs) < 2 or not self.reported.n_pairs:
            return
        usable = [pair for pair in self.pairs if pair.kind != "too-little-speech"]
        replayed = self.kind == "replay"
        causes = {
            "too little speech": [name for names in self.silent.values() for name in names],
            f"{'not ' * replayed}one playback recorded twice, unlike most": [
                pair.masked for pair in usable if (pair.kind == "replay") != replayed
            ],
        }
        if not (replayed or self.has_other_voices):
            causes["another voice"] = [name for name, voices in self._voices if voices.is_another_voice]
        for cause, names in causes.items():
            if names:
                yield f"left out of the verdict and the losses ({cause}): {first_few(names)}"
