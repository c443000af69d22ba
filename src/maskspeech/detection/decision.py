"""From a probability to a label."""

from dataclasses import dataclass

from maskspeech.detection.result import SegmentLabel
from maskspeech.errors import UsageError
from maskspeech.model.calibration import logit, sigmoid

THINNEST_SPEECH_SECONDS = 0.5


@dataclass(frozen=True)
class Decision:
    threshold: float = 0.5
    prior: float = 0.5  # the share of masked speech that is expected; models assume even odds

    def __post_init__(self) -> None:
        for name, value in (("threshold", self.threshold), ("prior", self.prior)):
            if not 0 < value < 1:
                raise UsageError(f"the {name} must lie between 0 and 1, not {value}")

    def posterior(self, probability: float) -> float:
        """
        >>> round(Decision(prior=0.2).posterior(0.8), 3)
        0.5
        """
        return float(sigmoid(logit(probability) + logit(self.prior)))

    def label(self, p_mask: float, speech_seconds: float, uncertain: tuple[float, float]) -> SegmentLabel:
        """The band `uncertain` is given for a threshold of 0.5, and moves with it in log odds."""
        low, high = logit(uncertain)
        margin = logit(p_mask) - logit(self.threshold)
        if low < margin < high or speech_seconds < THINNEST_SPEECH_SECONDS:
            return "uncertain"
        return "mask" if margin > 0 else "clear"
