"""Tasks that are delayed or retried, and host slots with a lease."""

from alembic import op

revision = "0004"
down_revision = "0003"

_SCHEMA = """
ALTER TABLE tasks
    ADD COLUMN run_at TIMESTAMPTZ DEFAULT now() NOT NULL,
    ADD COLUMN retries INTEGER DEFAULT '0' NOT NULL;

CREATE UNLOGGED TABLE host_slots (
    host TEXT NOT NULL,
    slot INTEGER NOT NULL,
    holder TEXT NOT NULL,
    leased_until TIMESTAMPTZ NOT NULL,
    PRIMARY KEY (host, slot)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(_SCHEMA)
