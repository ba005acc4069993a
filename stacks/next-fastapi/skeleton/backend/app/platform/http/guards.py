"""Dependencies that turn a header into a caller. A route lists its guard before its input."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Request

from app.platform.auth import SignedInUser, identify
from app.platform.errors import unauthorized
from app.platform.runtime import Running, Runtime


class Guard:
    def __init__(
        self, header: str, scheme: str | None, authenticate: Callable[[Runtime, str], object]
    ) -> None:
        self._header = header
        self._prefix = f"{scheme.lower()} " if scheme else ""
        self._authenticate = authenticate

    def required(self, request: Request, runtime: Running) -> Any:
        value = request.headers.get(self._header, "")
        credential = value[len(self._prefix) :].strip()
        if not credential or not value.lower().startswith(self._prefix):
            raise unauthorized()
        caller = self._authenticate(runtime, credential)
        if caller is None:
            raise unauthorized("Invalid or expired credentials")
        return caller

    def optional(self, request: Request, runtime: Running) -> Any:
        """Admits a caller with no credential, but not one with a false one."""
        return self.required(request, runtime) if request.headers.get(self._header) else None


_user = Guard("Authorization", "Bearer", lambda runtime, token: identify(runtime.verifier, token))

SignedIn = Annotated[SignedInUser, Depends(_user.required)]
MaybeSignedIn = Annotated[SignedInUser | None, Depends(_user.optional)]
