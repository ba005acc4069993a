"""Verifies tokens that another party signed with a published key."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jwt

from app.platform.log import log
from app.platform.outside.http import TIMEOUT_SECONDS, UpstreamError

type KeyFinder = Callable[[str], jwt.PyJWK]

# Asymmetric only: with a shared secret, whoever can verify a token can forge one.
_ALGORITHMS = ["ES256", "RS256", "EdDSA"]
_CLOCK_SKEW_SECONDS = 5


def published_keys(jwks_url: str) -> KeyFinder:
    """Cached for five minutes, and fetched again for a key that it does not know."""
    return jwt.PyJWKClient(jwks_url, timeout=TIMEOUT_SECONDS).get_signing_key_from_jwt


@dataclass(frozen=True)
class TokenVerifier:
    issuer: str
    audience: str
    find_key: KeyFinder

    def claims(self, token: str) -> dict[str, Any] | None:
        """None if the token is false, expired, or meant for somebody else."""
        try:
            return jwt.decode(
                token,
                self.find_key(token),
                algorithms=_ALGORITHMS,
                issuer=self.issuer,
                audience=self.audience,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "sub"]},
            )
        except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, ValueError, OSError):
            log.exception("could not fetch the keys of %s", self.issuer)
            raise UpstreamError("sign-in") from None
        except jwt.PyJWTError:
            return None
