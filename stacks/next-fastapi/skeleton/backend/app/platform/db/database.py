"""The pool of connections, and the check that row-level security binds them."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager

from sqlalchemy import create_engine, make_url, text
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.platform.db.transaction import Db
from app.platform.errors import StartupError

_WAYS_AROUND_ROW_SECURITY = text("""
    with tables as (
      select * from pg_class
      where relkind in ('r', 'p') and relnamespace::regnamespace::text in ('app', 'platform')
    )
    select format('it can act as %s, which bypasses row-level security', rolname) from pg_roles
    where (rolsuper or rolbypassrls) and pg_has_role(session_user, oid, 'member')
    union all
    select format('it owns %s, and so could lift its policies', relname) from tables
    where pg_has_role(session_user, relowner, 'member')
    union all
    select format('row-level security is not enabled and forced on %s', relname) from tables
    where not (relrowsecurity and relforcerowsecurity)
    union all
    select 'app_user has the rights of app_system'
    where pg_has_role(to_regrole('app_user'), to_regrole('app_system'), 'usage')
    union all
    select 'the migrations have not been applied' where not exists (select from tables)
""")


class Database:
    def __init__(self, url: str, pool_size: int) -> None:
        self._engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            pool_size=pool_size,
            max_overflow=0,
            pool_pre_ping=True,
            hide_parameters=True,
            # Supabase's transaction pooler cannot keep prepared statements.
            connect_args={"prepare_threshold": None, "connect_timeout": 5},
        )

    @contextmanager
    def transaction(self, claims: Mapping[str, object] | None = None) -> Generator[Db]:
        """Acts for the user whose token has these claims, or for nobody. An error rolls it back."""
        with Session(self._engine, expire_on_commit=False) as session:
            yield Db(session, claims or {})
            session.commit()

    def require_row_security(self) -> None:
        try:
            with self._engine.connect() as connection:
                flaw = connection.scalar(_WAYS_AROUND_ROW_SECURITY)
        except OperationalError as error:
            raise StartupError(f"Cannot reach DATABASE_URL: {error.orig}") from None
        if flaw:
            raise StartupError(
                f"Refusing to serve with this DATABASE_URL: {flaw}. "
                "Apply supabase/migrations, and connect as app_api."
            )

    def ping(self) -> None:
        with self._engine.connect() as connection:
            connection.execute(text("select"))

    def close(self) -> None:
        self._engine.dispose()
