from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from voices import write_wav

from maskspeech.research.corpus.items import LABELS, Corpus, Item
from maskspeech.research.corpus.splits import check_disjoint, folds, hold_out, training_roles
from maskspeech.support.errors import CorpusError


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Forty different recordings, clear and masked in turn."""
    folder, rng = tmp_path_factory.mktemp("pool"), np.random.default_rng(0)
    names = [f"{index:02}.wav" for index in range(40)]
    paths = [write_wav(folder / name, rng.uniform(-1, 1, 1600)) for name in names]
    return [Item(path, path.name, LABELS[index % 2]) for index, path in enumerate(paths)]


def corpus_of(items, **fields):
    """Each of `fields` is a function of the item's index."""
    items = (
        replace(item, **{name: get(at) for name, get in fields.items()}) for at, item in enumerate(items)
    )
    return Corpus("study", "manifest", tuple(items))


def speakers(items):
    return {item.speaker for item in items}


def three(roles):
    return roles.fit, roles.select, roles.test


def test_speakers_are_divided_60_20_20_by_the_seed(pool):
    corpus = corpus_of(pool, speaker=lambda at: f"s{at // 4}")
    roles = training_roles(corpus, 0)
    assert [len(speakers(role)) for role in three(roles)] == [6, 2, 2]
    assert roles.by_speaker
    assert roles == training_roles(corpus, 0) != training_roles(corpus, 1)
    assert speakers(training_roles(replace(corpus, items=corpus.items[::-1]), 0).test) == speakers(roles.test)


@given(both=st.integers(0, 5), clear=st.integers(0, 5), mask=st.integers(0, 5), seed=st.integers(0, 99))
def test_every_role_has_both_classes_whenever_that_is_possible(pool, both, clear, mask, seed):
    items = [replace(item, speaker=f"b{at // 2}") for at, item in enumerate(pool[: 2 * both])]
    items += [replace(item, speaker=item.name) for item in pool[10::2][:clear] + pool[11::2][:mask]]
    corpus = Corpus("study", "manifest", tuple(items))
    if both + min(clear, mask) < 3:
        with pytest.raises(CorpusError, match=r"too few speakers|both classes"):
            training_roles(corpus, seed)
        return
    roles = three(training_roles(corpus, seed))
    assert all({item.label for item in role} == set(LABELS) for role in roles)
    assert sum(map(len, roles)) == len(items)
    assert not any(speakers(one) & speakers(other) for one, other in combinations(roles, 2))


@pytest.mark.parametrize(("test_labels", "tested"), [(True, "test"), (False, "devel")])
def test_given_partitions_are_kept(pool, test_labels, tested):
    corpus = corpus_of(
        pool,
        partition=lambda at: "train" if at < 20 else "devel" if at < 30 else "test",
        label=lambda at: LABELS[at % 2] if test_labels or at < 30 else None,
    )
    roles = training_roles(corpus, 0)
    assert set(roles.fit + roles.select) == set(corpus.items[:20])
    assert roles.test == tuple(item for item in corpus.items if item.partition == tested)
    assert (len(roles.select), roles.by_speaker) == (4, False)


@given(st.integers(0, 99))
def test_without_ids_a_block_of_files_is_held_out(pool, seed):
    _, held = hold_out(pool, 0.2, seed)
    inside = np.array([item in held for item in pool])
    assert (inside.sum(), (inside != np.roll(inside, 1)).sum()) == (8, 2)


@given(st.integers(0, 99))
def test_without_ids_pairs_spans_and_copies_stay_together(pool, seed):
    items = [replace(item, pair=str(at % 5), label=LABELS[at // 5]) for at, item in enumerate(pool[:10])]
    items += [replace(item, start=start, end=start + 0.05) for item in pool[10:16] for start in (0, 0.05)]
    copy = pool[20].path.with_name("copy.wav")
    copy.write_bytes(pool[20].path.read_bytes())
    items += [*pool[20:26], replace(pool[20], path=copy, name="copy.wav")]
    roles = three(training_roles(Corpus("study", "manifest", tuple(items)), seed))
    links = [{item.pair or item.path.read_bytes() for item in role} for role in roles]
    assert not any(one & other for one, other in combinations(links, 2))


def test_speech_is_split_without_labels(pool):
    items = corpus_of(pool, label=lambda at: None, speaker=lambda at: f"s{at // 8}").items
    rest, held = hold_out(items, 0.2, 0)
    assert (len(rest), len(held), len(speakers(held))) == (32, 8, 1)


def test_folds_test_each_speaker_once_and_spare_the_test_partition(pool):
    corpus = corpus_of(
        pool, speaker=lambda at: f"s{at // 4}", partition=lambda at: "test" if at > 31 else "train"
    )
    result = folds(corpus, 4, 0)
    assert sorted(item.name for roles in result for item in roles.test) == [item.name for item in pool[:32]]
    for roles in result:
        assert sorted(len(speakers(role)) for role in three(roles)) == [1, 2, 5]
        assert set(roles.fit + roles.select + roles.test) == set(corpus.items[:32])
    with pytest.raises(CorpusError, match="8 speakers, too few for 9 folds"):
        folds(corpus, 9, 0)


def test_speaker_in_two_partitions_is_an_error(pool):
    corpus = corpus_of(
        pool, speaker=lambda at: f"s{at // 4}", partition=lambda at: "devel" if at > 33 else "train"
    )
    with pytest.raises(CorpusError, match="speaker s8 is in both train and devel"):
        training_roles(corpus, 0)


@pytest.mark.parametrize("split", [training_roles, lambda corpus, seed: folds(corpus, 10, seed)])
def test_same_audio_under_every_speaker_is_an_error(pool, split):
    corpus = corpus_of(pool, speaker=lambda at: f"s{at // 4}", path=lambda at: pool[at if at % 4 else 0].path)
    with pytest.raises(CorpusError, match=r"\d\d.wav in .* is the same audio as \d\d.wav in"):
        split(corpus, 0)


def test_overlapping_spans_leak_but_neighbours_and_silence_do_not(pool, tmp_path):
    first, silence = replace(pool[0], end=0.05), Item(write_wav(tmp_path / "0.wav", np.zeros(99)), "0.wav")
    check_disjoint({"train": [first, silence], "test": [replace(pool[0], start=0.05), silence]})
    with pytest.raises(
        CorpusError, match=r"\(0 to 0.05 s\) in train overlaps 00.wav \(from 0.04 s\) in test"
    ):
        check_disjoint({"train": [first], "test": [replace(pool[0], start=0.04)]})


def test_one_speaker_is_told_what_to_do(pool):
    with pytest.raises(CorpusError, match="leave out the speaker ids"):
        training_roles(corpus_of(pool, speaker=lambda at: "me"), 0)
