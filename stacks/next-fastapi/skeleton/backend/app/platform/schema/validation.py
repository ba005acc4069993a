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


def problems(error: ValidationError, value: object) -> list[Problem]:
    """One for each field of `value` that is wrong. None repeats it, since it may be a secret."""
    messages: dict[str, str] = {}
    for each in error.errors():
        path, message = each["loc"], each["msg"].removeprefix("Value error, ")
        depth = _depth_reached(value, path)
        # A step that is not in the input is a missing field, or Pydantic's name for a union's branch.
        if depth < len(path) - (each["type"] == "missing"):
            path, message = path[:depth], "Expected one of the allowed forms"
        messages.setdefault(".".join(map(str, path)), message)
    listed = [Problem(field=field, message=message) for field, message in messages.items()]
    return listed[:_MOST_PROBLEMS]


def _depth_reached(value: Any, path: tuple[int | str, ...]) -> int:
    for depth, step in enumerate(path):
        try:
            value = value[step]
        except (LookupError, TypeError):
            return depth
    return len(path)


def summarize(found: list[Problem]) -> str:
    return "; ".join(f"{each['field'] or 'body'}: {each['message']}" for each in found)
