"""A remote scorer's answers, and what a job has spent on them."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from store.remote_tables import decisions
from store.rows import among
from store.tables import jobs


def recall(db: Connection, keys: Sequence[str]) -> dict[str, float]:
    return dict(
        db.execute(select(decisions.c.key, decisions.c.chance).where(among(decisions.c.key, keys))).all()
    )


def keep(db: Connection, chances: Mapping[str, float]) -> None:
    if rows := [{"key": key, "chance": chances[key]} for key in sorted(chances)]:
        db.execute(insert(decisions).values(rows).on_conflict_do_nothing())


def lock_spending(db: Connection, job_id: str) -> Any:
    """The job's note "spending". Its crawl and its ranking may draw on it from two machines at once."""
    return db.scalar(
        select(jobs.c.notes["spending"]).where(jobs.c.id == job_id).with_for_update(key_share=True)
    )
