"""The types that schemas are written in, imported as `t`.

Only text (URLs, headers, forms, the environment) is coerced: in JSON, "5" is not a number.
"""

import re
from collections.abc import Sized
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, TypeVar
from uuid import UUID

from pydantic import (
    AfterValidator,
    AllowInfNan,
    BeforeValidator,
    Field,
    InstanceOf,
    PlainSerializer,
    Strict,
    ValidationInfo,
)
from regress import Regex

from app.platform.schema import formats
from app.platform.schema.model import Model as Model

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?", re.I)
# Past this, JavaScript clients round.
_LARGEST_INTEGER = 2**53 - 1


@dataclass(frozen=True)
class Upload:
    name: str
    media_type: str
    content: bytes


def _number(value: object, info: ValidationInfo) -> object:
    is_numeral = info.context == "text" and isinstance(value, str) and _NUMBER.fullmatch(value)
    # PostgreSQL's sums and averages are decimals.
    return float(str(value)) if is_numeral or isinstance(value, Decimal) else value


def _integer(value: object, info: ValidationInfo) -> object:
    value = _number(value, info)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if info.context and isinstance(value, int) and abs(value) > _LARGEST_INTEGER:
        raise ValueError("The number is too large")
    return value


def _boolean(value: object, info: ValidationInfo) -> object:
    return value == "true" if info.context == "text" and value in ("true", "false") else value


def _text(value: object, info: ValidationInfo) -> object:
    # A plan may call an id a string, so that a malformed one is answered with 404.
    return str(value) if isinstance(value, UUID) and not info.context else value


def _not_null(value: object, info: ValidationInfo) -> object:
    if value is None and info.context:
        raise ValueError("Leave it out instead of sending null")
    return value


Json = Any
Text = Annotated[str, Strict(), BeforeValidator(_text)]
Email = Annotated[Text, AfterValidator(formats.check_email)]
Url = Annotated[Text, AfterValidator(formats.check_url)]
Uuid = Annotated[UUID, Strict(), BeforeValidator(formats.parse_uuid)]
Integer = Annotated[int, Strict(), BeforeValidator(_integer)]
Number = Annotated[float, Strict(), AllowInfNan(False), BeforeValidator(_number)]
Boolean = Annotated[bool, Strict(), BeforeValidator(_boolean)]
Date = Annotated[date, Strict(), BeforeValidator(formats.parse_date)]
DateTime = Annotated[
    datetime,
    BeforeValidator(formats.parse_date_time),
    PlainSerializer(formats.format_date_time, when_used="json"),
]
File = InstanceOf[Upload]

_T = TypeVar("_T")

# May be absent but never null. Absent, it is None in Python, and None is left out of JSON.
Omittable = Annotated[
    _T | None, BeforeValidator(_not_null), Field(exclude_if=lambda value: value is None)
]


def exactly(constant: bool | int) -> BeforeValidator:
    """For a literal number or boolean, which Pydantic would take for each other."""

    def check(value: object, info: ValidationInfo) -> object:
        value = _boolean(_integer(value, info), info)
        if type(value) is not type(constant):
            raise ValueError(f"Expected {str(constant).lower()}")
        return value

    return BeforeValidator(check)


def between(low: float | None, high: float | None) -> AfterValidator:
    def check(value: float) -> float:
        _require_within(value, low, high, "")
        return value

    return AfterValidator(check)


def length(low: int | None, high: int | None) -> AfterValidator:
    """Counts a list's items, or a text's UTF-16 units as browsers do."""

    def check(value: Sized) -> Sized:
        if isinstance(value, str):
            _require_within(len(value.encode("utf-16-le")) // 2, low, high, " characters")
        else:
            _require_within(len(value), low, high, " items")
        return value

    return AfterValidator(check)


def _require_within(value: float, low: float | None, high: float | None, unit: str) -> None:
    if low is not None and value < low:
        raise ValueError(f"Expected at least {low}{unit}")
    if high is not None and value > high:
        raise ValueError(f"Expected at most {high}{unit}")


def matches(pattern: str) -> AfterValidator:
    """Patterns are JavaScript's, as in JSON Schema. Python's would read some differently."""
    expression = Regex(pattern, "u" if "\\p{" in pattern.lower() else None)

    def check(text: str) -> str:
        if expression.find(text) is None:
            raise ValueError(f"Expected to match {pattern}")
        return text

    return AfterValidator(check)


def named(wire_name: str) -> Any:
    """For a field whose name on the wire is not its camelCase."""
    return Field(alias=wire_name)


def default(value: object) -> Any:
    """A default written as JSON, which is parsed as if it had been sent."""
    return Field(default=value, validate_default=True)
