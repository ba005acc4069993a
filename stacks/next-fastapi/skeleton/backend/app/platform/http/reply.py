"""Turns what a service returned into a response. Breaking the contract there gives a 500."""

import re
from typing import Any
from urllib.parse import quote

from fastapi import Response

from app.platform.schema.validation import adapter


class Reply:
    def __init__(self) -> None:
        self.headers: dict[str, str] = {}
        self._status: int | None = None

    def status(self, status: int) -> None:
        """Chooses another of the operation's success statuses."""
        self._status = status

    def header(self, name: str, value: object) -> None:
        """Sets a response header. It is sent with a refusal too."""
        # A header carries only ASCII, but a redirect's target or a file's name may hold anything.
        text = re.sub(r"[^ -~]+", lambda match: quote(match[0]), str(value))
        self.headers[name.lower()] = text.strip()

    def empty(self, statuses: list[int]) -> Response:
        return Response(status_code=self._chosen(statuses), headers=self.headers)

    def json(
        self, statuses: list[int], shape: Any, result: object, media_type: str = "application/json"
    ) -> Response:
        if self._is_bodiless(statuses):
            return self.empty(statuses)
        checked = adapter(shape).validate_python(result, from_attributes=True)
        return self.raw(statuses, adapter(shape).dump_json(checked), media_type)

    def raw(self, statuses: list[int], content: str | bytes | None, media_type: str) -> Response:
        if self._is_bodiless(statuses):
            return self.empty(statuses)
        known_type = "application/octet-stream" if "*" in media_type else media_type
        return Response(content, self._chosen(statuses), self.headers, known_type)

    def _chosen(self, statuses: list[int]) -> int:
        status = self._status or statuses[0]
        if status not in statuses:
            raise ValueError(f"status {status} is not in the contract")
        return status

    def _is_bodiless(self, statuses: list[int]) -> bool:
        """A second success status such as 204 or 304 has no body, whatever the usual one has."""
        status = self._chosen(statuses)
        return status == 204 or (status >= 300 and status != statuses[0])
