"""What the routes' forms share. A client's text never names a file on the server."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar, get_origin

from fastapi import Request, UploadFile, params
from pydantic import BaseModel, Field, WithJsonSchema, model_validator
from starlette.datastructures import UploadFile as FilePart

from maskspeech.audio.reader import Upload
from maskspeech.support.errors import MaskSpeechError, UsageError

T = TypeVar("T")

# The API docs show a file chooser for this schema. Without an empty example, they fill in "string" or 0.
_FILE = WithJsonSchema({"type": "string", "format": "binary"})
OptionalFile = Annotated[UploadFile | None, _FILE]
TextOrFile = Annotated[UploadFile | str, WithJsonSchema({"type": "string"})]
OptionalNumber = Annotated[int | None, WithJsonSchema({"type": "integer", "example": ""})]


class Form(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A field that was left blank is still sent: as empty text, or a file with no name and no content."""
        kept = {
            name: [each for each in value if not _is_blank(each)] if isinstance(value, list) else value
            for name, value in given.items()
        }
        return {name: value for name, value in kept.items() if not _is_blank(value)}


class AudioForm(Form):
    audio: Annotated[UploadFile, _FILE, Field(description="A recording or a video.")]


def _is_blank(value: object) -> bool:
    return not (value.filename or value.size) if isinstance(value, FilePart) else value in ("", [])


def only_fields_of(form: type[Form]) -> params.Depends:
    """A misspelt reference or threshold would otherwise change the verdict in silence."""
    fields = form.model_fields

    async def check(request: Request) -> None:
        given = [name for name, _ in (await request.form()).multi_items()]
        takes = f"the form's fields are {', '.join(fields)}"
        if request.query_params:
            raise UsageError(f"the URL takes no query; {takes}")
        for name in given:
            if name not in fields:
                raise UsageError(f"there is no field {name!r}; {takes}")
            if given.count(name) > 1 and get_origin(fields[name].annotation) is not list:
                raise UsageError(f"{name} is given more than once; send a request for each")

    return params.Depends(check)


def name_of(file: UploadFile) -> str:
    return file.filename or "the upload"


def as_upload(file: UploadFile, most_seconds: float) -> Upload:
    return Upload(name_of(file), file.file, most_seconds)


def read_as_path(file: UploadFile, read: Callable[[Path], T]) -> T:
    """The readers of tables take a path, and go by its ending. Errors name the client's file."""
    ending = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name_of(file))
    with TemporaryDirectory() as folder:
        path = Path(folder, f"upload{ending[0] if ending else ''}")
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        try:
            return read(path)
        except MaskSpeechError as error:
            raise UsageError(str(error).replace(str(path), name_of(file))) from None
