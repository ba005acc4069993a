"""What keeps a request inside its caller's policies."""

from uuid import uuid4

import pytest
from sqlalchemy import URL, func, select, text
from sqlalchemy.exc import ProgrammingError

from app.platform import Db, HttpError, not_found
from app.platform.db.database import Database
from app.platform.errors import StartupError
from app.platform.users import Users
from local.database import connect
from tests.people import Person


def role(db: Db) -> str:
    return db.execute(select(func.current_user())).scalar_one()


def test_refuses_a_role_that_bypasses_row_security(owner_url: URL) -> None:
    database = Database(owner_url.render_as_string(hide_password=False), pool_size=1)
    with pytest.raises(StartupError, match="bypasses row-level security"):
        database.require_row_security()


def test_refuses_a_table_without_row_security(owner_url: URL, database: Database) -> None:
    with connect(owner_url) as owner:
        owner.execute("create table app.forgotten ()")
        try:
            with pytest.raises(StartupError, match="not enabled and forced on forgotten"):
                database.require_row_security()
        finally:
            owner.execute("drop table app.forgotten")


def test_a_connection_forgets_its_last_caller(database: Database, ann: Person) -> None:
    claims = select(func.current_setting("request.jwt.claims"))
    for _ in range(2):
        with database.transaction(ann.user.claims) as db:
            assert str(ann.user.id) in db.execute(claims).scalar_one()
    with database.transaction() as db:
        assert db.execute(claims).scalar_one() == "{}"


def test_the_system_role_ends_with_its_block(database: Database, ann: Person) -> None:
    with database.transaction(ann.user.claims) as db:
        with pytest.raises(HttpError), db.as_system("a test"):
            assert role(db) == "app_system"
            raise not_found()
        assert role(db) == "app_user"
        db.commit()
        assert role(db) == "app_user"


def test_a_lock_lasts_until_its_transaction_ends(database: Database) -> None:
    is_free = select(func.pg_try_advisory_xact_lock(func.hashtextextended("key", 0)))
    with database.transaction() as other:
        with database.transaction() as db:
            db.lock("key")
            assert not other.execute(is_free).scalar_one()
        assert other.execute(is_free).scalar_one()


def test_only_the_system_reads_the_directory(database: Database, ann: Person, bob: Person) -> None:
    with database.transaction(ann.user.claims) as db:
        found = Users(db).by_email(bob.user.email.upper())
        assert found and (found.id, found.name) == (bob.user.id, "Bob")
    with pytest.raises(ProgrammingError), database.transaction(ann.user.claims) as db:
        db.execute(text("select from platform.users"))


def test_an_unconfirmed_address_is_not_listed(owner_url: URL, database: Database) -> None:
    email = f"{uuid4()}@example.com"
    with connect(owner_url) as owner:
        owner.execute("insert into auth.users (email) values (%s)", [email])
    with database.transaction() as db:
        assert Users(db).by_email(email) is None
