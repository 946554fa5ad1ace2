"""The tables for outside services: search providers, the remote scorer and webhooks."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from store.tables import metadata

_TIME = DateTime(timezone=True)

providers = Table(
    "providers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("failures", Integer, nullable=False, server_default="0"),  # since its last success
    Column("last_error", Text, nullable=False, server_default=""),
    Column("open_until", _TIME, nullable=False, server_default=func.now()),  # its breaker, once tripped
    Column("paused_until", _TIME, nullable=False, server_default=func.now()),  # after a Retry-After
    Column("booked_until", _TIME, nullable=False, server_default=func.now()),  # by our rate limit
)

searches = Table(
    "searches",
    metadata,
    Column("key", Text, primary_key=True),  # a hash of the query and the providers
    Column("claimed_until", _TIME, nullable=False),  # while one caller searches for all
    Column("outcome", JSONB),
    Column("is_reusable", Boolean, nullable=False, server_default="false"),
    Column("answered_at", _TIME),
)

decisions = Table(
    "decisions",
    metadata,
    Column("key", Text, primary_key=True),  # a hash of the model, the question and its data
    Column("chance", Float, nullable=False),
    Column("made_at", _TIME, nullable=False, server_default=func.now()),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("url", Text, nullable=False),
    Column("events", ARRAY(Text), nullable=False),
    Column("format", Text, nullable=False),  # json, text or firecrawl
    Column("secrets", ARRAY(Text), nullable=False),  # the current one first
    Column("secret_changed_at", _TIME, nullable=False, server_default=func.now()),
    Column("is_trusted", Boolean, nullable=False),  # the operator typed its host, which may be private
    Column("is_disabled", Boolean, nullable=False, server_default="false"),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), unique=True),  # if it follows one job
    Column("options", JSONB),  # of the firecrawl format
    Column("created_at", _TIME, nullable=False, server_default=func.now()),
    Index("ix_webhooks_url", "url", unique=True, postgresql_where=text("job_id IS NULL")),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("webhook_id", ForeignKey("webhooks.id", ondelete="CASCADE"), nullable=False),
    Column("key", Text),  # keeps an event of a followed job from being added twice
    Column("event", Text, nullable=False),
    Column("payload", JSONB, nullable=False, server_default="{}"),
    Column("state", Text, nullable=False, server_default="pending"),  # or delivered, or failed
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("status", Integer),
    Column("error", Text, nullable=False, server_default=""),
    Column("created_at", _TIME, nullable=False, server_default=func.now()),
    Column("last_attempt_at", _TIME),
    Column("next_attempt_at", _TIME, server_default=func.now()),  # null unless it is pending
    UniqueConstraint("webhook_id", "key"),
    Index(
        "ix_deliveries_pending",
        *("webhook_id", "next_attempt_at", "id"),
        postgresql_where=text("next_attempt_at IS NOT NULL"),
    ),
)
