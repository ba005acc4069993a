"""Turns whatever was raised into a response in the app's error format."""

import re
from http.client import responses

from fastapi.responses import JSONResponse
from psycopg import errors as postgres
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm.exc import StaleDataError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.conventions import ERROR_BODY, ERROR_CODES
from app.platform.errors import HttpError, conflict, forbidden, invalid, not_found
from app.platform.log import log


def failure(error: Exception) -> JSONResponse:
    refusal = _refusal(error)
    reason = re.sub(r"\W+", "_", responses.get(refusal.status, "Error")).upper()
    values = {
        "$status": refusal.status,
        "$message": refusal.message,
        "$code": refusal.code or ERROR_CODES.get(refusal.status, reason),
        "$details": refusal.details,
    }

    def fill(template: object) -> object:
        match template:
            case list():
                return [fill(item) for item in template]
            case dict():
                return {
                    key: refusal.extra[key] if value == "$extra" else fill(value)
                    for key, value in template.items()
                    if value != "$extra" or key in refusal.extra
                }
            case str():
                return values.get(template, template)
        return template

    return JSONResponse(fill(ERROR_BODY), refusal.status, refusal.headers)


def _refusal(error: Exception) -> HttpError:
    match error.orig if isinstance(error, DBAPIError) else error:
        case HttpError() as refusal:
            return refusal
        case HTTPException(status_code=status, detail=message):
            return HttpError(status, message)
        case ClientDisconnect():
            return HttpError(400, "The request was cut short")
        case postgres.UniqueViolation():
            return conflict("Already exists")
        case postgres.ForeignKeyViolation() | postgres.DeadlockDetected():
            return conflict("Something that this depends on has changed; try again")
        case StaleDataError():
            return not_found()
        # These may be the caller's doing or a bug, so they are logged too.
        case postgres.InsufficientPrivilege():
            log.warning("row-level security refused a write", exc_info=error)
            return forbidden()
        case postgres.DataError() | postgres.ProgramLimitExceeded() | OverflowError():
            log.warning("a value was out of range", exc_info=error)
            return invalid("A value is out of range")
    log.error("a request failed", exc_info=error)
    return HttpError(500, "Internal server error")
