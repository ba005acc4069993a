"""Refusals that feature code raises. Anything else that is raised becomes a 500."""

from collections.abc import Mapping, Sequence
from typing import Self, TypedDict

from app.conventions import INVALID_STATUS, MALFORMED_CODE, MALFORMED_STATUS


class Problem(TypedDict):
    field: str
    message: str


class HttpError(Exception):
    def __init__(
        self, status: int, message: str, code: str | None = None, details: Sequence[Problem] = ()
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.code = code
        self.details = list(details)
        self.headers: dict[str, str] = {}
        self.extra: Mapping[str, object] = {}

    def with_fields(self, fields: Mapping[str, object]) -> Self:
        """Gives the fields that the error format marks "$extra"."""
        self.extra = fields
        return self


class StartupError(SystemExit):
    """Ends the process with a message that says what to mend, and no traceback."""


def invalid(
    message: str = "Invalid request", code: str | None = None, details: Sequence[Problem] = ()
) -> HttpError:
    return HttpError(INVALID_STATUS, message, code, details)


def malformed(expected: str) -> HttpError:
    return HttpError(MALFORMED_STATUS, f"The body is not valid {expected}", MALFORMED_CODE)


def unauthorized(message: str = "Authentication required", code: str | None = None) -> HttpError:
    return HttpError(401, message, code)


def forbidden(message: str = "Forbidden", code: str | None = None) -> HttpError:
    return HttpError(403, message, code)


def not_found(message: str = "Not found", code: str | None = None) -> HttpError:
    return HttpError(404, message, code)


def conflict(message: str = "Conflict", code: str | None = None) -> HttpError:
    return HttpError(409, message, code)


def not_implemented() -> HttpError:
    return HttpError(501, "Not implemented")


def found[T](value: T | None, message: str = "Not found", code: str | None = None) -> T:
    """Unwraps the result of a look-up, or answers 404."""
    if value is None:
        raise not_found(message, code)
    return value
