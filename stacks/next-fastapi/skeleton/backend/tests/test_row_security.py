"""Every table's policies, tried by two signed-up users under the role that requests run as.

Ann and Bob each have a tenant, so a policy that let in any owner or any member would show. Bob's
updates and deletes have no WHERE, with which the policy for reading would hide a loose one.
"""

from collections.abc import Iterator
from uuid import uuid4

import pytest
from psycopg.errors import InsufficientPrivilege
from sqlalchemy import CursorResult, Executable, delete, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DBAPIError

from app.platform.db.database import Database
from tests.people import Person
from tests.plan import ACCESS
from tests.tenants import PARENTS_FIRST, SEATS, Seat, found_tenant, is_granted

REFUSED = "refused"

each_table = pytest.mark.parametrize("table", ACCESS)


@pytest.fixture(autouse=True)
def empty_tables(database: Database) -> Iterator[None]:
    yield
    with database.transaction() as db, db.as_system("test data"):
        for table in PARENTS_FIRST:
            db.execute(delete(ACCESS[table].row))


def touched(database: Database, person: Person | None, statement: Executable) -> int | str:
    """How many rows the statement reaches, or REFUSED. It is then rolled back."""
    with database.transaction(person.user.claims if person else None) as db:
        db.execute(text("savepoint attempt"))
        try:
            result = db.execute(statement.execution_options(preserve_rowcount=True))
            return result.rowcount if isinstance(result, CursorResult) else len(result.all())
        except DBAPIError as error:
            if "row-level security" in str(error) and isinstance(error.orig, InsufficientPrivilege):
                return REFUSED
            raise
        finally:
            db.execute(text("rollback to savepoint attempt"))


def test_every_table_is_tested(database: Database) -> None:
    with database.transaction() as db:
        tables = db.execute(text("select tablename from pg_tables where schemaname = 'app'"))
        assert set(tables.scalars()) == set(ACCESS)


@each_table
def test_others_can_neither_read_change_nor_delete(
    database: Database, ann: Person, bob: Person, table: str
) -> None:
    access, kind = ACCESS[table], ACCESS[table].row
    found_tenant(database, ann)
    bobs = found_tenant(database, bob)[table]
    own = int(is_granted(table, SEATS))

    assert touched(database, bob, select(kind)) == (2 if access.everyone_reads else own)
    assert touched(database, bob, update(kind).values(bobs)) == own
    assert touched(database, bob, delete(kind)) == own

    assert touched(database, None, select(kind)) == (2 if access.everyone_reads else 0)
    assert touched(database, None, update(kind).values(bobs)) == 0
    assert touched(database, None, delete(kind)) == 0


@each_table
def test_others_cannot_insert(database: Database, ann: Person, bob: Person, table: str) -> None:
    anns = found_tenant(database, ann)[table]
    found_tenant(database, bob)
    statement = insert(ACCESS[table].row).values(anns).on_conflict_do_nothing()
    assert touched(database, bob, statement) == REFUSED
    assert touched(database, None, statement) == REFUSED


def is_closed(table: str, column: str) -> bool:
    """Anybody may put a row of their own under a public parent, but may not join it."""
    target = ACCESS[ACCESS[table].references[column]]
    is_group = any((each.table, each.group_column) == (table, column) for each in target.members)
    access = ACCESS[table]
    has_other_grant = access.owners or access.members or len(access.parents) > 1
    return is_group or not target.everyone_reads or not has_other_grant


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (table, column)
        for table in ACCESS
        for column in ACCESS[table].references
        if is_closed(table, column)
    ],
)
def test_others_cannot_put_their_own_row_under_a_parent(
    database: Database, ann: Person, bob: Person, table: str, column: str
) -> None:
    kind = ACCESS[table].row
    parent = {column: found_tenant(database, ann)[table][column]}
    bobs = found_tenant(database, bob)[table]
    smuggled = bobs | parent | {"id": type(bobs["id"])(str(uuid4()))}

    assert touched(database, bob, insert(kind).values(smuggled).on_conflict_do_nothing()) == REFUSED
    assert touched(database, bob, update(kind).values(parent)) in (REFUSED, 0)


@pytest.mark.parametrize("seat", SEATS, ids=".".join)
def test_an_owner_or_member_gets_exactly_their_grants(
    database: Database, ann: Person, seat: Seat
) -> None:
    for table, row in found_tenant(database, ann, [seat]).items():
        access, granted = ACCESS[table], int(is_granted(table, [seat]))
        assert touched(database, ann, select(access.row)) == (access.everyone_reads or granted), (
            table
        )
        assert touched(database, ann, update(access.row).values(row)) == granted, table
        assert touched(database, ann, delete(access.row)) == granted, table


@each_table
def test_an_owner_or_member_can_insert(database: Database, ann: Person, table: str) -> None:
    """The row is there already, but policies are checked before unique indexes."""
    access = ACCESS[table]
    statement = insert(access.row).values(found_tenant(database, ann)[table])
    may = is_granted(table, SEATS) and all(
        is_granted(target, SEATS) or ACCESS[target].everyone_reads
        for target in access.references.values()
    )
    assert touched(database, ann, statement.on_conflict_do_nothing()) == (0 if may else REFUSED)
