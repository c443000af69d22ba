import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri

from maskspeech.research.evaluation import metrics
from maskspeech.support.intervals import difference_interval, share_interval, uar_interval


@pytest.mark.parametrize(
    ("counts", "recalls", "uar"),
    [
        ([[4501, 2165], [2344, 5637]], [0.675, 0.706], 69.1),
        ([[3846, 2820], [2464, 5517]], [0.577, 0.691], 63.4),
    ],
)
def test_figure_3_of_the_low_level_aggregation_paper(counts, recalls, uar):
    masked, says_mask = (np.repeat(cells, np.ravel(counts)) for cells in ([0, 0, 1, 1], [0, 1, 0, 1]))
    assert metrics.confusion(masked, says_mask).tolist() == counts
    assert np.round(metrics.recalls(counts), 3).tolist() == recalls
    assert round(100 * metrics.uar(counts), 1) == uar


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 0.9, 1])), max_size=30))
def test_auc_is_the_share_of_ordered_pairs_and_the_area_under_the_curve(rows):
    masked, scores = (np.array(column) for column in zip((True, 0.5), (False, 0.2), *rows, strict=True))
    by_definition = (np.sign(scores[masked][:, None] - scores[~masked]).mean() + 1) / 2
    false_alarms, hits = metrics.roc_curve(masked, scores)
    assert metrics.auc(masked, scores) == pytest.approx(by_definition)
    assert np.trapezoid(hits, false_alarms) == pytest.approx(by_definition)


def test_calibration_weighs_both_classes_alike():
    masked, p_mask = [1] * 8 + [0, 0], [0.9] * 8 + [0.9, 0.0]
    assert metrics.calibration(masked, p_mask).error == pytest.approx(0.75 * (0.9 - 2 / 3))
    assert metrics.calibration(masked, p_mask).brier == pytest.approx(0.01 / 2 + 0.81 / 4)
    assert metrics.calibration(masked, [0.5] * 10).error == pytest.approx(0)


@pytest.mark.parametrize("metric", [metrics.auc, metrics.calibration])
@pytest.mark.parametrize("masked", [[], [1, 1], [0, 0]])
def test_one_class_gives_no_number(metric, masked):
    assert metric(masked, [0.2, 0.7][: len(masked)]) is None


def draw(rng, skills, uar, items=30):
    """Speakers differ in skill and in bias, each normal on the probit scale, so `uar` is exact."""
    bias = rng.normal(0, 0.5, (len(skills), 1)) * [1, -1]
    hits = rng.binomial(items, ndtr(ndtri(uar) * np.sqrt(1 + 0.4**2 + 0.5**2) + 0.4 * skills[:, None] + bias))
    return np.stack([hits[:, 0], items - hits[:, 0], items - hits[:, 1], hits[:, 1]], axis=1).reshape(
        -1, 2, 2
    )


@pytest.mark.parametrize("speakers", [5, 12])
def test_intervals_cover_the_truth_90_to_98_percent_of_the_time(speakers):
    rng, covered = np.random.default_rng(speakers), []
    for _ in range(400):
        skills = rng.normal(size=speakers)
        better, worse = draw(rng, skills, 0.7), draw(rng, skills, 0.65)
        (low, high), (least, most) = uar_interval(better), difference_interval(better, worse)
        covered.append([low <= 0.7 <= high, least <= 0.05 <= most])
    assert np.mean(covered, axis=0) == pytest.approx([0.94, 0.94], abs=0.04)


def test_pairing_cancels_what_is_hard_for_both():
    counts = draw(np.random.default_rng(0), np.linspace(-2, 2, 10), 0.7, items=100)
    low, high = uar_interval(counts)
    assert high - low > 0.1
    least, most = difference_interval(counts + np.array([[2, -2], [0, 0]]), counts)
    assert 0 < least < 0.01 < most < 0.02


def test_two_speakers_who_gain_one_item_each_prove_nothing():
    assert difference_interval([[[4, 1], [1, 4]]] * 2, [[[3, 2], [1, 4]]] * 2)[0] < 0


def test_perfect_score_is_not_certain():
    assert share_interval([5, 5], [5, 5]) == pytest.approx((0.7225, 1), abs=1e-4)  # Wilson's, for 10 of 10
    assert uar_interval([[[5, 0], [0, 5]]] * 4)[0] < 0.9


def test_many_single_items_give_the_binomial_interval():
    hits = np.arange(30_000) < 21_000
    reach = 1.96 * np.sqrt(0.7 * 0.3 / 30_000)
    assert share_interval(hits, np.ones(30_000)) == pytest.approx((0.7 - reach, 0.7 + reach), abs=reach / 15)


def test_interval_needs_two_speakers_of_each_class():
    assert uar_interval([[[4, 1], [2, 3]], [[4, 1], [0, 0]]]) is None
