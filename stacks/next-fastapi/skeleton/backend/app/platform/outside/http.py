"""Calls a service that speaks JSON over HTTP."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx2
from pydantic import ValidationError
from pydantic_core import from_json, to_jsonable_python

from app.platform.errors import HttpError, invalid
from app.platform.log import log
from app.platform.schema.model import Model
from app.platform.schema.validation import adapter, problems, summarize

TIMEOUT_SECONDS = 10


class UpstreamError(HttpError):
    """A 502 that repeats nothing of what the service was sent or said, as either may hold a key."""

    def __init__(self, service: str, upstream_status: int | None = None) -> None:
        super().__init__(502, f"The {service} service failed")
        self.upstream_status = upstream_status


class HttpService:
    def __init__(
        self,
        name: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, str] | None = None,
    ) -> None:
        self._name = name
        self._url = url.rstrip("/")
        self._headers = headers
        self._query = dict(query or {})

    @cached_property
    def _client(self) -> httpx2.Client:
        # It follows no redirect, which could carry the key to another host.
        return httpx2.Client(headers=self._headers, timeout=TIMEOUT_SECONDS)

    def _call(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, object] | None = None,
        query: Model | None = None,
        body: object = None,
        response: Any = None,
    ) -> Any:
        for name, value in (params or {}).items():
            path = path.replace(f"{{{name}}}", _segment(value))
        search = query.model_dump(mode="json", exclude_none=True) if query else {}
        try:
            answer = self._client.request(
                method, self._url + path, params=search | self._query, json=to_jsonable_python(body)
            )
        except httpx2.InvalidURL:
            raise invalid("A value is too long to send on") from None
        except httpx2.HTTPError as error:
            raise self._failure(type(error).__name__) from None
        if not answer.is_success:
            raise self._failure(f"status {answer.status_code}", answer.status_code)
        return None if response is None else self._read(answer, response)

    def _read(self, answer: httpx2.Response, shape: Any) -> Any:
        try:
            content = from_json(answer.content)
        except ValueError:
            raise self._failure("its reply is not JSON") from None
        try:
            return adapter(shape).validate_python(content)
        except ValidationError as error:
            raise self._failure(summarize(problems(error, content))) from None

    def _failure(self, cause: str, status: int | None = None) -> UpstreamError:
        log.warning("the %s service failed: %s", self._name, cause)
        return UpstreamError(self._name, status)


def _segment(value: object) -> str:
    """One segment of a path, which cannot lead to another of the service's routes."""
    if str(value) in ("", ".", ".."):
        raise invalid("An identifier is not valid")
    return quote(str(value), safe="")
