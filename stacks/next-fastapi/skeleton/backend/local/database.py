"""Makes a local PostgreSQL look like a Supabase project, and applies the migrations to it."""

import os
import time
from pathlib import Path

import psycopg
from psycopg import sql
from sqlalchemy import URL, make_url

from app.platform.errors import StartupError

_DEFAULT_URL = "postgresql://postgres@127.0.0.1:5432/app"
_LOOPBACK = {"127.0.0.1", "::1", "localhost"}
_AUTH_SCHEMA = Path(__file__).with_name("auth.sql")
_MIGRATIONS = Path(__file__).parents[2] / "supabase" / "migrations"
_PATIENCE_SECONDS = 15


def configured_url() -> URL:
    return make_url(os.environ.get("LOCAL_DATABASE_URL") or _DEFAULT_URL)


def app_url(url: URL) -> str:
    """The same database, as the role that the app serves under."""
    return url.set(username="app_api").render_as_string(hide_password=False)


def connect(url: URL) -> psycopg.Connection:
    # Options in the URL, and these variables, can send the driver to another host.
    is_diverted = url.query or {"PGHOSTADDR", "PGSERVICE"} & os.environ.keys()
    if url.host not in _LOOPBACK or is_diverted:
        raise StartupError("The stand-in for Supabase runs only on a database on this machine.")
    return psycopg.connect(url.render_as_string(hide_password=False), autocommit=True)


def prepare(url: URL) -> None:
    """Creates the database if need be, and brings it up to date."""
    with _await_server(url) as server:
        # Instances start together, and roles are shared by all of a server's databases.
        server.execute("select pg_advisory_lock(hashtext('local.database.prepare'))")
        if not server.execute(
            "select from pg_database where datname = %s", [url.database]
        ).rowcount:
            server.execute(sql.SQL("create database {}").format(sql.Identifier(url.database or "")))
        with connect(url) as connection, connection.transaction():
            _install_auth(connection)
            _migrate(connection)


def drop(url: URL) -> None:
    with _await_server(url) as server:
        name = sql.Identifier(url.database or "")
        server.execute(sql.SQL("drop database if exists {} with (force)").format(name))


def _await_server(url: URL) -> psycopg.Connection:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return connect(url.set(database="postgres"))
        except psycopg.OperationalError as error:
            if time.monotonic() > deadline:
                raise StartupError(f"Run `docker compose up -d` first: {error}") from None
            time.sleep(0.1)


def _install_auth(connection: psycopg.Connection) -> None:
    if connection.execute("select from pg_namespace where nspname = 'stand_in'").rowcount:
        return
    # A tunnel can make a real project look local.
    if connection.execute("select from pg_namespace where nspname = 'auth'").rowcount:
        raise StartupError("This database has a real Supabase Auth. The stand-in will not use it.")
    connection.execute(_AUTH_SCHEMA.read_bytes())


def _migrate(connection: psycopg.Connection) -> None:
    applied = {name for (name,) in connection.execute("select name from stand_in.migrations")}
    for path in sorted(_MIGRATIONS.glob("*.sql")):
        if path.name not in applied:
            connection.execute(path.read_bytes())
            connection.execute("insert into stand_in.migrations values (%s)", [path.name])
