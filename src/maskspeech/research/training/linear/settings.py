"""What a recipe with `scorer = "linear"` may set."""

from difflib import get_close_matches
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from maskspeech.features.deepspectrum import DEFAULT_BACKBONE
from maskspeech.features.encoders import DEFAULT_ENCODER, encoder_name, split_layers
from maskspeech.features.sets import feature_set
from maskspeech.features.supplied.challenge_files import WIDTHS
from maskspeech.model.representations import AUDEEP_THRESHOLDS_DB, NEAREST_WORDS, AudioWords, Encoder
from maskspeech.research.training.job import ONE_OR_SEVERAL, ScorerSettings
from maskspeech.support.errors import UsageError

THRESHOLDS = {f"audeep-{threshold}": threshold for threshold in AUDEEP_THRESHOLDS_DB}
_DECADES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_PRETRAINED = ("deepspectrum", "encoder")
_NAMES = ("functionals", "boaw", "audeep", *THRESHOLDS, *_PRETRAINED, "table")
_CHALLENGE_FILES = {
    "functionals": "ComParE",
    "audeep": "auDeep-fused",
    **{name: f"auDeep-{threshold}" for name, threshold in THRESHOLDS.items()},
    f"deepspectrum:{DEFAULT_BACKBONE}": "DeepSpectrum_resnet50",
}


def source_of(name: str) -> str:
    """Name the feature set that a representation reads, with a backbone's revision."""
    sources = {AudioWords.kind: AudioWords.source} | dict.fromkeys(THRESHOLDS, Encoder.source)
    return feature_set(sources.get(name, name)).name


class Settings(ScorerSettings):
    features: Annotated[tuple[str, ...], Field(min_length=1), ONE_OR_SEVERAL]
    complexity: Annotated[tuple[PositiveFloat, ...], Field(min_length=1), ONE_OR_SEVERAL] = _DECADES
    precomputed: bool = False
    words: Annotated[int, Field(ge=NEAREST_WORDS, le=10_000)] = 1000
    hidden: Annotated[int, Field(ge=1, le=2048)] = 256
    epochs: PositiveInt = 16
    batch: PositiveInt = 1024
    backbone: Annotated[str, Field(min_length=1)] = DEFAULT_BACKBONE
    layers: Annotated[tuple[Annotated[NonNegativeInt, Field(lt=1000)], ...], ONE_OR_SEVERAL] = ()
    table: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], ONE_OR_SEVERAL] = ()

    @field_validator("features")
    @classmethod
    def _known(cls, features: tuple[str, ...]) -> tuple[str, ...]:
        names = []
        for feature in features:
            family, _, backbone = (part.strip() for part in feature.partition(":"))
            if family.lower() not in (_PRETRAINED if backbone else _NAMES):
                close = get_close_matches(family.lower(), _NAMES, 1)
                listed = f"give a list from {', '.join(_NAMES)}, deepspectrum:BACKBONE and encoder:BACKBONE"
                hint = (
                    f"did you mean {close[0]!r}?" if close and not backbone and "," not in family else listed
                )
                raise ValueError(f"there is no representation {feature!r}; {hint}")
            names.append(f"{family.lower()}:{backbone}".removesuffix(":"))
        return tuple(names)

    @model_validator(mode="after")
    def _has_files(self) -> Self:
        if self.precomputed and not any(name.startswith("challenge:") for name in self.representations):
            raise ValueError(f"the challenge has no files of these features; it has {', '.join(WIDTHS)}")
        if self.table and "table" not in self.features:
            raise ValueError('a table is given, but not used; add "table" to the list `features`')
        return self

    @property
    def representations(self) -> list[str]:
        """List the representations in order. Each is `boaw`, one of THRESHOLDS or a feature set."""
        names = []
        for feature in self.features:
            name = self._with_backbone(feature)
            file = f"BoAW-{self.words}" if name == "boaw" else _CHALLENGE_FILES.get(name)
            if self.precomputed and file in WIDTHS:
                names.append(f"challenge:{file}")
            elif name == "table":
                if not self.table:
                    raise UsageError("name the table that holds your vectors, with --set table=FILE")
                names += [f"table:{table}" for table in self.table]
            else:
                names += THRESHOLDS if name == "audeep" else [name]
        return list(dict.fromkeys(names))

    def feature_names(self) -> list[str]:
        """List one feature set for each representation. This fetches the backbones."""
        return list(map(source_of, self.representations))

    def _with_backbone(self, feature: str) -> str:
        """Add the backbone to a name. If both `deepspectrum` and `encoder` are used, the first gets it."""
        family, _, options = feature.partition(":")
        if family != "encoder":
            return f"deepspectrum:{self.backbone}" if feature == "deepspectrum" else feature
        backbone, layers = split_layers(options)
        is_encoders = self.backbone != DEFAULT_BACKBONE and "deepspectrum" not in self.features
        return encoder_name(
            backbone or (self.backbone if is_encoders else DEFAULT_ENCODER), layers or sorted({*self.layers})
        )
