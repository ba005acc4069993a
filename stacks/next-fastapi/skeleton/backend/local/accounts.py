"""The stand-in's users, sessions and tokens, in the shapes that Supabase Auth gives them."""

import hashlib
import hmac
import secrets
import time
from threading import Lock
from typing import Any, LiteralString

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb
from sqlalchemy import URL

from app.platform.auth import AUDIENCE
from app.platform.keys import new_secret, sha256
from app.platform.tokens import TokenVerifier
from local import database

Json = dict[str, Any]

# Not an https URL, so no SUPABASE_URL makes the production app accept these tokens.
ISSUER = "urn:local-stand-in"
_KEY_ID = "stand-in"
_TOKEN_SECONDS = 3600


class Accounts:
    def __init__(self, url: URL) -> None:
        self._url = url
        self._connection = database.connect(url)
        self._lock = Lock()

        fresh = ECAlgorithm.to_jwk(ec.generate_private_key(ec.SECP256R1()), as_dict=True)
        [stored] = self._query(
            """insert into stand_in.signing_key (jwk) values (%s)
               on conflict (only_row) do update set only_row = true returning jwk""",
            Jsonb({**fresh, "kid": _KEY_ID, "alg": "ES256", "use": "sig"}),
        )
        self._private_key = jwt.PyJWK(stored["jwk"])
        self.public_jwk = {name: value for name, value in stored["jwk"].items() if name != "d"}
        public_key = jwt.PyJWK(self.public_jwk)
        self.verifier = TokenVerifier(ISSUER, AUDIENCE, lambda _token: public_key)

    def sign_up(self, email: str, password: str, metadata: Json) -> Json | None:
        """A session, or None if the address is taken. No mail is sent, so it counts as confirmed."""
        users = self._query(
            """insert into auth.users (email, encrypted_password, raw_user_meta_data, email_confirmed_at)
               values (%s, %s, %s, now()) on conflict do nothing returning *""",
            email.lower(),
            _hash(password, secrets.token_hex(16)),
            Jsonb(metadata),
        )
        return self._start_session(users[0]) if users else None

    def sign_in(self, email: str, password: str) -> Json | None:
        for user in self._query("select * from auth.users where email = %s", email.lower()):
            stored = user["encrypted_password"]
            if hmac.compare_digest(stored, _hash(password, stored.partition(":")[0])):
                return self._start_session(user)
        return None

    def refresh(self, refresh_token: str) -> Json | None:
        """Unlike Supabase's, a refresh token lasts as long as its session."""
        users = self._query(
            """select users.*, sessions.id as session_id
               from stand_in.sessions join auth.users on users.id = user_id
               where refresh_token_hash = %s""",
            sha256(refresh_token),
        )
        return self._session(users[0], users[0]["session_id"], refresh_token) if users else None

    def user(self, session_id: str) -> Json | None:
        users = self._query(
            """select users.* from stand_in.sessions join auth.users on users.id = user_id
               where sessions.id = %s""",
            session_id,
        )
        return _describe(users[0]) if users else None

    def sign_out(self, user_id: str, session_id: str, scope: str) -> None:
        for session in self._query("select id from stand_in.sessions where user_id = %s", user_id):
            kind = "local" if str(session["id"]) == session_id else "others"
            if scope in (kind, "global"):
                self._query(
                    "delete from stand_in.sessions where id = %s returning id", session["id"]
                )

    def _start_session(self, user: Json) -> Json:
        refresh_token = new_secret()
        [session] = self._query(
            "insert into stand_in.sessions (user_id, refresh_token_hash) values (%s, %s) returning id",
            user["id"],
            sha256(refresh_token),
        )
        return self._session(user, session["id"], refresh_token)

    def _session(self, row: Json, session_id: object, refresh_token: str) -> Json:
        user, issued_at = _describe(row), int(time.time())
        claims = {
            **{name: user[name] for name in ("aud", "role", "email", "user_metadata")},
            "iss": ISSUER,
            "sub": user["id"],
            "session_id": str(session_id),
            "iat": issued_at,
            "exp": issued_at + _TOKEN_SECONDS,
        }
        return {
            "access_token": jwt.encode(claims, self._private_key, "ES256", {"kid": _KEY_ID}),
            "token_type": "bearer",
            "expires_in": _TOKEN_SECONDS,
            "expires_at": claims["exp"],
            "refresh_token": refresh_token,
            "user": user,
        }

    def _query(self, statement: LiteralString, *values: object) -> list[Json]:
        with self._lock:
            if self._connection.closed:
                self._connection = database.connect(self._url)
            cursor = self._connection.cursor(row_factory=dict_row)
            return cursor.execute(statement, values).fetchall()


def _hash(password: str, salt: str) -> str:
    """Cheap on purpose: tests sign up hundreds of users, and no real password comes here."""
    digest = hashlib.scrypt(password.encode(), salt=salt.encode(), n=256, r=8, p=1)
    return f"{salt}:{digest.hex()}"


def _describe(user: Json) -> Json:
    return {
        "id": str(user["id"]),
        "aud": AUDIENCE,
        "role": "authenticated",
        "email": user["email"],
        "email_confirmed_at": user["email_confirmed_at"].isoformat(),
        "app_metadata": {"provider": "email", "providers": ["email"]},
        "user_metadata": user["raw_user_meta_data"],
        "created_at": user["created_at"].isoformat(),
        "is_anonymous": False,
    }
