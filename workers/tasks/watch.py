"""Ask a watched goal again, and record what has changed in its answer."""

from functools import partial

from sqlalchemy import func

from store import watches
from store.rows import Record
from workers import jobs
from workers.answers import answering, compare
from workers.requests import CrawlRequest, Request
from workers.results import Passage, Result
from workers.services import Services
from workers.tasks import Run
from workers.verifying import RunJob, look_for


def run(run: Run) -> None:
    with run.services.database.connect() as db:
        watch = watches.get(db, run.task.subject)
    if watch:
        check(run.services, watch, partial(_run_job, run, watch.is_trusted))


def check(services: Services, watch: Record, run_job: RunJob) -> Result:
    """The first run that reaches the site only takes note of the answer."""
    request = CrawlRequest.model_validate({**watch.request, "max_age": 0})
    sightings = look_for(
        services, run_job, [Passage.model_validate(passage) for passage in watch.answer or []]
    )
    result = run_job(request)
    with services.database.begin() as db:
        copies = jobs.copies(db, result.id)
        outage = next((s.problem.message for s in sightings if s.problem), None) or _outage(result)
        if outage or any(copy.is_stale for copy in copies):
            watches.change(db, watch.id, last_run_at=func.now(), last_error=outage or "The site is down.")
            return result
        earlier = []
        if watch.last_job_id:  # that run may have read fewer pages than the store already held
            earlier = jobs.copies(db, watch.last_job_id) + jobs.copies(db, result.id, watch.last_run_at)
        found = answering(result, copies)
        answer, changes = (found, []) if watch.answer is None else compare(sightings, found, earlier)
        noted = {
            "answer": [passage.model_dump() for passage in answer],
            "last_job_id": result.id,
            "last_error": None,
        }
        if watches.change(db, watch.id, last_run_at=func.now(), **noted):
            watches.record(db, watch.id, changes)
        jobs.cite(db, answer)
    return result


def _outage(result: Result) -> str | None:
    if result.error:
        return result.error.message
    return "The run was cancelled." if result.status == "cancelled" else None


def _run_job(run: Run, is_trusted: bool, request: Request) -> Result:
    job_id = jobs.submit(run.services, request, is_trusted=is_trusted)
    while not jobs.wait(run.services, job_id, 0.5):
        run.check()
    return jobs.view(run.services, job_id)
