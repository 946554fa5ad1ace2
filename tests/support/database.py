"""A database of its own for a test or a module."""

import secrets
from contextlib import contextmanager

from sqlalchemy import create_engine


@contextmanager
def new_database(postgres_url):
    """Yields the URL of an empty, migrated database."""
    name = f"test_{secrets.token_hex(4)}"
    admin = create_engine(postgres_url, isolation_level="AUTOCOMMIT")
    with admin.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
        yield postgres_url.set(database=name).render_as_string()
        db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    admin.dispose()
