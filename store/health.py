"""Facts about the store itself."""

from sqlalchemy import Connection, text

from store.rows import Record

_DESCRIBE = text("""
    SELECT split_part(current_setting('server_version'), ' ', 1) AS postgres,
           (SELECT extversion FROM pg_extension WHERE extname = 'vector') AS pgvector,
           (SELECT count(*) FROM pages WHERE version_id IS NOT NULL) AS pages,
           pg_size_pretty(pg_database_size(current_database())) AS size
""")


def describe(db: Connection) -> Record:
    return db.execute(_DESCRIBE).one()
