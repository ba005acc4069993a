"""The base of the classes that map tables. The tables themselves come from supabase/migrations."""

from datetime import UTC, datetime

from sqlalchemy import BigInteger, DateTime, Double, MetaData, Text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, MappedAsDataclass

from app.platform.schema.formats import to_milliseconds

JSON = JSONB(none_as_null=True)


class Row(MappedAsDataclass, DeclarativeBase):
    """Defaults are filled in here and not by the database, so no insert needs RETURNING, which
    row-level security refuses for a row that its author may write but not yet read."""

    metadata = MetaData(schema="app")
    type_annotation_map = {
        str: Text,
        int: BigInteger,
        float: Double,
        datetime: DateTime(timezone=True),
    }


def now() -> datetime:
    return to_milliseconds(datetime.now(UTC))
