"""Child jobs: a task starts them for its own job, and waits for them."""

import time
from collections.abc import Sequence

from store import jobs, visits
from workers.context import TaskContext
from workers.jobs import lifecycle
from workers.jobs.state import JobState
from workers.models.requests import Request
from workers.models.results import Result

_CANCEL_POLL_S = 0.25


def start(task: TaskContext, request: Request, *, is_trusted: bool) -> str:
    """A second run of the task finds the job that the first one started. A token's limits are inherited."""
    with task.context.database.connect() as db:
        parent = jobs.get(db, task.row.subject)
    if parent is None:
        raise lifecycle.unknown_job(task.row.subject)
    return lifecycle.submit(
        task.context,
        request,
        is_trusted=is_trusted,
        idempotency_key=f"{parent.id}/{request.key}",
        token_id=parent.token_id,
        boundary=JobState.of(parent).boundary,
    )


def collect(task: TaskContext, job_ids: Sequence[str], deadline: float = float("inf")) -> list[Result]:
    """They are cancelled at the deadline, or with the task's job. Their pages count as that job's."""
    context = task.context
    for job_id in job_ids:
        while not lifecycle.wait(context, job_id, _CANCEL_POLL_S):
            if task.is_cancelled() or time.monotonic() > deadline:
                for each in job_ids:
                    lifecycle.cancel(context, each)
        with context.database.begin() as db:
            visits.inherit(db, task.row.subject, job_id)
    return [lifecycle.view(context, job_id) for job_id in job_ids]
