"""What a verdict needs to know of a model. It is stored in the model's file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from maskspeech.model.decision import Decision

# A probability up to the first is labelled as the first class, and from the second on as the second class.
Thresholds = tuple[float, float]

MASK_CLASSES = ("clear", "mask")
_EVEN = (0.35, 0.65)


@dataclass(frozen=True)
class Task:
    classes: tuple[str, str] = MASK_CLASSES
    # There is a pair for each basis of a verdict.
    thresholds: Mapping[str, Thresholds] = field(default_factory=lambda: {"blind": _EVEN, "reference": _EVEN})
    speech_gate: bool = False  # whether seconds that the gate finds silent or musical are `no-speech`
    bandwidth_check: bool = True  # whether speech that stops short of 7 kHz is `uncertain`
    decision: Decision | None = None  # Without one, a voice is not compared with itself.

    def thresholds_for(self, basis: str) -> Thresholds:
        return self.thresholds.get(basis) or self.thresholds["reference"]

    @property
    def of_masks(self) -> bool:
        """What is known of masks, such as that they dull the speech, applies only then."""
        return self.classes == MASK_CLASSES

    @property
    def description(self) -> str:
        """These words follow "it tells" in messages."""
        return f"{self.classes[1]} from {self.classes[0]}"

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        (first, second), thresholds = stored["classes"], stored["thresholds"]
        bands = {basis: (float(low), float(high)) for basis, (low, high) in thresholds.items()}
        decision = Decision.from_dict(stored["decision"]) if stored.get("decision") else None
        return cls(
            (first, second), bands, bool(stored["speech_gate"]), bool(stored["bandwidth_check"]), decision
        )
