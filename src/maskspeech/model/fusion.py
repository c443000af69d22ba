"""Several scorers as one: the mean of their posteriors, or the AND of their decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from maskspeech.model.scorer import Evidence, Features, Parts, Probabilities, Scorer, SharedFeatures

Rule = Literal["mean", "and"]


def check_fusion(members: int, rule: Rule, weights: Sequence[float]) -> None:
    if not members or rule not in get_args(Rule) or not all(0 < weight < np.inf for weight in weights):
        raise ValueError("a fusion needs members, a known rule, and weights above 0")
    if weights and rule != "mean":
        raise ValueError("only the rule mean takes weights; set weights = []")
    if len(weights) not in (0, members):
        raise ValueError(f"there are {members} members, but {len(weights)} weights")


@dataclass(eq=False)
class FusionScorer(Scorer):
    """`and` gives the least posterior, which reaches 0.5 only where all members say `mask`."""

    kind = "fusion"

    members: Sequence[Scorer]
    rule: Rule
    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        check_fusion(len(self.members), self.rule, self.weights or ())
        self.feature_names = tuple(dict.fromkeys(name for one in self.members for name in one.feature_names))
        self.uses_reference = any(member.uses_reference for member in self.members)

    def chunk_sums(self, features: Features) -> Evidence:
        """The seconds of speech that every member heard come first, and then each member's evidence."""
        shared = SharedFeatures(features)
        evidence = [member.chunk_sums(shared) for member in self.members]
        return np.column_stack([np.min([own[:, 0] for own in evidence], axis=0), *evidence])

    def probability(self, sums: Evidence, reference_sums: Evidence | None = None) -> Probabilities:
        posteriors = []
        for member, own in zip(self.members, self._columns, strict=True):
            reference = None if reference_sums is None else reference_sums[:, own]
            posteriors.append(member.probability(sums[:, own], reference))
        return np.min(posteriors, axis=0) if self.rule == "and" else np.average(posteriors, 0, self.weights)

    @cached_property
    def _columns(self) -> list[slice]:
        edges = np.cumsum([1, *(member.evidence_width for member in self.members)]).tolist()
        return list(map(slice, edges, edges[1:]))

    def leaves(self) -> list[Scorer]:
        return [leaf for member in self.members for leaf in member.leaves()]

    def parts(self) -> Parts:
        return Parts({"rule": self.rule, "weights": self.weights}, members=tuple(self.members))

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        return cls(parts.members, **parts.settings)
