"""The pause that a site asked for when a visit failed."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.get_bind().exec_driver_sql("ALTER TABLE visits ADD COLUMN retry_after_s INTEGER")
