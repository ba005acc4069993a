from collections.abc import Iterator
from uuid import uuid4

import pytest
from sqlalchemy import URL

from app.platform.db.database import Database
from app.platform.environment import read_settings
from app.settings import Settings
from local import database as local_database
from local.accounts import Accounts
from tests.people import Person, sign_up
from tests.plan import TEST_SETTINGS


@pytest.fixture(scope="session")
def owner_url() -> Iterator[URL]:
    """A migrated database of this run's own, as the role that owns it."""
    url = local_database.configured_url().set(database=f"test_{uuid4().hex}")
    try:
        local_database.prepare(url)
        yield url
    finally:
        local_database.drop(url)


@pytest.fixture(scope="session")
def settings(owner_url: URL) -> Settings:
    url = local_database.app_url(owner_url)
    return read_settings(Settings, {**TEST_SETTINGS, "DATABASE_URL": url})


@pytest.fixture(scope="session")
def database(settings: Settings) -> Iterator[Database]:
    """As the app connects to it."""
    database = Database(settings.DATABASE_URL, pool_size=2)
    database.require_row_security()
    yield database
    database.close()


@pytest.fixture(scope="session")
def accounts(owner_url: URL) -> Accounts:
    return Accounts(owner_url)


@pytest.fixture(scope="session")
def ann(accounts: Accounts) -> Person:
    return sign_up(accounts, "Ann")


@pytest.fixture(scope="session")
def bob(accounts: Accounts) -> Person:
    return sign_up(accounts, "Bob")
