from itertools import pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from maskspeech.detection.judging.own_speech import SHORTEST_STATE, lasting_states
from maskspeech.model.states import runs, viterbi


def cut_speech(log_odds):
    return runs(lasting_states(np.array(log_odds, float)))


def test_a_lasting_change_is_cut_where_it_happens():
    assert cut_speech([-2] * 9 + [2] * 6 + [-2] * 5) == [(0, 9), (9, 15), (15, 20)]


def test_one_odd_second_is_no_change_however_sure():
    assert cut_speech([-1] * 9 + [50] + [-1] * 9) == [(0, 19)]


def test_a_sure_stretch_does_not_swallow_a_doubtful_one():
    assert cut_speech([0.2, -0.2] * 6 + [4] * 8) == [(0, 12), (12, 20)]


def test_a_short_clip_is_never_cut():
    assert cut_speech([-9] * 3 + [9] * 4) == [(0, 7)]


@given(st.integers(0, 999), st.integers(1, 3))
def test_no_path_beats_the_best(seed, shortest):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(6, 3)), rng.uniform(0, 2, 6)

    def total(states):
        return scores[range(6), states].sum() - costs[1:][np.diff(states) != 0].sum()

    paths = map(np.array, product(range(3), repeat=6))
    allowed = [path for path in paths if min(end - start for start, end in runs(path)) >= shortest]
    assert np.isclose(total(viterbi(scores, costs, shortest)), max(map(total, allowed)))


@given(st.lists(st.floats(-9, 9), min_size=SHORTEST_STATE, max_size=60))
def test_stretches_cover_everything_and_are_long_enough(log_odds):
    stretches = cut_speech(log_odds)
    assert (stretches[0][0], stretches[-1][1]) == (0, len(log_odds))
    assert all(earlier[1] == later[0] for earlier, later in pairwise(stretches))
    assert min(end - start for start, end in stretches) >= SHORTEST_STATE
