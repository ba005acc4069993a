"""Which tokens production accepts, and why the stand-in's are never among them."""

import time
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi.testclient import TestClient
from jwt.algorithms import ECAlgorithm
from sqlalchemy import URL, make_url

from app.platform.auth import SupabaseSettings, identify, supabase_verifier
from app.platform.environment import read_settings
from app.platform.errors import StartupError
from app.platform.http.server import create_app
from app.platform.tokens import TokenVerifier
from app.settings import Settings
from local import database
from local.accounts import ISSUER, Accounts
from local.routes import auth_router
from tests.people import PASSWORD, Person

PROJECT = "https://project.invalid"
KEY = ec.generate_private_key(ec.SECP256R1())


def production(public_jwk: dict[str, object]) -> TokenVerifier:
    """The production verifier, as if the project had published this key."""
    verifier = supabase_verifier(read_settings(SupabaseSettings, {"SUPABASE_URL": PROJECT}))
    return replace(verifier, find_key=lambda _token: jwt.PyJWK(public_jwk))


SUPABASE = production(ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True))
CLAIMS = {
    "iss": f"{PROJECT}/auth/v1",
    "aud": "authenticated",
    "role": "authenticated",
    "sub": str(uuid4()),
    "email": "ann@example.com",
    "exp": int(time.time()) + 3600,
}


def test_accepts_a_token_of_the_project() -> None:
    user = identify(SUPABASE, jwt.encode(CLAIMS, KEY, "ES256"))
    assert user and (str(user.id), user.name) == (CLAIMS["sub"], "ann")


@pytest.mark.parametrize(
    "flaw",
    [
        {"iss": "https://other.invalid/auth/v1"},
        {"aud": "other"},
        {"role": "anon"},
        {"email": ""},
        {"exp": 1},
    ],
    ids=str,
)
def test_refuses_other_claims(flaw: dict[str, object]) -> None:
    assert identify(SUPABASE, jwt.encode(CLAIMS | flaw, KEY, "ES256")) is None


def test_refuses_other_signatures() -> None:
    other_key = ec.generate_private_key(ec.SECP256R1())
    assert identify(SUPABASE, jwt.encode(CLAIMS, other_key, "ES256")) is None
    assert identify(SUPABASE, jwt.encode(CLAIMS, "s" * 32, "HS256")) is None
    assert identify(SUPABASE, jwt.encode(CLAIMS, "", "none")) is None


def test_production_refuses_the_stand_in_even_given_its_key(
    accounts: Accounts, ann: Person
) -> None:
    assert identify(production(accounts.public_jwk), ann.token) is None


@pytest.mark.parametrize("url", [ISSUER, "http://127.0.0.1:3000", ""])
def test_production_cannot_be_pointed_at_the_stand_in(url: str) -> None:
    with pytest.raises(StartupError, match="SUPABASE_URL"):
        read_settings(SupabaseSettings, {"SUPABASE_URL": url})


def test_the_production_image_leaves_the_stand_in_out() -> None:
    lines = (Path(__file__).parents[1] / "Dockerfile").read_text().splitlines()
    copies = [
        line.split()[1:-1] for line in lines if line.startswith("COPY") and "--from" not in line
    ]
    sources = {source for copy in copies for source in copy}
    assert sources == {"backend/app", "backend/requirements.txt", "ca-bundle.cr[t]", "openapi.json"}


@pytest.mark.parametrize(
    "url", ["postgresql://db.invalid/app", "postgresql://127.0.0.1/app?host=db.invalid"]
)
def test_the_stand_in_refuses_a_remote_database(url: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("psycopg.connect", lambda *_, **__: pytest.fail("it tried to connect"))
    with pytest.raises(StartupError, match="only on a database on this machine"):
        database.prepare(make_url(url))


def test_the_stand_in_refuses_a_real_auth_schema(owner_url: URL) -> None:
    with database.connect(owner_url) as owner:
        owner.execute("alter schema stand_in rename to hidden")
        try:
            with pytest.raises(StartupError, match="real Supabase Auth"):
                database.prepare(owner_url)
        finally:
            owner.execute("alter schema hidden rename to stand_in")


def test_a_session_lasts_until_sign_out(settings: Settings, accounts: Accounts) -> None:
    client = TestClient(create_app(settings, accounts.verifier, [auth_router(accounts)]))
    login = {"email": f"{uuid4()}@example.com", "password": PASSWORD}
    assert client.post("/auth/v1/signup", json=login).status_code == 200
    assert client.post("/auth/v1/signup", json=login).status_code == 422

    sign_in = "/auth/v1/token?grant_type=password"
    assert client.post(sign_in, json=login | {"password": "wrong"}).status_code == 400
    session = client.post(sign_in, json=login).json()
    headers = {"authorization": f"Bearer {session['access_token']}"}
    assert client.get("/auth/v1/user", headers=headers).json()["email"] == login["email"]

    refresh, grant = (
        "/auth/v1/token?grant_type=refresh_token",
        {"refresh_token": session["refresh_token"]},
    )
    assert client.post(refresh, json=grant).status_code == 200
    assert client.post("/auth/v1/logout", headers=headers).status_code == 204
    assert client.post(refresh, json=grant).status_code == 400
