"""What `compare` gives back. The fields are the keys of its JSON; an interval is a 95 % one."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from maskspeech.support.intervals import Interval

Verdict = Literal["loss", "no-loss", "inconclusive", "swapped", "not-comparable"]
WRONG_PAIRS = ("swapped", "not-comparable")  # verdicts under which the curve is no mask's
UNBOUNDED = (-np.inf, np.inf)


@dataclass
class Pair:
    clear: str
    masked: str
    kind: str
    delay_seconds: float | None = None  # how much later the masked side starts
    drift_ppm: float | None = None  # how much longer it runs
    level_db: float | None = None
    depth_db: float | None = None
    stoi: float | None = None
    voice_likeness: float | None = None  # about 1 for one person; None for a replay
    speaker: str | None = None


@dataclass(frozen=True)
class SoundClass:
    name: str
    example: str
    loss_db: float
    loss_interval_db: Interval | None


@dataclass(frozen=True)
class Scores:
    """The Speech Intelligibility Index (SII) in quiet and in noise, without the mask and with it."""

    quiet_clear: float
    quiet_masked: float
    noise_clear: float
    noise_masked: float
    noise_masked_interval: Interval | None
    snr_loss_db: float | None  # how much louder the wearer must speak for the same SII in noise
    snr_loss_interval_db: Interval | None
    inaudible_hz: list[int]  # the bands that this listener cannot hear even without a mask


@dataclass(frozen=True)
class AidedIntelligibility(Scores):
    prescription: str
    gain_db: dict[str, float]


@dataclass(frozen=True)
class Intelligibility(Scores):
    """The scores without hearing aids, and whom they are for."""

    hearing: Literal["normal", "audiogram"]
    audiogram: str  # in words that read after "a listener with"
    thresholds_db_hl: dict[str, float]
    snr_db: float
    speech_level_db: float
    highest_band_hz: int  # The loss in the highest measured band is assumed above it.
    aided: AidedIntelligibility | None


@dataclass(frozen=True)
class ProgramGain:
    frequency_hz: int
    threshold_db_hl: float
    prescribed_gain_db: float
    mask_loss_db: float | None
    extra_gain_db: float
    audible: bool  # whether aided speech reaches the threshold here; if not, no gain is added


@dataclass(frozen=True)
class MaskProgram:
    """A second program for hearing aids, and the SII of masked speech with it."""

    gains: list[ProgramGain]
    cap_db: float
    cautions: list[str]
    sii_quiet: float
    sii_noise: float
    sii_quiet_won_back: float
    sii_noise_won_back: float


@dataclass(frozen=True)
class Ear:
    """What the mask costs one ear, and the gain for that ear's hearing aid."""

    sii: Intelligibility | None
    mask_program: MaskProgram | None


@dataclass(frozen=True)
class ConfusionCounts:
    """How the clear side's phones were heard on the masked side, or in the control."""

    rate: float  # substitutions ÷ aligned pairs
    rate_interval: Interval | None
    aligned: int
    within_class: int
    between_classes: int
    insertions: int
    deletions: int
    within_class_rates: dict[str, float | None]  # the paper's Table 3
    counts: dict[str, dict[str, int]]  # clear phone → phone heard → how often


@dataclass(frozen=True)
class Confusion:
    clear: str
    heard: str
    same_class: bool
    rate: float
    count: int
    of: int  # aligned pairs with this clear phone
    control_count: int


@dataclass(frozen=True)
class Confusions:
    masked: ConfusionCounts
    control: ConfusionCounts
    control_kind: Literal["recording", "delayed copy", "both", "none"]  # with none, `control` counts nothing
    difference: float  # the masked side's rate minus the control's
    difference_interval: Interval | None
    distinguishable: bool
    leading: list[Confusion]

    @property
    def sides(self) -> list[ConfusionCounts]:
        """The masked side's counts, and the control's if there is one."""
        return [self.masked] if self.control_kind == "none" else [self.masked, self.control]


@dataclass(frozen=True)
class MeasureChange:
    """One column of the table of measures, masked minus clear, by a paired t-test over the speakers."""

    measure: str
    sound_class: str  # empty for whole recordings
    n_speakers: int
    clear: float
    masked: float
    change: float
    change_interval: Interval | None  # None, like the three below, for one speaker or identical changes
    effect_size: float | None  # Cohen's dz: the mean change over its standard deviation
    p: float | None
    p_holm: float | None  # corrected for the number of tests
    by_speaker: dict[str, float]


@dataclass(frozen=True)
class Rank:
    """With ties, a mask could be anywhere from the place `best` to the place `worst`; 1 loses least."""

    best: int
    worst: int
    tied_with: list[str]


@dataclass(frozen=True)
class Comparison:
    """What one mask does to speech. A measure that cannot be given is None, and `not_available` says why."""

    verdict: Verdict
    headline: str  # the verdict in one sentence
    advice: str | None  # what to do about a verdict that settles nothing
    mask: str
    kind: str  # replay, same-text, different-texts, too-little-speech, or curve for a mask with no recordings
    simulated: bool
    n_pairs: int  # that the figures rest on
    speech_seconds: float
    interval_unit: str
    mask_effect: bool  # whether the verdict is "loss"
    depth_db: float | None  # the mean loss from 4 to 7 kHz
    depth_interval_db: Interval | None
    mid_loss_db: float | None  # from 2 to 3.5 kHz
    mid_loss_interval_db: Interval | None
    level_db: float | None  # mask minus clear from 200 to 800 Hz
    level_interval_db: Interval | None
    attenuation_db: dict[str, float | None]  # mask minus clear by third octave, without `level_db`
    attenuation_interval_db: dict[str, Interval | None]
    unmeasured_bands: dict[str, str]
    sound_classes: list[SoundClass]
    sii: Intelligibility | None  # for the better ear at each frequency
    mask_program: MaskProgram | None
    ears: dict[str, Ear]  # "right" and "left", if the audiogram gives both
    stoi: float | None
    stoi_interval: Interval | None
    extended_stoi: float | None
    extended_stoi_interval: Interval | None
    confusions: Confusions | None
    not_available: dict[str, str]
    warnings: list[str]
    unmatched: list[str]
    failures: list[str]
    pairs: list[Pair] = field(repr=False)
    rank_by_depth: Rank | None = None  # among several masks
    rank_by_sii: Rank | None = None
    rank_by_aided_sii: Rank | None = None
    ranking_note: str | None = None  # what every ranking leaves out
    from_textgrids: list[str] = field(default_factory=list)  # of `sound_classes` and `confusions`
    changes: list[MeasureChange] = field(default_factory=list, repr=False)  # if measures were asked for

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def rounded(value: float, digits: int = 2) -> float:
    """A plain float, and never −0."""
    return round(float(value), digits) + 0.0


def decimal(value: float, digits: int = 1) -> str:
    """
    >>> decimal(-0.04), decimal(-3.26)
    ('0.0', '-3.3')
    """
    return f"{rounded(value, digits + 1):z.{digits}f}"  # as it would be printed from the stored figure


def interval_around(
    value: float, reach: float, digits: int = 2, bounds: Interval = UNBOUNDED
) -> Interval | None:
    if not np.isfinite(reach):
        return None
    low, high = np.clip([value - reach, value + reach], *bounds)
    return rounded(low, digits), rounded(high, digits)
