"""The pages that each re-crawl added, changed and removed, with the versions before and after."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, case, func, literal, select, update
from sqlalchemy.dialects.postgresql import distinct_on, insert

from store.rows import Record
from store.tables import page_changes, pages, staged_pages, versions

_changes = page_changes.c
# Watches' changes draw from this sequence too, so that one `after` serves a list of both.
_NEXT_ID = func.nextval(func.pg_get_serial_sequence("changes", "id"))


def record(db: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        db.execute(insert(page_changes).values(id=_NEXT_ID), list(rows))


def counts(db: Connection, job_id: str) -> dict[str, int]:
    by_kind = select(_changes.kind, func.count()).filter_by(job_id=job_id).group_by(_changes.kind)
    return dict(db.execute(by_kind.order_by(_changes.kind)).all())


def since(
    db: Connection, site_id: int, moment: datetime | None, after_id: int, job_id: str | None, limit: int
) -> Iterator[Record]:
    """With no starting point and no job, the latest `limit`. Streams, so `db` must be in a transaction."""
    old, new = versions.alias("old"), versions.alias("new")
    found = (
        select(*_changes["id", "job_id", "kind", "found_at"], pages.c.url)
        .add_columns(old.c.markdown.label("before"), new.c.markdown.label("after"))
        .join_from(page_changes, pages, pages.c.id == _changes.page_id)
        .outerjoin(old, old.c.id == _changes.old_version_id)
        .outerjoin(new, new.c.id == _changes.new_version_id)
        .where(_changes.site_id == site_id, _changes.id > after_id)
    )
    if moment:
        found = found.where(_changes.found_at >= moment)
    if job_id:
        found = found.where(_changes.job_id == job_id)
    order = _changes.id if after_id or moment or job_id else _changes.id.desc()
    return iter(db.execute(found.order_by(order).limit(limit), execution_options={"yield_per": 10}))


def last_job(db: Connection, site_id: int) -> str | None:
    """The site's latest crawl that changed a page and has not been rolled back."""
    latest = (
        select(_changes.job_id).filter_by(site_id=site_id, can_roll_back=True).order_by(_changes.id.desc())
    )
    job_id: str | None = db.scalar(latest.limit(1))
    return job_id


def stage_reversal(db: Connection, of_job_id: str, job_id: str, info: Mapping[str, Any]) -> None:
    """Stage for `job_id` each page as it was before the other job first changed it."""
    action = case((_changes.old_version_id.is_(None), "drop"), else_="store")
    rows = (
        select(literal(job_id), _changes.page_id, action, _changes.old_version_id, _changes.old_depth)
        .add_columns(literal(info, staged_pages.c.receipt.type))
        .where(_changes.job_id == of_job_id)
        .ext(distinct_on(_changes.page_id))
        .order_by(_changes.page_id, _changes.id)
    )
    columns = ["job_id", "page_id", "action", "version_id", "depth", "receipt"]
    db.execute(insert(staged_pages).from_select(columns, rows))


def mark_rolled_back(db: Connection, job_id: str) -> None:
    db.execute(update(page_changes).filter_by(job_id=job_id).values(can_roll_back=False))
