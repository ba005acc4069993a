"""Reads a request's body, within the limits on its size."""

import math
from collections.abc import AsyncGenerator
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic_core import from_json
from starlette.formparsers import MultiPartException, MultiPartParser

from app.platform.errors import HttpError, invalid, malformed
from app.platform.runtime import runtime_of
from app.platform.schema.types import Upload

UNKNOWN_TYPE = "application/octet-stream"
_DEEPEST = 64


async def read_bytes(request: Request, limit: int) -> bytes:
    # Kept, because a webhook's body is read for its signature and again to be parsed.
    if not hasattr(request.state, "body"):
        content = bytearray()
        # Counted as it arrives, because a chunked request declares no length.
        async for chunk in request.stream():
            content += chunk
            if len(content) > limit:
                raise HttpError(413, f"The body is larger than {limit} bytes")
        request.state.body = bytes(content)
    return request.state.body


async def read_upload(request: Request) -> bytes:
    return await read_bytes(request, (await runtime_of(request)).settings.MAX_UPLOAD_BYTES)


async def read_json(request: Request) -> object:
    content = await read_bytes(request, (await runtime_of(request)).settings.MAX_JSON_BYTES)
    try:
        # A body whose fields are all optional may be left out.
        return from_json(content or b"{}", allow_inf_nan=False)
    except ValueError:
        raise malformed("JSON") from None


async def read_form(request: Request) -> list[tuple[str, object]]:
    content = await read_upload(request)
    if not request.headers.get("content-type", "").lower().startswith("multipart/"):
        return [*parse_qsl(content.decode(errors="replace"), keep_blank_values=True)]

    async def stream() -> AsyncGenerator[bytes]:
        yield content

    try:
        form = await MultiPartParser(request.headers, stream()).parse()
    except (MultiPartException, ValueError):
        raise malformed("multipart/form-data") from None
    fields: list[tuple[str, object]] = []
    for name, part in form.multi_items():
        if isinstance(part, str):
            fields.append((name, part))
        else:
            media_type = part.content_type or UNKNOWN_TYPE
            fields.append((name, Upload(part.filename or "", media_type, await part.read())))
    await form.close()
    return fields


def require_storable(value: object, depth: int = 0) -> None:
    """Refuses what PostgreSQL cannot hold, wherever it is in the input."""
    if depth > _DEEPEST:
        raise invalid("The body is nested too deeply")
    match value:
        case str() if "\0" in value:
            raise invalid("Text may not contain a NUL character")
        case float() if not math.isfinite(value):
            raise invalid("A number is too large")
        case Upload():
            require_storable([value.name, value.media_type], depth)
        case dict():
            require_storable([*value, *value.values()], depth)
        case list():
            for item in value:
                require_storable(item, depth + 1)
