"""How any route reads its input, shown on one made for the purpose."""

from typing import Annotated

import pytest
from fastapi import APIRouter, Response
from fastapi.testclient import TestClient

from app.conventions import INVALID_STATUS, MALFORMED_STATUS
from app.platform.http import inputs
from app.platform.http.guards import SignedIn
from app.platform.http.reply import Reply
from app.platform.http.server import create_app
from app.platform.schema import types as t
from app.settings import Settings
from local.accounts import Accounts
from tests.people import Person


class Patch(t.Model):
    title: t.Omittable[Annotated[t.Text, t.length(1, 3)]] = None
    size: t.Omittable[t.Integer] = None
    due_at: t.DateTime | None = None
    extra: t.Json = None


router = APIRouter()


@router.patch("/echo")
def echo(caller: SignedIn, body: Annotated[Patch, inputs.json(Patch)]) -> Response:
    reply = Reply()
    reply.header("changes", ",".join(sorted(body.changes())))
    return reply.json([200], Patch, body)


@pytest.fixture(scope="module")
def client(settings: Settings, accounts: Accounts, ann: Person) -> TestClient:
    return TestClient(create_app(settings, accounts.verifier, [router]), headers=ann.headers)


def test_the_guard_comes_before_the_body(client: TestClient) -> None:
    assert client.patch("/echo", content="{", headers={"authorization": ""}).status_code == 401


def test_null_is_a_change_and_absence_is_not(client: TestClient) -> None:
    response = client.patch("/echo", json={"dueAt": None, "due_at": 1, "unknown": 1})
    assert response.headers["changes"] == "due_at"
    assert response.json() == {"dueAt": None, "extra": None}


def test_date_times_come_back_in_utc(client: TestClient) -> None:
    response = client.patch("/echo", json={"dueAt": "2030-01-01T12:00:00.123456+02:00"})
    assert response.json()["dueAt"] == "2030-01-01T10:00:00.123Z"


@pytest.mark.parametrize(
    "body",
    [
        '{"title": null}',
        '{"title": "😀😀"}',
        '{"size": "1"}',
        '{"size": true}',
        '{"size": 9007199254740992}',
        '{"dueAt": "2030-01-01T12:00:00"}',
        '{"dueAt": "9999-12-31T23:59:59-23:59"}',
        '{"extra": {"a\\u0000": 1}}',
        '{"extra": 1e999}',
        "[]",
    ],
)
def test_refuses_invalid_input(client: TestClient, body: str) -> None:
    assert client.patch("/echo", content=body).status_code == INVALID_STATUS


@pytest.mark.parametrize("body", ["{", '{"extra": NaN}', '{"extra": "\\ud800"}', "[" * 1000])
def test_refuses_malformed_json(client: TestClient, body: str) -> None:
    assert client.patch("/echo", content=body).status_code == MALFORMED_STATUS


def test_refuses_a_large_body(client: TestClient, settings: Settings) -> None:
    assert client.patch("/echo", content=" " * (settings.MAX_JSON_BYTES + 1)).status_code == 413
