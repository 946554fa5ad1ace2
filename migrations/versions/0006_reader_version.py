"""The version of the readers that made each version of a page."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(
        "ALTER TABLE versions ADD COLUMN reader_version INTEGER DEFAULT '0' NOT NULL"
    )
