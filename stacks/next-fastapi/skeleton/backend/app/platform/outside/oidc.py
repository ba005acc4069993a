"""Verifies the ID tokens of an OpenID Connect provider."""

from dataclasses import dataclass
from functools import cached_property

from app.platform.outside.http import HttpService
from app.platform.schema import types as t
from app.platform.tokens import TokenVerifier, published_keys


@dataclass(frozen=True)
class Identity:
    subject: str
    # None unless the provider vouches for it, since anybody can claim an address.
    email: str | None
    name: str | None


class _Discovery(t.Model):
    issuer: t.Text
    jwks_uri: t.Url


class OidcProvider(HttpService):
    def __init__(self, name: str, issuer: str, client_id: str) -> None:
        super().__init__(name, issuer)
        self._issuer = issuer
        self._client_id = client_id

    @cached_property
    def _verifier(self) -> TokenVerifier:
        """Discovered at first use, so that the app starts while the provider is down."""
        found = self._call("GET", "/.well-known/openid-configuration", response=_Discovery)
        if found.issuer.rstrip("/") != self._issuer.rstrip("/"):
            raise self._failure(f"it calls itself {found.issuer}")
        return TokenVerifier(found.issuer, self._client_id, published_keys(found.jwks_uri))

    def verify(self, id_token: str) -> Identity | None:
        """None if the token is false, expired, or meant for another client."""
        claims = self._verifier.claims(id_token)
        if claims is None:
            return None
        email = claims.get("email") if claims.get("email_verified") in (True, "true") else None
        return Identity(claims["sub"], email and email.lower(), claims.get("name"))
