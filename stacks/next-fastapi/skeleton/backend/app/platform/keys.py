"""Secrets that the app issues, such as API keys and invitation tokens. Store only their hash."""

import hashlib
import secrets


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
