"""Users who have signed up through the stand-in."""

from dataclasses import dataclass
from uuid import uuid4

from app.platform.auth import SignedInUser, identify
from local.accounts import Accounts

PASSWORD = "correct-horse-1"


@dataclass(frozen=True)
class Person:
    user: SignedInUser
    token: str

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.token}"}


def sign_up(accounts: Accounts, name: str) -> Person:
    session = accounts.sign_up(f"{uuid4()}@example.com", PASSWORD, {"name": name})
    assert session
    user = identify(accounts.verifier, session["access_token"])
    assert user
    return Person(user, session["access_token"])
