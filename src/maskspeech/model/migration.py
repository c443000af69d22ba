"""The task of a model file from before format 3, which is the first to store a decision."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from maskspeech.model.scorer import Scorer
from maskspeech.model.task import Task

# A model with one of these pairs had it by default. Any other pair was its user's choice.
_FORMER_THRESHOLDS = {(0.3, 0.87), (0.32, 0.73), (0.3, 0.75), (0.25, 0.76), (0.25, 0.85)}


def migrated_task(manifest: Mapping[str, Any], scorer: Scorer, bundled: Task) -> Task:
    """A `compact` model of masks gets the bundled model's decision and thresholds."""
    holds_compact = any(leaf.kind == "compact" for leaf in scorer.leaves())
    stored = Task(thresholds={}, speech_gate=True) if holds_compact else Task()
    if manifest["format"] > 1:  # Format 1 states no task, since it followed from the kind of model.
        stored = Task.from_dict(manifest["task"])
    if not (stored.speech_gate and stored.of_masks):
        return stored
    chosen = {basis: own for basis, own in stored.thresholds.items() if own not in _FORMER_THRESHOLDS}
    compares = scorer.uses_reference and (scorer.kind == "compact" or "own-speech" in stored.thresholds)
    return replace(
        stored, thresholds={**bundled.thresholds, **chosen}, decision=bundled.decision if compares else None
    )
