"""Fits the decision's two regressions, and then the thresholds, on speakers that the network never heard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from maskspeech.detection.case import speakers_by_voice
from maskspeech.detection.judging.known import CLEAR, MASKED, UNKNOWN, with_known_edges
from maskspeech.detection.judging.own_speech import with_labels
from maskspeech.detection.judging.splits import OTHER_CAUSES, Splits
from maskspeech.detection.judging.stretches import SpeakerSpeech
from maskspeech.model.decision import Decision, Regression
from maskspeech.model.file import Model
from maskspeech.model.states import runs
from maskspeech.model.task import Task
from maskspeech.research.corpus.items import Item
from maskspeech.research.training.calibration import fit_regression
from maskspeech.research.training.decision.scenes import Scene, scenes_of
from maskspeech.research.training.decision.takes import is_whole, read_takes
from maskspeech.research.training.decision.thresholds import fit_thresholds
from maskspeech.research.training.speakers import by_speaker
from maskspeech.support import progress

FEWEST_SPEAKERS = 10

_SIGNS = {"dullness": 1, "pooled_dullness": 1, "fit": 1, "confirmed": 1, **dict.fromkeys(OTHER_CAUSES, -1)}


@dataclass(frozen=True)
class _Case:
    """The main speaker of a scene."""

    scene: Scene
    speech: SpeakerSpeech


def has_whole_recordings(items: Sequence[Item]) -> bool:
    return sum(any(map(is_whole, own)) for own in by_speaker(items)) >= FEWEST_SPEAKERS


def fit_decision(
    model: Model, items: Sequence[Item], false_alarms: float, missed_masks: float, seed: int
) -> Task:
    takes, rng = read_takes(model, items, seed), np.random.default_rng(seed)
    scenes = list(scenes_of(takes, rng))
    plain = [_case(model, each) for each in progress.track(scenes, "Fitting the decision", len(scenes))]
    referenced, answered = ([_told(each, rng, answers) for each in plain] for answers in (False, True))
    # Masked seconds are weighted up until they equal the clear ones, since `p_mask` assumes even odds.
    share = np.average([each.masked.mean() for each in scenes], weights=[each.weight for each in scenes])
    odds = float((1 - share) / share)

    def deciding(decision: Decision) -> Model:
        return replace(model, task=replace(model.task, decision=decision))

    change = _fitted([row for case in (*plain, *referenced) for row in _change_rows(case)], odds)
    cutting = deciding(Decision(change, Regression(0, {})))
    known = _fitted([row for case in (*referenced, *answered) for row in _known_rows(cutting, case)], odds)
    model = deciding(Decision(change, known))
    unchanged = [
        (replace(each.speech, model=model), each.scene.weight)
        for each in plain
        if each.scene.is_natural and not each.scene.masked.any()
    ]
    return replace(model.task, thresholds=fit_thresholds(model, takes, unchanged, false_alarms, missed_masks))


def _case(model: Model, scene: Scene) -> _Case:
    spans, spoken = speakers_by_voice(model, scene.evidence), scene.evidence.speech(model.task) > 0
    main = np.bincount(spans.speaker[spoken], minlength=1).argmax()
    seconds = np.flatnonzero(spoken & (spans.speaker == main) & ~spans.shared)
    labels = np.full(len(seconds), UNKNOWN, np.int8)
    return _Case(scene, SpeakerSpeech(model, scene.evidence, seconds, labels))


def _told(case: _Case, rng: np.random.Generator, answers: bool) -> _Case:
    """Add a reference at the first clear speech, or a few answers of some seconds each."""
    masked, labels = case.scene.masked[case.speech.seconds], case.speech.labels.copy()
    if answers:
        for start in rng.integers(len(labels) + 1, size=rng.integers(1, 4)):
            heard = slice(start, start + rng.integers(3, 9))
            labels[heard] = np.where(masked[heard], MASKED, CLEAR)
    else:
        labels[np.flatnonzero(~masked)[: min(rng.integers(5, 16), len(labels) // 2)]] = CLEAR
    return _Case(case.scene, replace(case.speech, labels=labels))


_Row = tuple[dict[str, float], float, float]  # the inputs, the share of masked seconds, and a weight


def _change_rows(case: _Case) -> Iterator[_Row]:
    """Yield a row for each duller stretch of each proposed split."""
    seconds, labels = case.speech.full_band, case.speech.full_band_labels
    if not len(seconds):
        return
    splits = Splits(case.speech.model.scorer, case.scene.evidence, seconds)
    proposals = splits.proposals()
    for proposal in proposals:
        duller, inputs = with_labels(splits, with_known_edges(proposal, labels), labels)
        for number, (start, end) in enumerate(each for each in runs(duller) if duller[each[0]]):
            row = {
                name: float(np.broadcast_to(values, np.shape(inputs["fit"]))[number])
                for name, values in inputs.items()
            }
            weight = case.scene.weight * (end - start) / duller.sum() / len(proposals)
            yield row, case.scene.masked[seconds[start:end]].mean(), weight


def _known_rows(model: Model, case: _Case) -> Iterator[_Row]:
    """Yield a row for each stretch of which some seconds are known and others are not."""
    speech = replace(case.speech, model=model)
    for part, inputs in speech.parts():
        unknown = speech.full_band[part][speech.full_band_labels[part] == UNKNOWN]
        if inputs and len(unknown):
            row = {name: float(np.asarray(value)) for name, value in inputs.items()}
            weight = case.scene.weight * len(unknown) / len(speech.seconds)
            yield row, case.scene.masked[unknown].mean(), weight


def _fitted(rows: Sequence[_Row], odds: float) -> Regression:
    inputs, masked, weights = zip(*rows, strict=True)
    fitted = fit_regression(inputs, masked, weights, _SIGNS)
    return replace(fitted, bias=round(fitted.bias + float(np.log(odds)), 4))
