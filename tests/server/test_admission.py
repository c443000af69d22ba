import pytest

from maskspeech.server import admission


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(admission.time, "monotonic", lambda: now[0])
    return now


def load_after(clock, seconds, audio_a_second, cost):
    load = admission.Load()
    for _ in range(round(10 * seconds)):
        clock[0] += 0.1
        load.add(audio_a_second * cost / 10, audio_a_second / 10)
    return load


def test_a_worker_is_full_before_any_stream_is_late(clock):
    assert not load_after(clock, 10, 600, 0.001).is_too_much(601, waiting_seconds=0)
    full = load_after(clock, 10, 750, 0.001)
    assert full.is_too_much(751, waiting_seconds=0)
    clock[0] += 2
    assert not full.is_too_much(751, waiting_seconds=0)


def test_streams_that_come_all_at_once_are_an_overload_until_they_have_been_sorted_out(clock):
    load = load_after(clock, 0.2, 1000, 0.001)
    assert not load.is_overloaded(650, waiting_seconds=0.2)
    assert [load.is_overloaded(1200, waiting_seconds) for waiting_seconds in (0.05, 0.2)] == [False, True]
    assert load.is_overloaded(650, waiting_seconds=0)
    clock[0] += 3
    assert not load.is_overloaded(650, waiting_seconds=0.2)


def test_neither_fast_uploads_nor_a_lone_stream_turn_others_away(clock):
    assert not load_after(clock, 10, 1000, 0.001).is_too_much(100, waiting_seconds=0.3)
    assert not load_after(clock, 10, 1, 0.005).is_too_much(500, waiting_seconds=0)
    assert not load_after(clock, 10, 1, 1).is_too_much(3, waiting_seconds=9)
