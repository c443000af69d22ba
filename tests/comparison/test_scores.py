"""The alignment of phones and the intervals, on numbers whose answer is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from maskspeech.comparison.jackknife import Ratios, grouping, reach
from maskspeech.comparison.pairs import Measured
from maskspeech.comparison.phonetic import edits
from maskspeech.comparison.phonetic.confusions import ConfusionTally
from maskspeech.comparison.result import Pair
from maskspeech.comparison.spectrum.attenuation import PairCurve
from maskspeech.comparison.spectrum.bands import BAND_HZ, CELL_HZ, DEPTH_HZ, mean_loss, to_sii_bands
from maskspeech.comparison.tally import Tally
from maskspeech.features.phones.inventory import PHONES

STRINGS = st.lists(st.integers(1, 4), max_size=12).map(lambda phones: np.array(phones, np.intp))


def test_the_top_band_is_carried_up():
    db = np.where(np.array(BAND_HZ) <= 3150, -np.arange(len(BAND_HZ)), np.nan)
    assert to_sii_bands(db[None])[0, -6:] == pytest.approx([-13, *[-14] * 5])


@given(STRINGS, STRINGS)
def test_an_alignment_has_the_fewest_edits_and_then_the_fewest_gaps(clear, heard):
    steps = edits.aligned(clear, heard)
    assert [side[side != edits.GAP].tolist() for side in steps.T] == [clear.tolist(), heard.tolist()]
    cost = 100 * (steps[:, 0] != steps[:, 1]).sum() + (steps == edits.GAP).sum()
    assert cost == Levenshtein.distance(clear.tolist(), heard.tolist(), weights=(101, 101, 100))


def test_long_strings_are_aligned_in_parts(monkeypatch):
    monkeypatch.setattr(edits, "_MOST_TABLE_CELLS", 2000)
    clear, heard = np.random.default_rng(0).integers(1, 5, (2, 300))
    steps = edits.aligned(clear, heard[:250])
    assert (steps[:, 0] != steps[:, 1]).sum() == Levenshtein.distance(clear.tolist(), heard[:250].tolist())


def test_confusions_are_counted_as_the_paper_does():
    clear, heard, control = (
        np.array([PHONES.index(phone) for phone in text])
        for text in ("sssssniml", "fftssniuml", "bsssssniml")
    )
    tally = ConfusionTally()
    tally.add(np.arange(20), [edits.aligned(clear, heard), edits.aligned(clear, control)], True)
    summary = tally.summary()
    masked = summary.masked
    assert (masked.aligned, masked.within_class, masked.between_classes) == (9, 2, 1)
    assert (masked.insertions, masked.deletions, masked.rate) == (1, 0, 0.3333)
    assert masked.within_class_rates["unvoiced fricatives"] == 0.4
    assert (masked.within_class_rates["nasals"], masked.within_class_rates["diphthongs"]) == (0, None)
    [leading] = summary.leading
    assert (leading.clear, leading.heard, leading.count, leading.of, leading.rate) == ("s", "f", 2, 5, 0.4)
    assert (summary.control.rate, summary.control.insertions, summary.distinguishable) == (0, 1, False)


@pytest.mark.parametrize("speakers", [5, 100])
def test_the_depths_interval_shrinks_with_the_speakers_and_holds_the_truth(speakers):
    rng, covered, widths = np.random.default_rng(speakers), [], []
    treble, (_, groups) = CELL_HZ > 2000, grouping(range(speakers))
    for _ in range(4000 // speakers):
        tally = Tally()
        for number in range(speakers):
            curve = PairCurve(-rng.normal(6, 1) * treble[None], np.zeros(1), len(treble), 10)
            tally.add(groups[number], Measured(Pair("", "", "same-text", speaker=str(number)), curve=curve))
        mean = tally.curve
        low, high = mean.figure(mean_loss(mean.db, DEPTH_HZ))[1]
        covered.append(low <= 6 <= high)
        widths.append((high - low) / 2)
    assert np.mean(widths) == pytest.approx({5: 1.17, 100: 0.2}[speakers], rel=0.06)  # Student's, on average
    assert np.mean(covered) >= 0.9


def test_the_interval_of_a_mean_is_students():
    means = Ratios(1)
    for number, value in enumerate([1, 2, 3, 4, 5]):
        means.add(np.array([number]), np.array([[value]]), np.ones((1, 1)))
    replicated = means.replicated()[:, 0]
    assert (replicated[0], reach(replicated, means.weights[:, 0])) == pytest.approx((3, 1.963), abs=0.001)
