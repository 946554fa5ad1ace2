"""Connections to Postgres, embedded or not, with the schema checked once."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from store.errors import StoreError
from store.postgres.embedded import EmbeddedPostgres
from store.tables import REVISION

# These mean "try again": a lost connection, a restart, a deadlock. COPY raises the driver's own.
OUTAGES = (OperationalError, InterfaceError, psycopg.OperationalError)

_MIGRATION_LOCK = 0x676F616C


class Database:
    def __init__(self, url: str | None, home: Path) -> None:
        self.embedded = None if url else EmbeddedPostgres(home)
        self._url = self.embedded.start() if self.embedded else _parse(url or "")
        self.engine = create_engine(self._url, pool_size=16, max_overflow=16, pool_pre_ping=True)
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        event.listen(self.engine, "do_connect", self._connect)

    @property
    def address(self) -> str:
        return (
            str(self.embedded.folder)
            if self.embedded
            else str(self._url.set(drivername="postgresql", query={}))
        )

    def begin(self) -> AbstractContextManager[Connection]:
        return self.engine.begin()

    def connect(self) -> Connection:
        """For reads and single statements, which need no transaction."""
        return self._autocommit.connect()

    def close(self) -> None:
        self.engine.dispose()

    def prepare(self) -> None:
        """Migrate a private or an empty database. A shared one may still have older workers on it."""
        with self._explained(), self.connect() as db:
            found = _revision(db)
        if found == REVISION:
            return
        if found is not None and found < REVISION and not self.embedded:
            message = (
                "The database is from an older goalcrawl. Stop its workers and run `goalcrawl db upgrade`."
            )
            raise StoreError("store_version", message)
        self.upgrade()

    def upgrade(self) -> None:
        from alembic import command
        from alembic.config import Config

        with self._explained(), self.begin() as db:
            db.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            if (_revision(db) or "") > REVISION:
                raise StoreError("store_version", "The database is from a newer goalcrawl. Upgrade this one.")
            db.execute(text("SET LOCAL lock_timeout = '30s'"))
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", "migrations:")
            command.upgrade(config, "head")

    def _connect(self, dialect: Any, record: Any, arguments: Any, options: dict[str, Any]) -> Any:
        if self.embedded:  # starts it again if it was killed
            options.update(self.embedded.start().query, port=5432)
        connection = psycopg.connect(*arguments, **{"connect_timeout": 10, **options})
        # Tables here grow a thousandfold in a minute, so a kept plan would soon be a bad one.
        connection.execute("SET jit = off; SET plan_cache_mode = force_custom_plan")
        connection.commit()
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            remedy = "It must be running, have pgvector 0.7 or later, and match GOALCRAWL_DATABASE_URL."
            message = f"Cannot use Postgres at {self.address}: {reason}. {remedy}"
            raise StoreError("store_unavailable", message) from None


def _revision(db: Connection) -> str | None:
    if db.scalar(select(func.to_regclass("goalcrawl_revision"))) is None:
        return None
    revision: str | None = db.scalar(text("SELECT version_num FROM goalcrawl_revision"))
    return revision


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
        if parsed.get_backend_name() in ("postgres", "postgresql"):
            return parsed.set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    message = "GOALCRAWL_DATABASE_URL must look like postgresql://user:password@host:5432/name."
    raise StoreError("bad_setting", message)
