"""What a corpus holds, and whether something other than a mask gives its labels away."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.stats import chi2_contingency, ks_2samp
from scipy.stats.contingency import crosstab

from maskspeech.audio import RATE, Samples
from maskspeech.features.sets import FeatureSet
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.items import Classes, Corpus

# A cue is a shortcut if it predicts this well, and a fair corpus would do so this rarely.
SHORTCUT_UAR = 0.62
SHORTCUT_P_VALUE = 0.003

_FRAME = 512
_BANDS, _BAND_HZ = 64, 125
_WINDOW = np.blackman(_FRAME).astype(np.float32)
# A codec or a lower sampling rate ends the spectrum in a cliff, where a mask only tilts it.
_CLIFF_DB, _CLIFF_BANDS, _LOWEST_CLIFF_BAND = 22.0, 5, 20
_TINY = 1e-20

_Rule = tuple[float, float, str]  # the UAR and the p-value of a rule that sees one cue alone, and a detail


def _spectrum(chunks: Samples) -> Samples:
    """Turn (n, 16000) samples into (n, 1, 64) powers in bands, which add up to the mean square."""
    frames = sliding_window_view(chunks, _FRAME, axis=1)[:, :: _FRAME // 2] * _WINDOW
    power = np.abs(np.fft.rfft(frames, norm="forward")[..., 1:]) ** 2
    return power.mean(axis=1).reshape(len(chunks), 1, _BANDS, -1).sum(axis=-1) * 2 / np.mean(_WINDOW**2)


_SPECTRUM = FeatureSet(
    "survey", 1, tuple(f"{band * _BAND_HZ}hz" for band in range(_BANDS)), 1, 1.0, _spectrum
)


def survey(corpus: Corpus) -> tuple[NDArray[np.float64], list[str]]:
    """Return each item's duration, and a warning for each shortcut."""
    table = chunk_table(corpus.items, [_SPECTRUM])
    seconds = table.durations
    energy = np.zeros((len(seconds), _BANDS))
    np.add.at(energy, table.item, table.features[_SPECTRUM.name][:, 0] * table.seconds[:, None])
    known = np.array([item.label is not None for item in corpus.items])
    masked = np.array([item.label == "mask" for item in corpus.items])[known]
    if masked.all() or not masked.any():
        return seconds, []
    power = (energy / seconds[:, None] + _TINY)[known]
    speakers = np.array([item.speaker or "" for item in corpus.items], object)[known]
    rules = {
        "level": _threshold_rule(10 * np.log10(power.sum(axis=1)), masked, "{:.1f} dBFS", corpus.classes),
        "duration": _threshold_rule(seconds[known].round(3), masked, "{:.2f} s", corpus.classes),
        "bandwidth": _threshold_rule(_bandwidth_hz(power), masked, "{:.0f} Hz", corpus.classes),
        "speaker": _speaker_rule(speakers, masked),
    }
    return seconds, [
        f"{cue} alone predicts the label with {100 * uar:.0f} % UAR ({detail}); "
        "a model may learn that instead of the real difference"
        for cue, (uar, p_value, detail) in rules.items()
        if uar >= SHORTCUT_UAR and p_value < SHORTCUT_P_VALUE
    ]


def _bandwidth_hz(power: NDArray[np.float64]) -> NDArray[np.float64]:
    """Find where each item's spectrum falls off a cliff and stays down. With no cliff, that is 8 kHz."""
    level = 10 * np.log10(power)
    highest_from_here = np.maximum.accumulate(level[:, ::-1], axis=1)[:, ::-1]
    drop = (level[:, :-_CLIFF_BANDS] - highest_from_here[:, _CLIFF_BANDS:])[:, _LOWEST_CLIFF_BAND:]
    edge = (_LOWEST_CLIFF_BAND + drop.argmax(axis=1) + _CLIFF_BANDS / 2) * _BAND_HZ
    # The steps are coarse, since a tilt moves the steepest point a little.
    return np.where(drop.max(axis=1) >= _CLIFF_DB, np.round(edge / 1000) * 1000, RATE / 2)


def _threshold_rule(
    values: NDArray[np.float64], masked: NDArray[np.bool_], form: str, classes: Classes
) -> _Rule:
    # The best single threshold's UAR follows from the Kolmogorov-Smirnov statistic.
    test = ks_2samp(values[masked], values[~masked], method="asymp")
    clear, mask = (form.format(values[side].mean()) for side in (~masked, masked))
    detail = f"on average {clear} for {classes[0]} and {mask} for {classes[1]}"
    return 0.5 + test.statistic / 2, test.pvalue, detail


def _speaker_rule(speakers: NDArray[np.object_], masked: NDArray[np.bool_]) -> _Rule:
    counts = crosstab(speakers, masked).count
    totals = counts.sum(axis=0)
    # Each item is given the class that its speaker's other items favour.
    lead = (counts - 1) / totals - (counts / totals)[:, ::-1]
    uar = ((counts * (np.sign(lead) + 1) / 2).sum(axis=0) / totals).mean()
    detail = f"{(counts == 0).any(axis=1).sum()} of {len(counts)} speakers occur in one class only"
    return uar, chi2_contingency(counts).pvalue, detail
