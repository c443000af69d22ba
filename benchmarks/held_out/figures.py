"""Figures as cells of text. Intervals come from resampling speakers."""

from collections import defaultdict

import numpy as np

from maskspeech.research.evaluation import metrics
from maskspeech.support.intervals import share_interval, uar_interval


def percent(share, interval):
    return f"{100 * share:.1f}" + (
        f" ({100 * interval[0]:.0f} to {100 * interval[1]:.0f})" if interval else ""
    )


def leans_to_mask(p_mask, masked):
    """Deciding at 0.5. No speech found counts as wrong."""
    return not masked if p_mask is None else p_mask >= 0.5


def uar_of(masked, says_mask, names, with_interval=True):
    counts = metrics.confusion_by_group(masked, says_mask, names)
    return percent(metrics.uar(counts.sum(axis=0)), with_interval and uar_interval(counts))


def uar(verdicts, with_interval=True):
    rows = [(each.masked, leans_to_mask(each.p_mask, each.masked), each.name) for each in verdicts]
    return uar_of(*map(list, zip(*rows, strict=True)), with_interval) if rows else ""


def calibration_error(verdicts):
    spoken = [(each.masked, each.p_mask) for each in verdicts if each.p_mask is not None]
    return f"{metrics.calibration(*zip(*spoken, strict=True)).error:.3f}" if spoken else ""


def pooled(rows):
    """Each row is a speaker, a count of hits, and a count of trials."""
    sums = defaultdict(lambda: np.zeros(2))
    for name, *counts in rows:
        sums[name] += counts
    if not any(trials for _, trials in sums.values()):
        return ""
    hits, trials = np.array([own for own in sums.values() if own[1]]).T
    return percent(hits.sum() / trials.sum(), share_interval(hits, trials))
