"""What every scorer's trainer is given, and what it gives back.

A trainer is a module with a `Settings` class and a function `fit(settings, job) -> Model`. That model's
manifest holds only what the trainer chose, and how. `train.fit_model` adds the rest.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

from maskspeech.model.file import Model
from maskspeech.research.corpus.items import Item

ONE_OR_SEVERAL = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
ANY_CASE = BeforeValidator(lambda value: str(value).lower())


class ScorerSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    fitting_version: ClassVar[int] = 1  # raised whenever the same settings and data give another model

    def feature_names(self) -> list[str]:
        """List the feature sets that training reads. The keys of saved work depend on them."""
        raise NotImplementedError

    def models(self) -> list[Model]:
        """List the trained models that go into the result."""
        return []


@dataclass(frozen=True)
class TrainingJob:
    """A trainer never sees the test items."""

    fit: tuple[Item, ...]
    select: tuple[Item, ...]  # other speakers, to choose and calibrate on
    of_masks: bool = True  # False where the labels stand for two other classes
    seed: int = 0
    device: str = "auto"
    init: Model | None = None
    checkpoint: Path | None = None  # where long training may keep its state, to resume after a kill
