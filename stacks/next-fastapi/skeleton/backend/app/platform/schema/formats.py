"""Parsers for the contract's formats, which are narrower than Pydantic's own."""

import re
from datetime import UTC, date, datetime
from urllib.parse import urlsplit
from uuid import UUID

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_DATE_TIME = re.compile(rf"{_DATE}T{_CLOCK}:[0-5][0-9](?:\.[0-9]+)?(?:Z|[+-]{_CLOCK})", re.I)
_LABEL = r"[^\s@.\x00-\x1f\x7f-\x9f\ufeff]+"
_EMAIL = re.compile(rf"(?:{_LABEL}|\.)++@{_LABEL}(?:\.{_LABEL})+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_LONGEST_EMAIL = 254


def parse_date(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not re.fullmatch(_DATE, value):
        raise ValueError("Expected a date such as 2030-01-31")
    return date.fromisoformat(value)


def parse_date_time(value: object) -> datetime:
    """RFC 3339, as OpenAPI asks: a time without Z or an offset names no instant."""
    if isinstance(value, str) and _DATE_TIME.fullmatch(value):
        value = datetime.fromisoformat(value.upper())
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise ValueError("Expected an ISO 8601 date-time with Z or an offset")
    try:
        return to_milliseconds(value.astimezone(UTC))
    except OverflowError:
        raise ValueError("The year is out of range") from None


def to_milliseconds(moment: datetime) -> datetime:
    """The API shows no more, and a client must be able to send back exactly what is stored."""
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def format_date_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_uuid(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not _UUID.fullmatch(value):
        raise ValueError("Expected a UUID")
    return UUID(value)


def check_email(text: str) -> str:
    if len(text) > _LONGEST_EMAIL or not _EMAIL.fullmatch(text):
        raise ValueError("Expected an email address")
    return text


def check_url(text: str) -> str:
    parts = urlsplit(text)
    # Reading the port refuses one that is not a number.
    has_host = bool(parts.hostname) and parts.port != 0
    needs_host = parts.scheme in {"ftp", "http", "https", "ws", "wss"}
    if re.search(r"\s", text) or not parts.scheme or (needs_host and not has_host):
        raise ValueError("Expected an absolute URL")
    return text
