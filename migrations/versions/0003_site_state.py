"""A site's state, its cause, and the time of its last good crawl."""

from alembic import op

revision = "0003"
down_revision = "0002"

_SCHEMA = """
ALTER TABLE sites
    ADD COLUMN state TEXT DEFAULT 'partial' NOT NULL,
    ADD COLUMN cause TEXT DEFAULT 'The first crawl has not finished.' NOT NULL,
    ADD COLUMN last_good_at TIMESTAMPTZ;
"""

# Existing sites get their state from the statistics of their finished crawls. A dead link is no failure.
_FILL = """
WITH counted AS (
    SELECT site_id, status, finished_at, result,
        (SELECT coalesce(sum(value::int), 0) FROM jsonb_each_text(result #> '{stats,failures}')
            WHERE key NOT IN ('http_404', 'http_410')) AS failed,
        (SELECT coalesce(sum(value::int), 0) FROM jsonb_each_text(result -> 'stats')
            WHERE key IN ('pages_fetched', 'pages_revalidated', 'pages_reused')) AS read
    FROM jobs WHERE site_id IS NOT NULL AND status IN ('done', 'failed')
), latest AS (
    SELECT DISTINCT ON (site_id) *,
        max(finished_at) FILTER (WHERE status = 'done' AND failed <= read) OVER (PARTITION BY site_id) AS good
    FROM counted ORDER BY site_id, finished_at DESC
)
UPDATE sites SET
    last_good_at = good,
    state = CASE
        WHEN status = 'failed' OR failed > read THEN 'failing'
        WHEN failed > 0 OR result #>> '{stats,stopped_because}' = 'max_pages' THEN 'partial'
        ELSE 'complete' END,
    cause = CASE
        WHEN status = 'failed' THEN coalesce(result #>> '{error,message}', 'The last crawl failed.')
        WHEN failed > 0 THEN failed || ' of ' || failed + read || ' pages failed.'
        WHEN result #>> '{stats,stopped_because}' = 'max_pages' THEN 'The crawl stopped at max_pages.'
        ELSE '' END
FROM latest WHERE latest.site_id = sites.id
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(_SCHEMA)
    op.get_bind().exec_driver_sql(_FILL)
