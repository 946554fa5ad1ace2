"""Connections to Postgres, embedded or not, with the schema checked once."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import psycopg
from sqlalchemy import URL, Connection, Dialect, Engine, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    InterfaceError,
    InternalError,
    InvalidatePoolError,
    OperationalError,
)
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.pool import ConnectionPoolEntry

from store.errors import StoreError
from store.postgres.embedded import EmbeddedPostgres
from store.tables import REVISION

# Errors that come from the server's state and not from our SQL. COPY raises the driver's own.
OUTAGES = (OperationalError, InterfaceError, InternalError, PoolTimeout, psycopg.OperationalError)
DATABASE_ERRORS = (*OUTAGES, StoreError)

SHARED_CONNECTIONS = 28
RESERVED_CONNECTIONS = 4  # one each for the heartbeat, the listener, the host limiter and its lease renewal
POOL_TIMEOUT_S = 30
PING_AFTER_IDLE_S = 0.1  # no server restarts in less

# SQLSTATE prefixes: connection, deadlock, shutdown, lock timeout, too many connections, idle transaction.
_TRANSIENT = ("08", "40", "57P", "55P03", "53300", "25P03")
_MIGRATION_LOCK = 0x676F616C


class Database:
    def __init__(self, url: str | None, home: Path) -> None:
        self.embedded = None if url else EmbeddedPostgres(home)
        self.is_behind_pooler = False  # known once a connection has been made
        self._url = self.embedded.start() if self.embedded else _parse(url or "")
        self._guard: Callable[[Connection], None] | None = None
        self.engine = self._create_engine(SHARED_CONNECTIONS)
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._reserved = self._create_engine(RESERVED_CONNECTIONS, isolation_level="AUTOCOMMIT")

    @property
    def address(self) -> str:
        return (
            str(self.embedded.folder)
            if self.embedded
            else str(self._url.set(drivername="postgresql", query={}))
        )

    @contextmanager
    def begin(self) -> Iterator[Connection]:
        with self.engine.begin() as db:
            if self._guard:
                self._guard(db)
            yield db

    def connect(self) -> Connection:
        """For reads and single statements, which need no transaction."""
        return self._autocommit.connect()

    def connect_reserved(self) -> Connection:
        """As `connect`, for the few threads that must never wait for the shared pool."""
        return self._reserved.connect()

    def guarded(self, guard: Callable[[Connection], None]) -> Self:
        """The same pools, with `guard` called at the start of each transaction."""
        guarded = copy.copy(self)
        guarded._guard = guard
        return guarded

    def close(self) -> None:
        self.engine.dispose()
        self._reserved.dispose()

    def prepare(self) -> None:
        """Migrate a private or an empty database. A shared one may still have older workers on it."""
        with self.explained(), self.connect() as db:
            found = revision_of(db)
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

        from store.search import hnsw

        with self.explained(), self.begin() as db:
            db.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            if (revision_of(db) or "") > REVISION:
                raise StoreError("store_version", "The database is from a newer goalcrawl. Upgrade this one.")
            db.execute(text("SET LOCAL lock_timeout = '30s'"))
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", "migrations:")
            command.upgrade(config, "head")
        with self.explained(), self.begin() as db:  # apart, so that queries go on while a large one is built
            db.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            hnsw.build(db)

    def _create_engine(self, connections: int, **options: Any) -> Engine:
        kept = min(connections, 16)
        sizes = {"pool_size": kept, "max_overflow": connections - kept, "pool_timeout": POOL_TIMEOUT_S}
        engine = create_engine(self._url, pool_use_lifo=True, **sizes, **options)
        event.listen(engine, "do_connect", self._connect)
        event.listen(engine, "checkin", lambda _, record: record.info.update(used_at=time.monotonic()))
        event.listen(engine, "checkout", partial(_ping_if_idle, engine.dialect))
        return engine

    def _connect(self, dialect: Any, record: Any, arguments: Any, options: dict[str, Any]) -> Any:
        if self.embedded:  # starts it again if it was killed
            options.update(self.embedded.start().query, port=5432)
        connection = psycopg.connect(*arguments, **{"connect_timeout": 10, **options})
        # A pooler makes up the process id that it reports.
        backend = connection.execute("SELECT pg_backend_pid()").fetchone()
        self.is_behind_pooler = backend != (connection.info.backend_pid,)
        if self.is_behind_pooler:  # it may keep neither settings nor prepared statements with one client
            connection.prepare_threshold = None
        else:  # tables grow a thousandfold in a minute, so a cached plan would soon be a bad one
            connection.execute("SET jit = off; SET plan_cache_mode = force_custom_plan")
        connection.commit()
        return connection

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if (problem := explain(error)).code == "disk_full":
                raise problem from None
            reason = _reason(error)
            remedy = "It must be running, have pgvector 0.7 or later, and match GOALCRAWL_DATABASE_URL."
            if isinstance(error.orig, psycopg.errors.InsufficientPrivilege) and "extension" in reason:
                remedy = "Have an administrator run `CREATE EXTENSION vector` in that database."
            raise StoreError(
                "store_unavailable", f"Cannot use Postgres at {self.address}: {reason}. {remedy}"
            ) from None


def _ping_if_idle(dialect: Dialect, connection: Any, record: ConnectionPoolEntry, _proxy: Any) -> None:
    """As `pool_pre_ping`, whose ping at every checkout was a third of a crawl's round trips."""
    if time.monotonic() - record.info.get("used_at", math.inf) > PING_AFTER_IDLE_S:
        try:
            dialect.do_ping(connection)
        except psycopg.OperationalError as error:
            raise InvalidatePoolError from error  # the pool then connects anew


def explain(error: Exception) -> StoreError:
    """Give one of `DATABASE_ERRORS` a code and a remedy."""
    if isinstance(error, StoreError):
        return error
    if isinstance(error, PoolTimeout):
        return StoreError("store_unavailable", "All connections to Postgres are in use. Try again.")
    state, reason = getattr(getattr(error, "orig", error), "sqlstate", None), _reason(error)
    if state is None or state.startswith(_TRANSIENT):
        return StoreError("store_unavailable", f"Postgres is out of reach ({reason}). Try again.")
    if state == "53100":
        return StoreError("disk_full", f"The store's disk is full ({reason}). Free some space and try again.")
    return StoreError("store_failed", f"Postgres refused a statement ({reason}). See its log.")


def _reason(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def revision_of(db: Connection) -> str | None:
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
