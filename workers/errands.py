"""Jobs that a task starts on behalf of its own, and waits for."""

import time
from collections.abc import Sequence

from store import visits
from workers import jobs
from workers.requests import Request
from workers.results import Result
from workers.tasks import Run

_GLANCE_S = 0.25


def start(run: Run, request: Request, *, is_trusted: bool) -> str:
    """A second run of the task finds the job that the first one started."""
    key = f"{run.task.subject}/{request.key}"
    return jobs.submit(run.services, request, is_trusted=is_trusted, idempotency_key=key)


def collect(run: Run, job_ids: Sequence[str], deadline: float = float("inf")) -> list[Result]:
    """They are cancelled at the deadline, or with the task's job. Their pages count as that job's."""
    services = run.services
    for job_id in job_ids:
        while not jobs.wait(services, job_id, _GLANCE_S):
            if run.is_called_off() or time.monotonic() > deadline:
                for each in job_ids:
                    jobs.cancel(services, each)
        with services.database.connect() as db:
            visits.inherit(db, run.task.subject, job_id)
    return [jobs.view(services, job_id) for job_id in job_ids]
