"""Facts about the store itself."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, text

from store.rows import Record

_DESCRIBE = text("""
    SELECT split_part(current_setting('server_version'), ' ', 1) AS postgres,
           (SELECT extversion FROM pg_extension WHERE extname = 'vector') AS pgvector,
           (SELECT count(*) FROM pages WHERE version_id IS NOT NULL) AS pages,
           pg_size_pretty(pg_database_size(current_database())) AS size
""")
_RECENT_JOBS = text("""
    SELECT kind, status, count(*) AS jobs,
           sum(pages_fetched) AS pages_fetched, sum(pages_revalidated) AS pages_revalidated,
           sum(pages_reused) AS pages_reused, sum(tokens_read) AS tokens_read,
           sum(tokens_returned) AS tokens_returned,
           sum(greatest(tokens_read - tokens_returned, 0)) AS tokens_saved,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) AS median_seconds,
           percentile_cont(0.95) WITHIN GROUP (ORDER BY seconds) AS p95_seconds
    FROM jobs, jsonb_to_record(result -> 'stats') AS stats (
        pages_fetched bigint, pages_revalidated bigint, pages_reused bigint,
        tokens_read bigint, tokens_returned bigint, seconds float)
    WHERE finished_at > now() - :window
    GROUP BY kind, status
""")


def describe(db: Connection) -> Record:
    return db.execute(_DESCRIBE).one()


def open_jobs(db: Connection) -> int:
    return int(db.scalar(text("SELECT count(*) FROM jobs WHERE finished_at IS NULL")))


def recent_jobs(db: Connection, window: timedelta) -> Sequence[Record]:
    """Totals and latencies of the jobs that finished lately, by kind and status."""
    return db.execute(_RECENT_JOBS, {"window": window}).all()
