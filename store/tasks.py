"""Work to be done, and the leases on it. A queue message only says that there may be some."""

import secrets
import socket
from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Select,
    cast,
    delete,
    func,
    literal,
    select,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from store.rows import Record, among
from store.tables import tasks, workers

LEASE = timedelta(seconds=12)

_IS_FREE = tasks.c.leased_until.is_(None) | (tasks.c.leased_until < func.now())


def submit(
    db: Connection, name: str, subjects: str | Select[str], lane: str, priority: int, job_id: str | None
) -> None:
    """A task that is waiting stays one task. One that is running will run once more."""
    given = (select(literal(subjects)) if isinstance(subjects, str) else subjects).subquery()
    same = {"name": name, "lane": lane, "priority": priority, "job_id": job_id}
    rows = select(given.c[0], *(literal(value, tasks.c[column].type) for column, value in same.items()))
    new = insert(tasks).from_select(["subject", *same], rows)
    changed = {"is_wanted": True, "job_id": func.coalesce(new.excluded.job_id, tasks.c.job_id)}
    db.execute(new.on_conflict_do_update(index_elements=["name", "subject"], set_=changed))


def claim(db: Connection, lane: str, job_ids: Collection[str] | None) -> Record | None:
    """Lease the lane's next task. Finding an old lease on it means that its worker died."""
    next_task = (
        select(tasks.c.id)
        .where(tasks.c.lane == lane, _IS_FREE, _of(job_ids))
        .order_by(tasks.c.priority, tasks.c.queued_at)
        .limit(1)
        .with_for_update(skip_locked=True)
    )
    leased = update(tasks).values(
        is_wanted=False,
        crashes=tasks.c.crashes + cast(tasks.c.lease.is_not(None), Integer),
        lease=f"{socket.gethostname()}/{secrets.token_hex(8)}",
        leased_until=func.now() + LEASE,
    )
    return db.execute(leased.where(tasks.c.id == next_task.scalar_subquery()).returning(tasks)).first()


def renew(db: Connection, held: Sequence[Record]) -> set[str]:
    """Returns the leases that are still ours."""
    ours = among(tasks.c.id, [task.id for task in held]) & among(tasks.c.lease, [task.lease for task in held])
    return set(
        db.scalars(update(tasks).where(ours).values(leased_until=func.now() + LEASE).returning(tasks.c.lease))
    )


def release(db: Connection, task: Record, *, is_done: bool) -> None:
    """A task that is not done, or was submitted again, goes to the back of its lane."""
    ours = (tasks.c.id == task.id) & (tasks.c.lease == task.lease)
    if not (is_done and db.execute(delete(tasks).where(ours, ~tasks.c.is_wanted)).rowcount):
        db.execute(
            update(tasks).where(ours).values(lease=None, leased_until=None, crashes=0, queued_at=func.now())
        )


def waiting_lanes(
    db: Connection, lanes: Collection[str], job_ids: Collection[str] | None = None
) -> list[str]:
    has_work = [
        select(tasks.c.id).where(tasks.c.lane == lane, _IS_FREE, _of(job_ids)).exists() for lane in lanes
    ]
    return [lane for lane, found in zip(lanes, db.execute(select(*has_work)).one(), strict=True) if found]


def unserved_lanes(db: Connection, job_ids: Collection[str] | None = None) -> list[str]:
    """Lanes where work waits and no worker has been seen lately."""
    is_served = select(workers.c.id).where(_is_alive(), tasks.c.lane == func.any(workers.c.lanes)).exists()
    return list(db.scalars(select(tasks.c.lane).where(_IS_FREE, _of(job_ids), ~is_served).distinct()))


def depths(db: Connection, job_ids: Collection[str] | None = None) -> dict[str, int]:
    """How many tasks wait or run in each lane."""
    counted = select(tasks.c.lane, func.count()).where(_of(job_ids)).group_by(tasks.c.lane)
    return dict(db.execute(counted).all())


def subjects_left(db: Connection, job_id: str) -> int:
    """How many subjects a job still has tasks for. The slices of one, "id/n", count once."""
    whole = func.split_part(tasks.c.subject, "/", 1)
    return db.scalar(select(func.count(whole.distinct())).where(_of([job_id]))) or 0


def is_running_here(db: Connection, lanes: Collection[str]) -> bool:
    """Whether a task of these lanes has this machine's cores."""
    here = func.starts_with(tasks.c.lease, f"{socket.gethostname()}/")
    return bool(
        db.scalar(select(select(tasks.c.id).where(among(tasks.c.lane, lanes), here, ~_IS_FREE).exists()))
    )


def report_alive(db: Connection, worker_id: str, lanes: Sequence[str]) -> None:
    worker = insert(workers).values(id=worker_id, lanes=lanes)
    db.execute(worker.on_conflict_do_update(index_elements=["id"], set_={"seen_at": func.now()}))


def report_gone(db: Connection, worker_id: str) -> None:
    db.execute(delete(workers).where((workers.c.id == worker_id) | ~_is_alive()))


def live_workers(db: Connection) -> Sequence[Record]:
    return db.execute(select(workers).where(_is_alive()).order_by(workers.c.id)).all()


def _is_alive() -> ColumnElement[bool]:
    return workers.c.seen_at > func.now() - LEASE


def _of(job_ids: Collection[str] | None) -> ColumnElement[bool]:
    return true() if job_ids is None else among(tasks.c.job_id, job_ids)
