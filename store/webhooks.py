"""Webhooks and their deliveries."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Text, cast, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from store import visits as visit_rows
from store.rows import Record, among
from store.tables import deliveries, visits, webhooks

_IS_PENDING = deliveries.c.next_attempt_at.is_not(None)
_IS_GLOBAL = webhooks.c.job_id.is_(None)


def create(db: Connection, **columns: Any) -> str | None:
    """None if the URL, or the job, has a webhook already."""
    new = insert(webhooks).values(id=secrets.token_hex(4), **columns).on_conflict_do_nothing()
    webhook_id: str | None = db.scalar(new.returning(webhooks.c.id))
    return webhook_id


def find(db: Connection, **columns: Any) -> Record | None:
    return db.execute(select(webhooks).filter_by(**columns)).first()


def change(db: Connection, webhook_id: str, **columns: Any) -> None:
    db.execute(update(webhooks).filter_by(id=webhook_id).values(columns))


def remove(db: Connection, webhook_id: str) -> bool:
    return bool(db.execute(delete(webhooks).filter_by(id=webhook_id)).rowcount)


def listed(db: Connection) -> Sequence[Record]:
    """All but the webhooks of single jobs, each with its numbers of pending and of failed deliveries."""
    states = {state: deliveries.c.state == state for state in ("pending", "failed")}
    counts = (func.count().filter(condition).label(state) for state, condition in states.items())
    found = select(webhooks, *counts).outerjoin(deliveries).where(_IS_GLOBAL).group_by(webhooks.c.id)
    return db.execute(found.order_by(webhooks.c.created_at)).all()


def subscribers(db: Connection, events: Collection[str]) -> Sequence[str]:
    """The ids of the webhooks for any of these events. None can be removed until the transaction ends."""
    found = select(webhooks.c.id).where(webhooks.c.events.overlap(list(events)), _IS_GLOBAL)
    enabled = found.where(~webhooks.c.is_disabled).order_by(webhooks.c.id)
    return db.scalars(enabled.with_for_update(read=True, key_share=True)).all()


def add_delivery(
    db: Connection, webhook_id: str, event: str, payload: Mapping[str, Any], key: str | None = None
) -> int | None:
    """None if the webhook has had a delivery with that key."""
    new = insert(deliveries).values(webhook_id=webhook_id, event=event, payload=payload, key=key)
    delivery_id: int | None = db.scalar(new.on_conflict_do_nothing().returning(deliveries.c.id))
    return delivery_id


def add_page_deliveries(db: Connection, webhook: Record, event: str) -> None:
    """One for each page of the webhook's job that has none yet. Its key is the id of the visit."""
    key = cast(visits.c.id, Text)
    is_known = (
        select(deliveries).where(deliveries.c.webhook_id == webhook.id, deliveries.c.key == key).exists()
    )
    read = select(literal(webhook.id), literal(event), key).where(
        visits.c.job_id == webhook.job_id, among(visits.c.state, visit_rows.READ), ~is_known
    )
    db.execute(insert(deliveries).from_select(["webhook_id", "event", "key"], read.order_by(visits.c.id)))


def visit_of(db: Connection, delivery: Record) -> Record | None:
    return db.execute(select(visits).filter_by(id=int(delivery.key))).first()


def next_delivery(db: Connection, webhook_id: str) -> Record | None:
    """The pending delivery that is due first, with `wait_s` until then."""
    wait_s = func.date_part("epoch", deliveries.c.next_attempt_at - func.now()).label("wait_s")
    found = select(deliveries, wait_s).where(deliveries.c.webhook_id == webhook_id, _IS_PENDING)
    return db.execute(found.order_by(deliveries.c.next_attempt_at, deliveries.c.id).limit(1)).first()


def record_attempt(
    db: Connection, delivery_id: int, status: int | None, error: str, retry_in_s: float | None
) -> None:
    attempt = update(deliveries).values(
        state="pending" if retry_in_s else "failed" if error else "delivered",
        attempts=deliveries.c.attempts + 1,
        status=status,
        error=error,
        last_attempt_at=func.now(),
        next_attempt_at=func.now() + timedelta(seconds=retry_in_s) if retry_in_s else None,
    )
    db.execute(attempt.filter_by(id=delivery_id))


def disable(db: Connection, webhook_id: str, error: str) -> None:
    change(db, webhook_id, is_disabled=True)
    pending = update(deliveries).where(deliveries.c.webhook_id == webhook_id, _IS_PENDING)
    db.execute(pending.values(state="failed", error=error, next_attempt_at=None))


def log(db: Connection, limit: int, **columns: Any) -> Sequence[Record]:
    """Deliveries, newest first."""
    return db.execute(
        select(deliveries).filter_by(**columns).order_by(deliveries.c.id.desc()).limit(limit)
    ).all()


def prune(db: Connection, age: timedelta) -> None:
    db.execute(delete(deliveries).where(deliveries.c.created_at < func.now() - age, ~_IS_PENDING))
