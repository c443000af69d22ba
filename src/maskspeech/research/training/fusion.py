"""Recipes that fuse other recipes, trained models, and tables of other programs' scores."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, PositiveFloat, field_serializer, model_validator

from maskspeech.features.supplied.own_tables import scores_name
from maskspeech.model.file import Model, load_model
from maskspeech.model.fusion import FusionScorer, Rule, check_fusion
from maskspeech.model.linear import Classifier, LinearScorer
from maskspeech.model.representations import Plain
from maskspeech.research.training.job import ANY_CASE, ScorerSettings, TrainingJob
from maskspeech.research.training.recipe import Recipe, load_recipe, names_recipe, names_table, nearest
from maskspeech.support.errors import UsageError

Member = str | dict[str, Any]  # a system, or the file of a recipe, model or scores; or a `base` with changes

_log = logging.getLogger(__name__)


class Settings(ScorerSettings):
    """Any further key goes to each member that has such a setting."""

    model_config = ConfigDict(extra="allow")

    members: Annotated[tuple[Member, ...], Field(min_length=2, max_length=32)]
    rule: Annotated[Rule, ANY_CASE] = "mean"
    weights: tuple[PositiveFloat, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_fusion(len(self.members), self.rule, self.weights)
        known = {key for member in self.loaded for key in _keys(member)}
        for key in sorted((self.model_extra or {}).keys() - known):
            raise ValueError(f"there is no key {key!r}{nearest(key, [*known, *type(self).model_fields])}")
        return self

    @field_serializer("members")
    def _without_folders(self, members: tuple[Member, ...]) -> list[Member]:
        """A model may be passed on, so it must not reveal the folders that its parts were in."""
        return [
            Path(each).name if isinstance(each, str) else {**each, "base": Path(each["base"]).name}
            for each in members
        ]

    @cached_property
    def loaded(self) -> list[Recipe | Model]:
        return [_loaded(member, self.model_extra or {}) for member in self.members]

    def models(self) -> list[Model]:
        found = ([each] if isinstance(each, Model) else each.settings.models() for each in self.loaded)
        return list(chain.from_iterable(found))

    def feature_names(self) -> list[str]:
        names = (
            each.scorer.feature_names if isinstance(each, Model) else each.settings.feature_names()
            for each in self.loaded
        )
        return list(chain.from_iterable(names))


def fit(settings: Settings, job: TrainingJob) -> Model:
    fitted: dict[str, Model] = {}  # so that a recipe that is named twice is trained once
    members, checkpoints = [], []
    for number, member in enumerate(settings.loaded, 1):
        if isinstance(member, Model):
            members.append(replace(member, manifest={"model": Path(member.name).name}))
            continue
        if (key := f"{member.common.scorer} {member.settings!r}") not in fitted:
            _log.info("Member %d of %d: %s", number, len(settings.loaded), member.name)
            checkpoints.append(job.checkpoint and job.checkpoint.with_name(f"{job.checkpoint.name}-{number}"))
            fitted[key] = member.fit(replace(job, checkpoint=checkpoints[-1]))
        facts = {"system": member.name, "recipe": member.to_dict(), **fitted[key].manifest}
        members.append(replace(fitted[key], manifest=facts))
    for checkpoint in filter(None, checkpoints):
        checkpoint.unlink(missing_ok=True)
    return fused(settings, members)


def fused(settings: Settings, members: list[Model]) -> Model:
    scorer = FusionScorer([member.scorer for member in members], settings.rule, settings.weights or None)
    # The fusion takes its speech gate, thresholds and voices from the first member that has a gate.
    leading = next((member for member in members if member.task.speech_gate), members[0])
    decision = leading.task.decision if all(member.task.decision for member in members) else None
    facts = {"fused": [member.manifest for member in members]}
    return Model(scorer, facts, task=replace(leading.task, decision=decision), voices=leading.voices)


def _loaded(member: Member, passed_on: Mapping[str, Any]) -> Recipe | Model:
    own = {"base": member} if isinstance(member, str) else dict(member)
    if not isinstance(name := own.pop("base", None), str):
        raise UsageError('a member that is a table needs a base, as in { base = "clusters", clusters = 256 }')
    if not names_recipe(name):
        if own:
            kind = "a table of scores" if names_table(name) else "a trained model"
            raise UsageError(f"{name} is {kind}, so its {', '.join(own)} cannot be changed")
        if not names_table(name):
            return load_model(name)
        # This model looks each score up in the table, and passes it on unchanged.
        return Model(LinearScorer([Plain(scores_name(name))], Classifier.identity()), {"data": []}, name=name)
    recipe = load_recipe(name, own)
    wanted = {key: value for key, value in passed_on.items() if key in _keys(recipe)}
    return load_recipe(name, own | wanted) if wanted else recipe


def _keys(member: Recipe | Model) -> set[str]:
    if isinstance(member, Model):
        return set()
    if isinstance(member.settings, Settings):
        return {key for inner in member.settings.loaded for key in _keys(inner)}
    if member.common.scorer == "experts":  # its three systems refuse each other's keys
        return member.settings.model_fields_set
    unused = {"table"} if "table" not in getattr(member.settings, "features", ()) else set()
    return set(type(member.settings).model_fields) - unused
