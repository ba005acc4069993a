"""Deletes expired rows, which PostgreSQL does not do by itself. Any instance may do it."""

import time

from sqlalchemy import delete

from app.platform.db.database import Database
from app.platform.db.rows import now
from app.platform.log import log
from app.rows import LIFETIMES

_PAUSE_SECONDS = 60


def sweep(database: Database) -> None:
    with database.transaction() as db, db.as_system("expired rows are anyone's"):
        for column, lifetime in LIFETIMES:
            db.execute(delete(column.parent.mapper).where(column < now() - lifetime))


def keep_sweeping(database: Database) -> None:
    while LIFETIMES:
        time.sleep(_PAUSE_SECONDS)
        try:
            sweep(database)
        except Exception:
            log.exception("could not delete expired rows")
