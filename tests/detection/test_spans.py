import numpy as np
import pytest

from maskspeech.detection.speakers.clustering import from_voices
from maskspeech.detection.speakers.spans import NOBODY, from_channels, from_turns
from maskspeech.timelines.interval import Interval


def embeddings(order, seed=0):
    """Unit vectors that scatter about each person's own, as much as a second of speech does."""
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(max(order) + 1, 48))[order] + 0.9 * rng.normal(size=(len(order), 48))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("people", [1, 2, 5])
@pytest.mark.parametrize("rounds", [2, 200])
def test_voices_are_counted_and_numbered_as_they_first_speak(people, rounds):
    order = np.tile(np.repeat(range(people), 6), rounds)
    spans = from_voices(embeddings(order), np.ones(len(order)))
    assert spans.names == tuple(f"speaker {number + 1}" for number in range(people))
    assert (spans.speaker == order).mean() > 0.99


def test_someone_who_speaks_only_briefly_in_a_long_recording_is_found():
    order = np.repeat([0, 1, 0], [20_030, 20, 15_000])
    assert (from_voices(embeddings(order), np.ones(len(order))).speaker == order).all()


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_given_number_of_speakers_is_kept(count):
    order = np.repeat([0, 1, 2], 12)
    assert len(from_voices(embeddings(order), np.ones(36), count).names) == count


def test_a_change_of_voice_with_no_pause_costs_one_second_and_with_a_pause_none():
    order, speech = np.repeat([0, 1, 0], 8), np.ones(24)
    speech[16] = 0
    spans = from_voices(embeddings(order) * speech[:, None], speech)
    assert np.flatnonzero(spans.shared).tolist() in ([7], [8])
    assert spans.speaker[16] == NOBODY


def test_turns_may_overlap_and_run_past_either_end():
    spans = from_turns(
        [Interval(-2, 3, speaker="Åsa"), Interval(1.2, 1.6, speaker="李"), Interval(2.95, 99, speaker="李")],
        5,
    )
    assert (spans.names, spans.speaker.tolist()) == (("Åsa", "李"), [0, 0, 0, 1, 1])
    assert spans.shared.tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("gain_db", [0, -20])
def test_a_channel_that_overhears_does_not_speak_whatever_its_gain(gain_db):
    first, second = np.repeat([[0, -15, 0], [-15, 0, 0]], [10, 10, 2], axis=1)
    spans = from_channels(np.array([first, second + gain_db]), np.ones((2, 22)))
    assert spans.speaker[:20].tolist() == [0] * 10 + [1] * 10
    assert spans.shared.tolist() == [False] * 20 + [True] * 2


def test_a_channel_whose_speaker_is_silent_gets_no_speech():
    spans = from_channels(np.repeat([[0.0], [-12.0]], 9, axis=1), np.ones((2, 9)))
    assert (set(spans.speaker), spans.shared.any()) == ({0}, False)
