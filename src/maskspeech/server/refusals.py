"""How an error reaches the client: as the status of an answer, or as the close code of a stream."""

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from maskspeech.support.errors import AudioError, MaskSpeechError, MissingExtraError, TooLongError
from maskspeech.support.parallel.child import CrashError

# The server's own refusals are HTTPExceptions, for streams too.
REFUSALS = (MaskSpeechError, HTTPException, RequestValidationError)
IDLE, TOO_LARGE, BUSY, STOPPING = 408, 413, 429, 503
HANG_UP = {"Connection": "close"}

_STATUSES: dict[type, int] = {TooLongError: TOO_LARGE, CrashError: 500, MissingExtraError: 501}
_CLOSE_CODES = {TOO_LARGE: 1009, 500: 1011, STOPPING: 1012, BUSY: 1013}
_UNREADABLE_DATA, _POLICY_VIOLATION = 1003, 1008
_FOR_A_LONG_RECORDING = "; send a shorter part of it, or use the `maskspeech` command on your own computer"


def cause_of(error: Exception) -> str:
    if isinstance(error, RequestValidationError | ValidationError):
        return "; ".join(f"{problem['loc'][:2][-1]}: {problem['msg']}" for problem in error.errors())
    return error.detail if isinstance(error, HTTPException) else str(error)


def status_of(error: Exception) -> int:
    return error.status_code if isinstance(error, HTTPException) else _STATUSES.get(type(error), 422)


def close_code(error: Exception) -> int:
    otherwise = _UNREADABLE_DATA if isinstance(error, AudioError) else _POLICY_VIOLATION
    return _CLOSE_CODES.get(status_of(error), otherwise)


async def refusal(_request: object, error: Exception) -> JSONResponse:
    advice = _FOR_A_LONG_RECORDING if isinstance(error, TooLongError) else ""
    headers = error.headers if isinstance(error, HTTPException) else None
    return JSONResponse({"error": cause_of(error) + advice}, status_of(error), headers)
