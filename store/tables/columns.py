"""The metadata, and the kinds of column that the tables share."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, DateTime, ForeignKey, Identity, MetaData, Text, func
from sqlalchemy.dialects.postgresql import JSONB

metadata = MetaData()

KEY = Text(collation="C")  # byte order lets an index serve prefix searches
TIME = DateTime(timezone=True)
JSON = JSONB(none_as_null=True)


def serial_id() -> Column[int]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def owned_by(name: str, target: str, **options: Any) -> Column[Any]:
    return Column(name, ForeignKey(target, ondelete="CASCADE"), **{"nullable": False, **options})


def required(name: str, kind: Any, default: str | None = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default)


def timestamp(name: str) -> Column[Any]:
    return Column(name, TIME, nullable=False, server_default=func.now())


def response_info() -> list[Column[Any]]:
    return [
        required("url", Text),
        required("checked_at", TIME),
        required("etag", Text),
        required("last_modified", Text),
        required("content_type", Text),
        required("is_private", Boolean),
    ]
