"""Checks the HMAC-SHA256 signature of a webhook's raw body, in constant time."""

import base64
import binascii
import hmac
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from app.platform.errors import StartupError

# An older signature could be a recording of a real delivery.
_TOLERANCE_SECONDS = 300


class Signature(Protocol):
    def is_valid(self, headers: Mapping[str, str], body: bytes) -> bool: ...


@dataclass(frozen=True, repr=False)
class HexSignature:
    """The digest in hex, with or without `sha256=`."""

    secret: str
    header: str

    def is_valid(self, headers: Mapping[str, str], body: bytes) -> bool:
        given = headers.get(self.header, "").lower().removeprefix("sha256=")
        return _is_among(hmac.digest(self.secret.encode(), body, "sha256").hex(), [given])


@dataclass(frozen=True, repr=False)
class StripeSignature:
    """`t=<seconds>,v1=<hex>`, with a `v1` for each secret that is in use."""

    secret: str
    header: str

    def is_valid(self, headers: Mapping[str, str], body: bytes) -> bool:
        parts = [part.strip().partition("=") for part in headers.get(self.header, "").split(",")]
        sent_at = next((value for key, _, value in parts if key == "t"), "")
        digest = hmac.digest(self.secret.encode(), f"{sent_at}.".encode() + body, "sha256")
        given = [value for key, _, value in parts if key == "v1"]
        return _is_fresh(sent_at) and _is_among(digest.hex(), given)


class StandardSignature:
    """Standard Webhooks."""

    def __init__(self, secret: str) -> None:
        try:
            self._key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        except binascii.Error:
            self._key = b""
        if not self._key:
            raise StartupError("A Standard Webhooks secret must be whsec_ and then base64.")

    def is_valid(self, headers: Mapping[str, str], body: bytes) -> bool:
        id, sent_at = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
        digest = hmac.digest(self._key, f"{id}.{sent_at}.".encode() + body, "sha256")
        given = headers.get("webhook-signature", "").split()
        return _is_fresh(sent_at) and _is_among(f"v1,{base64.b64encode(digest).decode()}", given)


def _is_fresh(seconds: str) -> bool:
    is_number = re.fullmatch(r"[0-9]{1,12}", seconds) is not None
    return is_number and abs(time.time() - int(seconds)) <= _TOLERANCE_SECONDS


def _is_among(expected: str, given: Iterable[str]) -> bool:
    return any(hmac.compare_digest(expected.encode(), each.encode()) for each in given)
