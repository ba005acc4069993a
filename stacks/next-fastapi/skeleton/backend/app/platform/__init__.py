"""What features are built on. They import from here, not from the modules below."""

from app.platform.db.rows import now
from app.platform.db.transaction import Db, on_duplicate
from app.platform.errors import (
    HttpError,
    conflict,
    forbidden,
    found,
    invalid,
    not_found,
    not_implemented,
    unauthorized,
)
from app.platform.keys import new_secret, sha256
from app.platform.log import log
from app.platform.outside.http import UpstreamError
from app.platform.users import User

__all__ = [
    "Db",
    "HttpError",
    "UpstreamError",
    "User",
    "conflict",
    "forbidden",
    "found",
    "invalid",
    "log",
    "new_secret",
    "not_found",
    "not_implemented",
    "now",
    "on_duplicate",
    "sha256",
    "unauthorized",
]
