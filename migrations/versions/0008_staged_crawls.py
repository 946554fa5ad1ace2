"""Re-crawls that are staged until they are judged, and the record of what each one changed."""

from alembic import op

revision = "0008"
down_revision = "0007"

_SCHEMA = """
ALTER TABLE site_pages ADD COLUMN version_id BIGINT;
UPDATE site_pages SET version_id = pages.version_id FROM pages WHERE pages.id = site_pages.page_id;

CREATE TABLE staged_pages (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    page_id BIGINT NOT NULL REFERENCES pages (id) ON DELETE CASCADE,
    action TEXT NOT NULL,
    version_id BIGINT REFERENCES versions (id) ON DELETE CASCADE,
    depth INTEGER,
    receipt JSONB,
    aliases JSONB,
    fingerprint TEXT,
    old_fingerprint TEXT,
    PRIMARY KEY (job_id, page_id)
);
CREATE INDEX ix_staged_pages_page_id ON staged_pages (page_id);
CREATE INDEX ix_staged_pages_version_id ON staged_pages (version_id);

CREATE TABLE page_changes (
    id BIGINT NOT NULL,
    site_id BIGINT NOT NULL REFERENCES sites (id) ON DELETE CASCADE,
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    page_id BIGINT NOT NULL REFERENCES pages (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    old_version_id BIGINT REFERENCES versions (id) ON DELETE CASCADE,
    new_version_id BIGINT REFERENCES versions (id) ON DELETE CASCADE,
    old_depth INTEGER,
    can_roll_back BOOLEAN NOT NULL,
    found_at TIMESTAMPTZ DEFAULT now() NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX ix_page_changes_site ON page_changes (site_id, id);
CREATE INDEX ix_page_changes_job_id ON page_changes (job_id);
CREATE INDEX ix_page_changes_page_id ON page_changes (page_id);
CREATE INDEX ix_page_changes_old_version_id ON page_changes (old_version_id);
CREATE INDEX ix_page_changes_new_version_id ON page_changes (new_version_id);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(_SCHEMA)
