"""Turns a Supabase Auth access token into the user who holds it."""

from dataclasses import dataclass, field
from typing import Annotated, Any
from uuid import UUID

from app.platform.environment import Environment
from app.platform.schema import types as t
from app.platform.tokens import TokenVerifier, published_keys
from app.platform.users import User

AUDIENCE = "authenticated"
_LONGEST_NAME = 100


class SupabaseSettings(Environment):
    # Keys that were fetched without TLS could be anybody's.
    SUPABASE_URL: Annotated[t.Url, t.matches("^https://[^/?#]+/?$")]


@dataclass(frozen=True)
class SignedInUser(User):
    claims: dict[str, Any] = field(repr=False)


def supabase_verifier(settings: SupabaseSettings) -> TokenVerifier:
    issuer = f"{settings.SUPABASE_URL.rstrip('/')}/auth/v1"
    return TokenVerifier(issuer, AUDIENCE, published_keys(f"{issuer}/.well-known/jwks.json"))


def identify(verifier: TokenVerifier, token: str) -> SignedInUser | None:
    claims = verifier.claims(token)
    # Anonymous and phone sign-ins have no address, and so no place in the directory.
    if not claims or claims.get("role") != "authenticated" or not claims.get("email"):
        return None
    return SignedInUser(UUID(claims["sub"]), claims["email"].lower(), _name(claims), claims)


def _name(claims: dict[str, Any]) -> str:
    """As `platform.record_user` chooses it. Users edit their metadata, so it may hold anything."""
    profile = claims.get("user_metadata") or {}
    names = [profile.get("name"), profile.get("full_name"), claims["email"].partition("@")[0]]
    return next((name for name in names if name and isinstance(name, str)), "")[:_LONGEST_NAME]
