"""What lives as long as the process, and what one request is given of it."""

from abc import ABC
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from app.outside import Outside
from app.platform.auth import SignedInUser
from app.platform.db.database import Database
from app.platform.db.transaction import Db
from app.platform.errors import HttpError
from app.platform.http.reply import Reply
from app.platform.tokens import TokenVerifier
from app.platform.users import Users
from app.settings import Settings


@dataclass(frozen=True)
class Scope:
    db: Db
    reply: Reply
    settings: Settings
    outside: Outside


class Slice(ABC):
    """The base of a feature's service, which is made anew for each request."""

    def __init__(self, scope: Scope) -> None:
        self.db = scope.db
        self.reply = scope.reply
        self.settings = scope.settings
        self.outside = scope.outside
        self.users = Users(scope.db)


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    database: Database
    verifier: TokenVerifier
    outside: Outside

    @contextmanager
    def scope(self, user: SignedInUser | None = None) -> Generator[Scope]:
        """One transaction as `user`, committed before the response is sent."""
        reply = Reply()
        try:
            with self.database.transaction(user.claims if user else None) as db:
                yield Scope(db, reply, self.settings, self.outside)
        except HttpError as error:
            error.headers |= reply.headers
            raise


async def runtime_of(request: Request) -> Runtime:
    return request.app.state.runtime


Running = Annotated[Runtime, Depends(runtime_of)]
