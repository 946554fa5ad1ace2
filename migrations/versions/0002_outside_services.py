"""Web search and the remote scorer."""

from alembic import op

revision = "0002"
down_revision = "0001"

_SCHEMA = """
CREATE TABLE providers (
    name TEXT NOT NULL,
    failures INTEGER DEFAULT '0' NOT NULL,
    last_error TEXT DEFAULT '' NOT NULL,
    open_until TIMESTAMPTZ DEFAULT now() NOT NULL,
    paused_until TIMESTAMPTZ DEFAULT now() NOT NULL,
    booked_until TIMESTAMPTZ DEFAULT now() NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE searches (
    key TEXT NOT NULL,
    claimed_until TIMESTAMPTZ NOT NULL,
    outcome JSONB,
    is_reusable BOOLEAN DEFAULT 'false' NOT NULL,
    answered_at TIMESTAMPTZ,
    PRIMARY KEY (key)
);

CREATE TABLE decisions (
    key TEXT NOT NULL,
    chance FLOAT NOT NULL,
    made_at TIMESTAMPTZ DEFAULT now() NOT NULL,
    PRIMARY KEY (key)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(_SCHEMA)
