"""The plan's grants, as data."""

from dataclasses import dataclass, field
from typing import NamedTuple

from app.platform.db.rows import Row


class Members(NamedTuple):
    table: str
    group_column: str
    user_column: str


@dataclass(frozen=True)
class Access:
    row: type[Row]
    owners: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    members: list[Members] = field(default_factory=list)
    everyone_reads: bool = False
    # The table that each parent's or group's column refers to.
    references: dict[str, str] = field(default_factory=dict)
