"""One-way analysis of variance, with Scheffé's test for a pair of groups."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

Groups = Sequence[Sequence[float]]
FTest = tuple[float, float] | tuple[None, None]  # F and p, unless the groups do not vary within themselves

_NO_VARIANCE = 1e-20


def anova(groups: Groups) -> FTest:
    grand = np.mean(np.concatenate(groups))
    return _f_test(sum(len(each) * float(np.mean(each) - grand) ** 2 for each in groups), groups)


def scheffe(first: Sequence[float], second: Sequence[float], groups: Groups) -> tuple[float, FTest]:
    """Return the first group's mean minus the second's, and its test among all the `groups`."""
    difference = float(np.mean(first) - np.mean(second))
    return difference, _f_test(difference**2 / (1 / len(first) + 1 / len(second)), groups)


def degrees_of_freedom(groups: Groups) -> tuple[int, int]:
    """Return those between the groups, and those within them."""
    return len(groups) - 1, sum(map(len, groups)) - len(groups)


def _f_test(squares: float, groups: Groups) -> FTest:
    between, within = degrees_of_freedom(groups)
    residual = sum(float(np.var(each)) * len(each) for each in groups)
    if residual < _NO_VARIANCE:
        return None, None
    f = squares / between / (residual / within)
    return f, float(fdtrc(between, within, f))
