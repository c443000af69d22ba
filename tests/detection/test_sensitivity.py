from dataclasses import replace

import pytest

from maskspeech.detection.judging.stretches import label_of
from maskspeech.model.task import Task

TASK = Task(thresholds={"blind": (0.45, 0.8), "reference": (0.2, 0.6)})


@pytest.mark.parametrize(
    ("threshold", "p_mask", "label"),
    [
        (0.5, 0.44, "clear"),
        (0.5, 0.46, "uncertain"),
        (0.5, 0.79, "uncertain"),
        (0.5, 0.81, "mask"),
        (0.2, 0.16, "clear"),
        (0.2, 0.49, "uncertain"),
        (0.2, 0.51, "mask"),
    ],
)
def test_the_uncertain_band_moves_with_the_threshold(threshold, p_mask, label):
    assert label_of(p_mask, TASK, "blind", threshold) == label


def test_each_basis_has_its_own_thresholds_and_the_task_names_the_classes():
    task = replace(TASK, classes=("healthy", "cold"))
    assert [label_of(0.7, task, basis) for basis in ("blind", "reference")] == ["uncertain", "cold"]
    assert [label_of(0.3, task, basis) for basis in ("blind", "reference")] == ["healthy", "uncertain"]
