"""Recipes: short TOML files that name a scorer and its settings."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from maskspeech.features.supplied.reading import SUFFIXES as TABLE_SUFFIXES
from maskspeech.model.file import Model, names_model
from maskspeech.research.training.job import ScorerSettings, TrainingJob
from maskspeech.support.errors import UsageError, require_extra
from maskspeech.support.tables.text import decoded

PACKAGED = Path(__file__).with_name("recipes")
LARGEST_RECIPE_BYTES = 256 << 10


@dataclass(frozen=True)
class _Trainer:
    module: str
    needs: tuple[str, ...]  # modules of the `train` extra


# A recipe's `scorer` chooses its trainer. The packaged recipe of the same name holds the defaults.
_TRAINERS = {
    "lla": _Trainer("maskspeech.research.training.lla.trainer", ("torch", "onnx")),
    "linear": _Trainer("maskspeech.research.training.linear.trainer", ("sklearn",)),
    "fusion": _Trainer("maskspeech.research.training.fusion", ()),
    "experts": _Trainer("maskspeech.research.training.experts", ("sklearn",)),
    "compact": _Trainer("maskspeech.research.training.compact.trainer", ("torch", "onnx")),
}


class Common(ScorerSettings):
    """The keys of every recipe."""

    description: str = ""
    scorer: str
    exclude_speakers: tuple[str, ...] = ()
    licences: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)


@dataclass(frozen=True)
class Recipe:
    name: str
    common: Common
    settings: ScorerSettings

    def fit(self, job: TrainingJob) -> Model:
        return import_module(_TRAINERS[self.common.scorer].module).fit(self.settings, job)

    def to_dict(self) -> dict[str, Any]:
        common = self.common.model_dump(mode="json", exclude_defaults=True)
        return common | self.settings.model_dump(mode="json")


def system_names() -> list[str]:
    return sorted(path.stem for path in PACKAGED.glob("*.toml"))


def names_recipe(member: str) -> bool:
    """Tell whether a fusion's member is to be trained, and is not a trained model or a table of scores."""
    return member.lower() in system_names() or not (names_table(member) or names_model(Path(member)))


def names_table(member: str) -> bool:
    return Path(member).suffix.lower() in TABLE_SUFFIXES


def load_recipe(system: str, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """`system` is a packaged recipe's name or a TOML file. All its problems are reported at once."""
    values = _resolved(system, Path(), ()) | _with_plain_keys(overrides or {}, "--set")
    scorer = values["scorer"] = str(values.get("scorer", "")).lower()
    if scorer not in _TRAINERS:
        odd = get_close_matches("scorer", set(values) - {"scorer"}, 1) or get_close_matches("base", values, 1)
        cause = f"there is no scorer {scorer!r}" if scorer else "it needs a `base` system or a `scorer`"
        hint = f" (is {odd[0]!r} mistyped?)" if odd and not scorer else nearest(scorer, _TRAINERS)
        raise UsageError(f"{system}: {cause}{hint}")
    require_extra("train", *_TRAINERS[scorer].needs)
    defaults = _read(PACKAGED / f"{scorer}.toml") if scorer in system_names() else {}
    values = {key: value for key, value in defaults.items() if key != "description"} | values
    kind = import_module(_TRAINERS[scorer].module).Settings
    known = [*Common.model_fields, *kind.model_fields]
    # A fusion passes further keys on to its members.
    unknown = [key for key in values if key not in known and kind.model_config["extra"] != "allow"]
    problems = [f"there is no key {key!r}{nearest(key, [*known, 'base'])}" for key in unknown]
    common = {key: values.pop(key) for key in Common.model_fields if key in values}
    checked = []
    for part, own in ((Common, common), (kind, {key: values[key] for key in values if key not in unknown})):
        try:
            checked.append(part(**own))
        except ValidationError as error:
            problems += [_explained(problem, own) for problem in error.errors()]
    if problems:
        raise UsageError("\n".join(f"{system}: {problem}" for problem in dict.fromkeys(problems)))
    return Recipe(Path(system).name.removesuffix(".toml"), *checked)


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """
    >>> parse_overrides(["epochs=3", "depth_db = [2, 9]", "aggregation=mean"])
    {'epochs': 3, 'depth_db': [2, 9], 'aggregation': 'mean'}
    """
    overrides = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if key.lower() == "base":
            raise UsageError("--set cannot change `base`; name that system with --system")
        if not (key and equals):
            raise UsageError(f"--set takes KEY=VALUE, such as epochs=20, not {assignment!r}")
        overrides[key] = text
        with suppress(tomllib.TOMLDecodeError):  # a bare word needs no quotes
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
    return overrides


def _resolved(system: str, folder: Path, chain: Sequence[Path]) -> dict[str, Any]:
    """Read a recipe's values on top of those of its base."""
    packaged = system.lower() in system_names()
    path = PACKAGED / f"{system.lower()}.toml" if packaged else folder / system.replace("\\", "/")
    if not path.is_file():
        origin = f"{chain[-1]}: " if chain else ""
        hint = nearest(system, system_names())
        raise UsageError(f"{origin}there is no system or recipe file {system!r}{hint}")
    if path.resolve() in (earlier.resolve() for earlier in chain):
        raise UsageError(f"{path} is its own base or member")
    values = _placed(_read(path), [*chain, path])
    base = values.pop("base", None)
    return values if base is None else _resolved(str(base), path.parent, [*chain, path]) | values


def _placed(values: dict[str, Any], chain: Sequence[Path]) -> dict[str, Any]:
    """Make the paths of tables and of a fusion's members start at the last recipe's folder."""

    def path(name: Any) -> Any:
        if isinstance(name, list):
            return list(map(path, name))
        return str(folder / Path(name.replace("\\", "/")).expanduser()) if isinstance(name, str) else name

    def member(given: Any) -> Any:
        if isinstance(given, dict):
            own = _placed(_with_plain_keys(given, str(chain[-1])), chain)
            return own | {key: member(own[key]) for key in own.keys() & {"base"}}
        if not isinstance(given, str) or given.lower() in (*system_names(), "bundled"):
            return given
        if names_recipe(path(given)):
            _resolved(given, folder, chain)  # This fails if it is missing, or leads back here.
        return path(given)

    folder = chain[-1].parent
    if "table" in values:
        values["table"] = path(values["table"])
    if isinstance(values.get("members"), list):
        values["members"] = list(map(member, values["members"]))
    return values


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > LARGEST_RECIPE_BYTES:
        raise UsageError(f"{path} is larger than {LARGEST_RECIPE_BYTES >> 10} kB, so it is not a recipe")
    text = decoded(path.read_bytes())
    if text is None:
        raise UsageError(f"{path} is not text, so it is not a recipe")
    try:
        return _with_plain_keys(tomllib.loads("\n".join(text.replace("\xa0", " ").splitlines())), str(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and numbers a decimal point"
        ) from error


def _with_plain_keys(values: Mapping[str, Any], origin: str) -> dict[str, Any]:
    plain = {}
    for key, value in values.items():
        name = key.strip().lower().replace("-", "_")
        if name in plain:
            raise UsageError(f"{origin} sets {name!r} twice")
        plain[name] = value.strip() if isinstance(value, str) else value
    return plain


def nearest(word: str, valid: Iterable[str]) -> str:
    choices = sorted(valid)
    close = get_close_matches(word.lower(), choices, 1, cutoff=0.5)
    return f"; did you mean {close[0]!r}?" if close else f"; choose from {', '.join(choices)}"


def _explained(problem: Mapping[str, Any], values: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ").replace("tuple", "list, such as [1, 2]")
    if not problem["loc"]:
        return message
    key = problem["loc"][0]
    return f"{key} = {values[key]!r}: {message}" if key in values else f"{key} is missing"
