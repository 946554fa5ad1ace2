"""What a running task is given: its row, the shared services, and the signal to stop."""

import threading
from contextvars import ContextVar
from dataclasses import dataclass, field

from store import jobs
from store.rows import Record
from workers.context import AppContext

current_job: ContextVar[str | None] = ContextVar("current_job", default=None)  # for log lines


class Interrupted(Exception):
    """The worker is stopping or has lost its lease. Another run of the task will go on from here."""


@dataclass(frozen=True, slots=True)
class TaskContext:
    context: AppContext
    row: Record
    must_stop: threading.Event = field(default_factory=threading.Event)

    def open_job(self) -> Record | None:
        """The task's job, marked as running, unless it has finished."""
        with self.context.database.connect() as db:
            job = jobs.get(db, self.row.subject)
            if job and job.status == "queued":
                jobs.change(db, job.id, status="running")
        return job if job and job.finished_at is None else None

    def is_cancelled(self) -> bool:
        self.check()
        with self.context.database.connect() as db:
            return jobs.is_cancelled(db, self.row.subject)

    def check(self) -> None:
        if self.must_stop.is_set():
            raise Interrupted
