import asyncio
import math
from dataclasses import asdict

import numpy as np
import pytest
from voices import RATE, voice

import maskspeech
from maskspeech.model.file import load_model
from maskspeech.server import sessions, workers

DETECTOR, MODEL = maskspeech.load(), load_model()
QUERY = sessions.Query(encoding="f32")


def pcm(samples):
    return samples.astype("<f4").tobytes()


def opened(held, count):
    for number in range(count):
        held.open(number, QUERY.options(MODEL, None), QUERY)
    return held


def same(updates):
    return [pytest.approx(asdict(update), abs=2e-4) for update in updates]


def test_streams_in_one_batch_get_their_own_updates_and_their_own_errors():
    talks, held = [voice(6, 1), voice(12, 2), np.zeros(6 * RATE)], opened(sessions.Sessions(MODEL, 99), 4)
    found = [
        held.feed_together(list(enumerate(map(pcm, blocks))), 0)[0]
        for blocks in zip(*(np.split(talk, 8) for talk in talks), strict=True)
    ]
    for number in (0, 1):
        alone = DETECTOR.stream(RATE)
        updates = [asdict(each) for batch in found for each in batch[number].updates]
        assert updates == same(alone.push(talks[number]))
        assert held.close(number, b"").p_mask == pytest.approx(alone.close().p_mask, abs=2e-4)
    (bad, good), _ = held.feed_together([(0, pcm(voice(1))), (3, pcm(voice(1)))], 0)
    assert (len(good.updates), good.error, str(bad.error)) == (1, None, "the stream is closed")


def test_a_busy_worker_relearns_only_in_spare_time_which_changes_no_result():
    held, talk = opened(sessions.Sessions(MODEL, 99), 20), voice(12)
    assert held.feed_together([(0, pcm(talk[: 11 * RATE]))], 0)[1] == 0
    assert held.feed_together([(0, pcm(talk[11 * RATE :]))], 1)[1] > 0
    assert held.close(0, b"").p_mask == pytest.approx(DETECTOR.detect((talk, RATE)).p_mask, abs=2e-4)


@pytest.mark.parametrize(("calibrate", "basis"), [(0, "blind"), (6, "reference")])
def test_a_busy_worker_puts_off_learning_a_new_stream_unless_it_has_a_reference(calibrate, basis):
    held, talk = opened(sessions.Sessions(MODEL, 99), 20), voice(calibrate + 2)
    query = sessions.Query(encoding="f32", calibrate=calibrate)
    held.open(20, query.options(MODEL, None), query)
    (outcome,), _ = held.feed_together([(20, pcm(talk))], 0)
    alone = DETECTOR.stream(RATE, reference_span=(0, calibrate) if calibrate else None)
    assert [asdict(each) for each in outcome.updates] == same(alone.push(talk))
    assert (outcome.updates[-1].basis, held._pcm[20].meter.is_behind) == (basis, not calibrate)


def test_a_long_stream_relearns_outside_the_batch(monkeypatch):
    monkeypatch.setattr(sessions, "_LONG_SECONDS", 2)
    held, seconds = opened(sessions.Sessions(MODEL, 99), 1), np.split(voice(12), 12)
    asked = [held.feed_together([(0, pcm(second))], 1)[0][0].must_relearn_alone for second in seconds]
    assert (asked[0], asked[-1]) == (False, True)


def test_waiting_streams_share_a_batch():
    worker, sizes = workers.Worker(MODEL, 99, own_process=False), []
    held = opened(worker.sessions.result(), 60)
    together = held.feed_together
    held.feed_together = lambda batch, spare: sizes.append(len(batch)) or together(batch, spare)

    async def crowd():
        return await asyncio.gather(*(worker.score(number, bytes(4 * RATE)) for number in range(60)))

    assert [len(outcome.updates) for outcome in asyncio.run(crowd())] == [1] * 60
    assert sizes == [32, 28]


@pytest.mark.parametrize(("is_overloaded", "statuses"), [(False, [None] * 3), (True, [429, None, None])])
def test_only_an_overload_turns_a_stream_away_and_only_one_whose_patience_has_run_out(
    monkeypatch, is_overloaded, statuses
):
    monkeypatch.setattr(workers.Load, "is_overloaded", lambda *_: is_overloaded)
    worker = workers.Worker(MODEL, 99, own_process=False)
    opened(worker.sessions.result(), 3)

    async def crowd():
        patiences = enumerate((-1, 60, math.inf))
        return await asyncio.gather(
            *(worker.score(number, bytes(4 * RATE), own) for number, own in patiences)
        )

    outcomes = asyncio.run(crowd())
    assert [outcome.error and outcome.error.status_code for outcome in outcomes] == statuses
    assert [len(outcome.updates) for outcome in outcomes] == [status is None for status in statuses]
