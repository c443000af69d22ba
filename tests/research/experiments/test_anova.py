import pytest
from scipy import stats

from maskspeech.research.experiments.lla.anova import anova, degrees_of_freedom, scheffe

A, B, C = GROUPS = [6, 8, 4, 5, 3, 4], [8, 12, 9, 11, 6, 8], [13, 9, 11, 8, 7]


def test_the_overall_test_is_scipys():
    assert anova(GROUPS) == pytest.approx(tuple(stats.f_oneway(*GROUPS)))
    assert degrees_of_freedom(GROUPS) == (2, 14)


def test_scheffes_test():
    # Within the groups, the squares sum to 16 + 24 + 23.2.
    f = (5 - 9) ** 2 / (63.2 / 14 * (1 / 6 + 1 / 6)) / 2
    difference, test = scheffe(A, B, GROUPS)
    assert (difference, *test) == pytest.approx((-4, f, stats.f.sf(f, 2, 14)))


def test_with_two_groups_scheffes_test_is_students():
    _, (_, p) = scheffe(A, C, [A, C])
    assert p == pytest.approx(stats.ttest_ind(A, C).pvalue)


@pytest.mark.parametrize("groups", [[[50.1] * 3, [60.1] * 3], [[1], [2]]])
def test_without_variance_there_is_no_p(groups):
    assert anova(groups) == (None, None)
