"""95 % intervals from resampling speakers.

The percentile bootstrap is too narrow for the dozen speakers that a test set often has. So the resamples
give a standard error only, which is corrected for their bias and widened by Student's t.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit, stdtrit

Interval = tuple[float, float]
_Counts = NDArray[np.float64]  # (speakers, classes)

RESAMPLES = 2000
_UPPER_QUANTILE = 0.975
_Z = 1.959964
_FEW = 5  # with fewer errors or hits than this, resampling cannot see how much they might vary


def uar_interval(counts: ArrayLike, seed: int = 0) -> Interval | None:
    """`counts` has a confusion matrix (2, 2) for each speaker. Each class needs two speakers or more."""
    return share_interval(*_hits_and_trials(counts), seed)


def difference_interval(counts: ArrayLike, other_counts: ArrayLike, seed: int = 0) -> Interval | None:
    """The interval of one system's UAR minus another's, on the same items of the same speakers."""
    hits, trials = _hits_and_trials(counts)
    gains = hits - _hits_and_trials(other_counts)[0]
    reach = _reach(gains, trials, seed)
    if reach is None:
        return None
    # A few speakers may gain alike by luck. The items that changed sides vary at least this much.
    reach = max(
        reach, _Z * float(np.linalg.norm(np.sqrt(np.abs(gains).sum(axis=0)) / trials.sum(axis=0))) / 2
    )
    difference = float(_mean_share(gains, trials))
    return max(-1.0, difference - reach), min(1.0, difference + reach)


def share_interval(hits: ArrayLike, trials: ArrayLike, seed: int = 0) -> Interval | None:
    """The interval of hits ÷ trials, which have a row for each speaker. Columns are classes, averaged."""
    hits, trials = (np.column_stack([np.asarray(values, float)]) for values in (hits, trials))
    reach = _reach(hits, trials, seed)
    if reach is None:
        return None
    share = float(_mean_share(hits, trials))
    low = high = share
    if 0 < share < 1:
        # On the scale of log odds, the interval stays within 0 and 1 and leans away from them.
        low, high = expit(logit(share) + np.array([-reach, reach]) / (share * (1 - share)))
    if reach < 1e-9 or min(hits.sum(axis=0).min(), (trials - hits).sum(axis=0).min()) < _FEW:
        least, most = _wilson(hits.sum(axis=0), trials.sum(axis=0))
        low, high = min(low, least), max(high, most)
    return float(low), float(high)


def _hits_and_trials(counts: ArrayLike) -> tuple[_Counts, _Counts]:
    counts = np.asarray(counts, float)
    return counts.diagonal(axis1=1, axis2=2), counts.sum(axis=2)


def _mean_share(hits: _Counts, trials: _Counts) -> NDArray[np.float64]:
    return (hits.sum(axis=0) / trials.sum(axis=0)).mean()


def _reach(hits: _Counts, trials: _Counts, seed: int) -> float | None:
    """Half the interval's width."""
    if (np.count_nonzero(trials, axis=0) < 2).any():
        return None
    present = trials.any(axis=1)
    hits, trials = hits[present], trials[present]
    # Speakers with most of the items count as fewer speakers (Kish's effective number).
    weights = (trials / trials.sum(axis=0)).mean(axis=1)
    speakers = max(2.0, 1 / float(weights @ weights))
    error = _resampled(hits, trials, seed).std() * np.sqrt(speakers / (speakers - 1))
    return float(stdtrit(speakers - 1, _UPPER_QUANTILE) * error)


def _resampled(hits: _Counts, trials: _Counts, seed: int) -> NDArray[np.float64]:
    # Drawing kinds of speaker keeps this quick when each of 36,000 items stands for one.
    kinds, numbers = np.unique(np.hstack([hits, trials]), axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(hits), numbers / len(hits), RESAMPLES)
    drawn_hits, drawn_trials = np.hsplit(draws @ kinds, 2)
    whole = drawn_trials.all(axis=1)
    return (drawn_hits[whole] / drawn_trials[whole]).mean(axis=1)


def _wilson(hits: NDArray[np.float64], trials: NDArray[np.float64]) -> Interval:
    """For independent items: Wilson's interval for each class, combined by Newcombe's method."""
    share = hits / trials
    centre = (hits + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * np.sqrt(hits * (1 - share) + _Z**2 / 4) / (trials + _Z**2)
    down, up = (
        np.linalg.norm(side) / len(share) for side in (share - centre + reach, centre + reach - share)
    )
    return max(0.0, float(share.mean() - down)), min(1.0, float(share.mean() + up))
