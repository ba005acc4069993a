"""A dependency that refuses a webhook's delivery before its body is parsed."""

from collections.abc import Callable
from typing import Any

from fastapi import Depends, Request

from app.outside import Outside
from app.platform.errors import unauthorized
from app.platform.http.bodies import read_bytes
from app.platform.outside.signatures import Signature
from app.platform.runtime import Running


def signed_by(sender: Callable[[Outside], Signature]) -> Any:
    async def verify(request: Request, runtime: Running) -> None:
        body = await read_bytes(request, runtime.settings.MAX_JSON_BYTES)
        if not sender(runtime.outside).is_valid(request.headers, body):
            raise unauthorized("The signature is missing, wrong or stale")

    return Depends(verify)
