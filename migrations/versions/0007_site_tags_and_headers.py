"""A site's tags, and its request headers, whose values name environment variables."""

from alembic import op

revision = "0007"
down_revision = "0006"

_SCHEMA = """
ALTER TABLE sites
    ADD COLUMN tags JSONB DEFAULT '[]' NOT NULL,
    ADD COLUMN headers JSONB DEFAULT '{}' NOT NULL;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(_SCHEMA)
