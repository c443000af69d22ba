import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maskspeech.features.sets import feature_set
from maskspeech.model.calibration import Calibrator
from maskspeech.model.frame_network import FrameNetworkScorer, kept_frames

CALIBRATORS = {"vote": Calibrator(2, 1.5), "mean": Calibrator(-1, -2)}


def scorer(aggregation="vote", vad=False):
    """Its network reads the softmax from column 1."""
    return FrameNetworkScorer(lambda frames: frames[:, 1], "compare130", vad, aggregation, CALIBRATORS)


def chunk(softmax, f0=100):
    return {"compare130": np.stack(np.broadcast_arrays(f0, softmax), axis=1)[None].astype(np.float32)}


def says_mask(scorer, softmax, seconds=1):
    return scorer.probability(scorer.evidence(chunk(softmax), np.float32([seconds])))[0] >= 0.5


def test_evidence_is_seconds_votes_softmax_and_frames():
    assert scorer().chunk_sums(chunk([0.75, 0.625, 0.125])).tolist() == [[1, 2, 1.5, 3]]


def test_the_vote_and_the_mean_can_disagree():
    assert says_mask(scorer("vote"), [0.6, 0.6, 0.1])
    assert not says_mask(scorer("mean"), [0.6, 0.6, 0.1])


@pytest.mark.parametrize("seconds", [1, 0.7, 0.01])
def test_the_mean_softmax_decides_a_tie(seconds):
    assert says_mask(scorer(), [0.9, 0.4] * 48, seconds)
    assert not says_mask(scorer(), [0.6, 0.1] * 48, seconds)


@given(st.lists(st.integers(0, 16), min_size=1, max_size=8))
def test_calibration_moves_no_decision(sixteenths):
    softmax = np.array(sixteenths) / 16
    lead, by_mean = 2 * (softmax > 0.5).sum() - len(softmax), softmax.mean() >= 0.5
    assert says_mask(scorer("mean"), softmax) == by_mean
    assert says_mask(scorer("vote"), softmax) == (lead > 0 if lead else by_mean)


def test_vad_keeps_voiced_frames_or_all_where_there_are_none():
    assert feature_set("compare130").columns[0] == "F0final_sma"
    softmax = [0.75, 0.25, 0.25]
    assert scorer(vad=True).chunk_sums(chunk(softmax, [120, 0, 1e-9])).tolist() == [[1, 1, 0.75, 1]]
    assert scorer(vad=True).chunk_sums(chunk(softmax, 0)).tolist() == [[1, 1, 1.25, 3]]
    assert kept_frames(chunk(softmax, 0)["compare130"], vad=False).all()


@pytest.mark.parametrize("aggregation", ["vote", "mean"])
def test_no_evidence_gives_even_odds(aggregation):
    assert scorer(aggregation).probability(np.zeros((1, 4))).tolist() == [0.5]
