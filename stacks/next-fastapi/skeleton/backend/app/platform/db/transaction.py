"""One request's transaction. Every query sees only the rows that its caller's policies allow."""

import json
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from psycopg.errors import UniqueViolation
from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, Executable, Result, Select, delete, event, func, select, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.exc import IntegrityError, SQLAlchemyError
from sqlalchemy.orm import Session, class_mapper

from app.platform.db.rows import Row
from app.platform.errors import conflict, not_found

# Each lasts until the transaction ends, so a pooled connection keeps nothing of its last caller.
_BEGIN = text("""
    select set_config('role', :role, true), set_config('request.jwt.claims', :claims, true),
           set_config('timezone', 'UTC', true), set_config('statement_timeout', '15s', true)
""")


class Db:
    def __init__(self, session: Session, claims: Mapping[str, object]) -> None:
        self._session = session
        self._claims = json.dumps(dict(claims))
        self._role = "app_user"
        # A connection is taken at the first query, and not held while a request needs none.
        event.listen(session, "after_begin", self._begin)

    def _begin(self, _session: Session, _transaction: object, connection: Connection) -> None:
        connection.execute(_BEGIN, {"role": self._role, "claims": self._claims})

    def execute(
        self, statement: Executable, values: Mapping[str, object] | None = None
    ) -> Result[*tuple[Any, ...]]:
        # Rows that were loaded earlier, perhaps before a lock was taken, are refreshed.
        return self._session.execute(
            statement, values, execution_options={"populate_existing": True}
        )

    def get[R: Row](self, kind: type[R], id: object) -> R | None:
        # Not `Session.get`, which could hand back a row that was loaded as the system.
        return self.first(select(kind).filter_by(id=id))

    def first[T](self, query: Select[T]) -> T | None:
        return self.execute(query.limit(1)).scalar()

    def all[T](self, query: Select[T]) -> list[T]:
        return list(self.execute(query).scalars())

    def count(self, query: Select[*tuple[Any, ...]]) -> int:
        counted = select(func.count()).select_from(query.order_by(None).subquery())
        return self.execute(counted).scalar_one()

    def page[T](self, query: Select[T], *, offset: int, limit: int) -> tuple[list[T], int]:
        """Some of the query's rows, and how many it has in all."""
        total = self.count(query)
        if offset >= total:
            return [], total
        return self.all(query.offset(offset).limit(min(limit, total))), total

    def insert[R: Row](self, row: R) -> R:
        self._session.add(row)
        return self._write(row)

    def update[R: Row](self, row: R, /, **changes: object) -> R:
        for name, value in changes.items():
            if name not in class_mapper(type(row)).columns:
                raise AttributeError(f"{type(row).__name__} has no column {name}")
            setattr(row, name, value)
        return self._write(row)

    def _write[R: Row](self, row: R) -> R:
        for name, column in class_mapper(type(row)).columns.items():
            if isinstance(column.type, JSONB):
                setattr(row, name, to_jsonable_python(getattr(row, name)))
        self._session.flush()
        return row

    def delete(self, row: Row) -> None:
        """Answers 404 if the row is gone, or is one that the caller may only read."""
        mapper = class_mapper(type(row))
        [key], [id] = mapper.primary_key, mapper.primary_key_from_instance(row)
        if self.execute(delete(mapper).where(key == id).returning(key)).first() is None:
            raise not_found()

    def lock(self, key: str) -> None:
        """Waits for other requests that hold this key, on any instance. Held to the end."""
        self.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(key, 0))))

    def commit(self) -> None:
        """Keeps what was written even if the request is then refused. It releases locks."""
        self._session.commit()

    @contextmanager
    def as_system(self, reason: str) -> Generator[None]:
        """Lifts row-level security for a block. `reason` is for whoever audits these blocks."""
        before = self._role
        self._assume("app_system")
        try:
            yield
            self._session.flush()
        finally:
            # This fails only in a transaction that has failed already, and can do nothing more.
            with suppress(SQLAlchemyError):
                self._assume(before)

    def _assume(self, role: str) -> None:
        self._role = role
        self.execute(select(func.set_config("role", role, True)))


@contextmanager
def on_duplicate(message: str, code: str | None = None) -> Generator[None]:
    """Words the 409 that a unique index causes in this block."""
    try:
        yield
    except IntegrityError as error:
        if isinstance(error.orig, UniqueViolation):
            raise conflict(message, code) from error
        raise
