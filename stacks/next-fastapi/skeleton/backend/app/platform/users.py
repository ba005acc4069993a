"""The directory of users, which a trigger keeps in step with Supabase Auth."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, Text, Uuid, column, select, table

from app.platform.db.transaction import Db

_USERS = table(
    "users", column("id", Uuid), column("email", Text), column("name", Text), schema="platform"
)


@dataclass(frozen=True)
class User:
    id: UUID
    email: str
    name: str


class Users:
    """Finds anybody, so a feature must decide first that its caller may know."""

    def __init__(self, db: Db) -> None:
        self._db = db

    def get(self, id: UUID | None) -> User | None:
        return self.by_id([id]).get(id) if id else None

    def by_id(self, ids: Iterable[UUID | None]) -> dict[UUID, User]:
        return {user.id: user for user in self._find(_USERS.c.id.in_(set(ids) - {None}))}

    def by_email(self, email: str) -> User | None:
        return next(iter(self._find(_USERS.c.email == email.lower())), None)

    def _find(self, condition: ColumnElement[bool]) -> list[User]:
        with self._db.as_system("the directory spans tenants"):
            return [User(*row) for row in self._db.execute(select(_USERS).where(condition))]
