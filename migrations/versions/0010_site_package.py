"""For a site that is a package: which release it holds, and from where."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.get_bind().exec_driver_sql("ALTER TABLE sites ADD COLUMN package JSONB")
