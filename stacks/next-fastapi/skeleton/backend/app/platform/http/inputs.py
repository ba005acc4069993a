"""Dependencies that read and validate one part of a request.

FastAPI's own parameters are not used, because it parses a body before it runs any guard, reads a
body of any size, and coerces JSON.
"""

from collections.abc import Iterable
from types import NoneType
from typing import Any, TypeAliasType, get_args, get_origin

from fastapi import Depends, Request
from pydantic import ValidationError

from app.platform.errors import invalid
from app.platform.http import bodies
from app.platform.schema.model import Model
from app.platform.schema.types import Upload
from app.platform.schema.validation import Source, problems, summarize, validate


def path(shape: type[Model]) -> Any:
    async def read(request: Request) -> Any:
        return _conform(shape, request.path_params, "text")

    return Depends(read)


def query(shape: type[Model]) -> Any:
    """A list may be written `tag=a&tag=b` or `tag=a,b`."""

    async def read(request: Request) -> Any:
        return _conform(shape, _gather(shape, request.query_params.multi_items(), ","), "text")

    return Depends(read)


def headers(shape: type[Model]) -> Any:
    async def read(request: Request) -> Any:
        names = [field.alias or name for name, field in shape.model_fields.items()]
        pairs = [(name, value) for name in names for value in request.headers.getlist(name)]
        return _conform(shape, _gather(shape, pairs), "text")

    return Depends(read)


def json(shape: Any) -> Any:
    async def read(request: Request) -> Any:
        return _conform(shape, await bodies.read_json(request), "json")

    return Depends(read)


def form(shape: Any) -> Any:
    async def read(request: Request) -> Any:
        return _conform(shape, _gather(shape, await bodies.read_form(request)), "text")

    return Depends(read)


def text(shape: Any) -> Any:
    async def read(request: Request) -> Any:
        content = await bodies.read_upload(request)
        return _conform(shape, content.decode("utf-8-sig", errors="replace"), "text")

    return Depends(read)


def file() -> Any:
    async def read(request: Request) -> Upload:
        media_type = request.headers.get("content-type", bodies.UNKNOWN_TYPE)
        return Upload("body", media_type, await bodies.read_upload(request))

    return Depends(read)


def _conform(shape: Any, value: object, source: Source) -> Any:
    bodies.require_storable(value)
    try:
        return validate(shape, value, source)
    except ValidationError as error:
        found = problems(error, value)
        raise invalid(summarize(found), details=found) from None


def _gather(
    shape: Any, pairs: Iterable[tuple[str, object]], separator: str | None = None
) -> dict[str, object]:
    """Text cannot say that one value is a list, or that it is null, so the shape does."""
    groups: dict[str, list[object]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)

    fields = getattr(shape, "model_fields", {}).items()
    annotations = {field.alias or name: field.annotation for name, field in fields}
    values: dict[str, object] = {}
    for name, group in groups.items():
        kinds, first = _kinds(annotations.get(name)), group[0]
        if len(group) > 1:
            values[name] = group
        elif list in kinds:
            values[name] = first.split(separator) if separator and isinstance(first, str) else group
        else:
            is_null = first == "null" and NoneType in kinds and str not in kinds
            values[name] = None if is_null else first
    return values


def _kinds(annotation: Any) -> list[object]:
    """What an annotation admits, seen through aliases, unions and metadata."""
    if isinstance(annotation, TypeAliasType):
        return _kinds(annotation.__value__)
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (list, dict) or not parts:
        return [origin or annotation]
    return [kind for part in parts for kind in _kinds(part)]
