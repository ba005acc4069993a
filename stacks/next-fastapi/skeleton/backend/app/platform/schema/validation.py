"""Validates what comes from outside, and says what is wrong with it."""

from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from app.platform.errors import Problem

type Source = Literal["json", "text"]

_MOST_PROBLEMS = 20


@cache
def adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def validate(shape: Any, value: object, source: Source) -> Any:
    return adapter(shape).validate_python(value, context=source, by_alias=True, by_name=False)


def problems(error: ValidationError) -> list[Problem]:
    """One for each field. Never the value, which may be a secret."""
    messages: dict[str, str] = {}
    for each in error.errors():
        field = ".".join(map(str, each["loc"]))
        messages.setdefault(field, each["msg"].removeprefix("Value error, "))
    listed = [Problem(field=field, message=message) for field, message in messages.items()]
    return listed[:_MOST_PROBLEMS]


def summarize(found: list[Problem]) -> str:
    return "; ".join(f"{each['field'] or 'body'}: {each['message']}" for each in found)
