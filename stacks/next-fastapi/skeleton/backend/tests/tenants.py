"""A tenant is one row in every table, all linked to each other."""

from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from graphlib import TopologicalSorter
from itertools import count
from typing import Literal, get_args, get_origin
from uuid import uuid4

from sqlalchemy import ARRAY, Column, insert
from sqlalchemy.orm import class_mapper

from app.platform.db.database import Database
from tests.people import Person
from tests.plan import ACCESS

# A table and its column that names a user, as an owner or as a member.
type Seat = tuple[str, str]

SEATS: list[Seat] = sorted(
    {(table, column) for table, access in ACCESS.items() for column in access.owners}
    | {(each.table, each.user_column) for access in ACCESS.values() for each in access.members}
)
PARENTS_FIRST = list(
    TopologicalSorter(
        {table: each.references.values() for table, each in ACCESS.items()}
    ).static_order()
)

_serial = count(1)


def is_granted(table: str, seats: Collection[Seat]) -> bool:
    """Whether a user who holds these seats in a tenant may write its row of this table."""
    access = ACCESS[table]
    return (
        any((table, column) in seats for column in access.owners)
        or any((each.table, each.user_column) in seats for each in access.members)
        or any(is_granted(access.references[column], seats) for column in access.parents)
    )


def found_tenant(
    database: Database, person: Person, seats: Collection[Seat] = SEATS
) -> dict[str, dict[str, object]]:
    """Stores a tenant in which `person` holds these seats, and gives its rows by table."""
    rows: dict[str, dict[str, object]] = {}
    number = next(_serial)
    with database.transaction() as db, db.as_system("test data"):
        for table in PARENTS_FIRST:
            access = ACCESS[table]
            columns = class_mapper(access.row).columns
            rows[table] = (
                {name: _sample(table, column, number) for name, column in columns.items()}
                | {column: person.user.id for seated, column in seats if seated == table}
                | {column: rows[target]["id"] for column, target in access.references.items()}
            )
            db.execute(insert(access.row).values(rows[table]))
    return rows


def _sample(table: str, column: Column[object], number: int) -> object:
    """It differs from one tenant to the next, for the sake of unique indexes."""
    if choices := _choices(ACCESS[table].row.__annotations__[column.name]):
        return choices[number % len(choices)]
    samples = {
        "UUID": uuid4(),
        "str": f"text {number}",
        "bytes": b"%d" % number,
        "int": number,
        "float": number,
        "bool": number % 2 == 0,
        "date": date(2030, 1, 1) + timedelta(number),
        "datetime": datetime(2030, 1, 1, tzinfo=UTC) + timedelta(number),
    }
    if isinstance(column.type, ARRAY):
        return [samples[column.type.item_type.python_type.__name__]]
    return samples.get(column.type.python_type.__name__, {"number": number})


def _choices(annotation: object) -> tuple[object, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return next(filter(None, map(_choices, get_args(annotation))), ())
