"""/v1/compare: its form, and the call that takes the work to the background process."""

import json
import shutil
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, File, Response, UploadFile
from pydantic import Field, WithJsonSchema

from maskspeech.audio import Recording
from maskspeech.audio.reader import Upload
from maskspeech.comparison.hearing.audiogram import (
    TYPICAL_AUDIOGRAMS,
    Audiogram,
    load_audiogram,
    typical_audiogram,
)
from maskspeech.comparison.hearing.listener import DEFAULT_SNR_DB, make_listener
from maskspeech.comparison.hearing.sii import NORMAL_LEVEL_DB
from maskspeech.comparison.pairing.inputs import (
    CURVE_SUFFIXES,
    masks_in_table,
    match_inputs,
    numbered,
    typical_mask,
)
from maskspeech.server.routes.forms import (
    Form,
    OptionalFile,
    TextOrFile,
    as_upload,
    name_of,
    only_fields_of,
    read_as_path,
)
from maskspeech.server.services import Services, Shared
from maskspeech.simulation.curves import Curve
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.support.errors import UsageError, require_extra
from maskspeech.support.storage import writing

MOST_MASKS = 8
FOR_THE_PAGE = "page"
# The API docs show a file chooser for this schema. Text is taken too.
_FileOrName = Annotated[UploadFile | str, WithJsonSchema({"type": "string", "format": "binary"})]

router = APIRouter()


class CompareForm(Form):
    clear: Annotated[OptionalFile, Field(description="A recording without a mask.")] = None
    masked: Annotated[
        list[_FileOrName],
        Field(description="A recording behind a mask, a table of curves, or a name such as ffp2. Repeat it."),
    ]
    control: Annotated[OptionalFile, Field(description="A second recording without a mask.")] = None
    audiogram: Annotated[
        TextOrFile,
        Field(description='A typical one by name, dB HL as JSON such as {"500": 20, "4000": 60}, or a file.'),
    ] = "normal"
    listener: Annotated[str, Field(description="The listener's name, for the report.")] = ""
    aids: Annotated[bool, Field(description="With a hearing loss, add the figures with hearing aids.")] = True
    speech_level: Annotated[float, Field(description="dB SPL at the listener.")] = NORMAL_LEVEL_DB
    snr_db: Annotated[float, Field(description="How far the speech lies above the noise.")] = DEFAULT_SNR_DB
    phones: Annotated[bool, Field(description="Add the slow measures: confusions, sounds and STOI.")] = True
    measures: Annotated[
        bool, Field(description="Add Praat's measures. The format measures is their table.")
    ] = False
    format: Literal[
        "json", "csv", "report", "measures", "equaliser-wav", "equaliser-apo", "equaliser-audacity"
    ] = "json"


class _SavedUpload(NamedTuple):
    """An upload on disk, which another process can open."""

    name: str
    path: Path
    most_seconds: float


@router.post("/compare", dependencies=[only_fields_of(CompareForm)])
def compare(services: Shared, form: Annotated[CompareForm, File()]) -> Response:
    """What a mask does to speech: the JSON of `maskspeech compare`, in a list for several masks.

    Needs the `analysis` extra.
    """
    return compared(services, form, form.format).response()


def compared(services: Services, form: CompareForm, kind: str) -> Any:
    """`kind` is a format, or `FOR_THE_PAGE`. What is wrong is refused before the request waits its turn."""
    require_extra("analysis", "jinja2", "matplotlib", "pocketsphinx", "pystoi", "rapidfuzz")
    if len(form.masked) > MOST_MASKS:
        raise UsageError(f"the server compares at most {MOST_MASKS} masks at once, not {len(form.masked)}")
    audiogram, measures = _audiogram(form.audiogram), form.measures or kind == "measures"
    if measures:
        require_extra("praat", "parselmouth")
    listener = make_listener(audiogram, form.snr_db, form.speech_level, form.aids, form.listener)
    names = numbered([each if isinstance(each, str) else name_of(each) for each in form.masked])
    with TemporaryDirectory() as folder:

        def saved(file: UploadFile, role: object) -> _SavedUpload:
            return _saved(as_upload(file, services.settings.compare_seconds), Path(folder, str(role)))

        masked: dict[str, _SavedUpload | Curve] = {}
        for number, (name, each) in enumerate(zip(names, form.masked, strict=True)):
            if isinstance(each, str) or Path(name_of(each)).suffix.lower() in CURVE_SUFFIXES:
                for own, mask in _given(name, each).items():
                    masked[f"{name}:{own}" if own != name and own in (*masked, *names) else own] = mask
            else:
                masked[name] = saved(each, number)
        is_equaliser = kind.startswith("equaliser")
        if is_equaliser and len(masked) > 1:
            raise UsageError("an equaliser undoes one mask; give only that mask")
        clear = saved(form.clear, "clear") if form.clear else None
        control = saved(form.control, "control") if form.control else None
        phones = form.phones and not is_equaliser  # The curve is the same without them.
        options = {"listener": listener, "phones": phones, "measures": measures}
        return services.background.call(partial(_in_the_background, kind, clear, masked, control, **options))


def _in_the_background(
    kind: str,
    clear: _SavedUpload | None,
    masked: dict[str, _SavedUpload | Curve],
    control: _SavedUpload | None,
    **options: Any,
) -> Any:
    # These take long to import, and the server's own process has no use for them.
    from maskspeech.comparison.run import compare_masks
    from maskspeech.server.routes.comparison_files import described, file_of

    with ExitStack() as files:

        def opened(side: Any) -> Any:
            if not isinstance(side, _SavedUpload):
                return side
            return Upload(side.name, files.enter_context(side.path.open("rb")), side.most_seconds)

        sides = {name: opened(side) for name, side in masked.items()}
        findings = compare_masks(match_inputs(opened(clear), sides, opened(control)), workers=1, **options)
        return described(findings) if kind == FOR_THE_PAGE else file_of(kind, findings)


def _given(name: str, mask: UploadFile | str) -> dict[str, Curve]:
    """A client's text is only ever the name of a typical mask, and never of a file on the server."""
    if not isinstance(mask, str):
        return read_as_path(mask, lambda path: masks_in_table(name, str(path)))
    if typical := typical_mask(mask):
        return {name: typical}
    raise UsageError(f"masked: {mask!r} is neither an uploaded file nor one of {', '.join(NAMED_CURVES)}")


def _audiogram(given: UploadFile | str) -> Audiogram:
    if not isinstance(given, str):
        return replace(read_as_path(given, load_audiogram), name=f"the audiogram in {name_of(given)}")
    if typical := typical_audiogram(given):
        return typical
    try:
        thresholds = json.loads(given, parse_int=float)
    except (ValueError, RecursionError):
        thresholds = None
    if not isinstance(thresholds, dict):
        raise UsageError(
            f'audiogram must be JSON such as {{"500": 20, "4000": 60}}, an uploaded table, or one of '
            f"{', '.join(TYPICAL_AUDIOGRAMS)}, not {given!r}"
        )
    return load_audiogram(thresholds)


def _saved(upload: Upload, path: Path) -> _SavedUpload:
    """Checks that the audio can be read and is not too long, and copies it for the background process."""
    for _ in Recording(upload).blocks():
        pass
    upload.file.seek(0)
    with writing(path), path.open("wb") as copy:
        shutil.copyfileobj(upload.file, copy)
    return _SavedUpload(upload.name, path, upload.most_seconds)
