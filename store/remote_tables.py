"""The tables for outside services: search providers and the remote scorer."""

from sqlalchemy import Boolean, Column, DateTime, Float, Integer, Table, Text, func
from sqlalchemy.dialects.postgresql import JSONB

from store.tables import metadata

_TIME = DateTime(timezone=True)

providers = Table(
    "providers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("failures", Integer, nullable=False, server_default="0"),  # since its last success
    Column("last_error", Text, nullable=False, server_default=""),
    Column("open_until", _TIME, nullable=False, server_default=func.now()),  # its breaker, once tripped
    Column("paused_until", _TIME, nullable=False, server_default=func.now()),  # at its own wish
    Column("booked_until", _TIME, nullable=False, server_default=func.now()),  # by our rate limit
)

searches = Table(
    "searches",
    metadata,
    Column("key", Text, primary_key=True),  # a hash of the query and the providers
    Column("claimed_until", _TIME, nullable=False),  # while one caller asks for all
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
