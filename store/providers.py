"""The shared state of each search provider: its circuit breaker, its rate limit and its cached answers."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, case, func, select, update
from sqlalchemy.dialects.postgresql import insert

from store.rows import Record
from store.tables import providers, searches

KEEP_SEARCHES = timedelta(hours=1)


def lock(db: Connection, name: str) -> Record:
    """A provider's row and the current time. The row stays locked until the transaction ends."""
    row = (
        insert(providers)
        .values(name=name)
        .on_conflict_do_update(index_elements=["name"], set_={"name": name})
    )
    return db.execute(row.returning(providers, func.clock_timestamp().label("now"))).one()


def change(db: Connection, name: str, **columns: Any) -> None:
    db.execute(update(providers).where(providers.c.name == name).values(columns))


def claim_search(
    db: Connection, key: str, asked_at: datetime, max_age: timedelta, lease: timedelta
) -> bool | Mapping[str, Any]:
    """Return a usable outcome; else True if the caller is to search, and False if another is doing so.

    Any outcome that came after the caller asked is usable, so callers who waited also share a failure.
    """
    oldest = case((searches.c.is_reusable, asked_at - min(max_age, KEEP_SEARCHES)), else_=asked_at)
    is_usable = func.coalesce(searches.c.answered_at >= oldest, False)
    claim = insert(searches).values(key=key, claimed_until=func.now() + lease)
    claim = claim.on_conflict_do_update(
        index_elements=["key"],
        set_={"claimed_until": claim.excluded.claimed_until},
        where=~is_usable & (searches.c.claimed_until <= func.now()),
    )
    if db.scalar(claim.returning(searches.c.key)):
        return True
    return db.scalar(select(searches.c.outcome).where(searches.c.key == key, is_usable)) or False


def save_search(db: Connection, key: str, outcome: Mapping[str, Any], *, is_reusable: bool) -> None:
    settled = {"outcome": outcome, "is_reusable": is_reusable, "answered_at": func.now()}
    db.execute(update(searches).where(searches.c.key == key).values(**settled, claimed_until=func.now()))
