"""The options of detection as keywords. Every public function that takes them takes them from here."""

import os
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import ParamSpec, TypedDict, TypeVar, get_args

from maskspeech.audio import Source
from maskspeech.detection.reference import Span

P = ParamSpec("P")
R = TypeVar("R")
Speakers = int | str | os.PathLike[str]  # "auto", a number, "channels" or a file of turns


class StreamKeywords(TypedDict, total=False):
    reference: Source | None
    reference_span: Span | Sequence[Span] | None
    threshold: float
    prior: float
    speakers: Speakers


class FileKeywords(StreamKeywords, total=False):
    tiers: str | Sequence[str] | None
    track: int | None
    channel: int | None


class Keywords(FileKeywords, total=False):
    same_microphone: bool


DEFAULTS = {"threshold": 0.5, "prior": 0.5, "speakers": "auto", "same_microphone": False}  # or else None


def spelt_out(function: Callable[P, R]) -> Callable[P, R]:
    """Shows `help` each keyword of a function's `**options: Unpack[...]`, and refuses any other keyword."""
    *own, options = signature(function).parameters.values()
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=DEFAULTS.get(name), annotation=kind)
        for name, kind in get_args(options.annotation)[0].__annotations__.items()
    ]
    whole = signature(function).replace(parameters=[*own, *keywords])

    @wraps(function)
    def checked(*by_place: P.args, **by_name: P.kwargs) -> R:
        whole.bind(*by_place, **by_name)
        return function(*by_place, **by_name)

    checked.__signature__ = whole  # type: ignore[attr-defined]
    return checked
