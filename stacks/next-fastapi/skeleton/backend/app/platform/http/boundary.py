"""Wraps every request: answers its errors, and logs it."""

import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.platform.http.failures import failure
from app.platform.log import log


class Boundary:
    def __init__(self, app: ASGIApp, *, log_requests: bool) -> None:
        self._app = app
        self._log_requests = log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), None

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watch)
        except Exception as error:
            # Once a response has begun, only dropping the connection says that it is incomplete.
            if status is not None:
                raise
            await failure(error)(scope, receive, watch)
        if self._log_requests:
            # The path's template, because the path itself may hold a secret.
            path = getattr(scope.get("route"), "path", "(no route)")
            elapsed = (time.perf_counter() - started) * 1000
            log.info("%s %s %s %.0f ms", scope["method"], path, status, elapsed)
