"""Ask a watched goal again, and record what has changed in its answer."""

from functools import partial

from sqlalchemy import func

from store import watches
from store.rows import Record
from workers.context import AppContext, TaskContext
from workers.jobs import lifecycle
from workers.models.requests import CrawlRequest, Request
from workers.models.results import Passage, Result
from workers.tasks import registry
from workers.watches.diff import answering, compare
from workers.watches.verify import RunJob, look_for


@registry.task("watch", time_limit_s=3600)
def check_watch(task: TaskContext, watch_id: str) -> None:
    with task.context.database.connect() as db:
        watch = watches.get(db, watch_id)
    if watch:
        check(task.context, watch, partial(_run_job, task, watch.is_trusted))


def check(context: AppContext, watch: Record, run_job: RunJob) -> Result:
    """The first run that reaches the site only takes note of the answer."""
    request = CrawlRequest.model_validate({**watch.request, "max_age": 0})
    sightings = look_for(
        context, run_job, [Passage.model_validate(passage) for passage in watch.answer or []]
    )
    result = run_job(request)
    with context.database.begin() as db:
        snapshots = lifecycle.snapshots(db, result.id)
        outage = next((s.problem.message for s in sightings if s.problem), None) or _outage(result)
        if outage or any(snapshot.is_stale for snapshot in snapshots):
            watches.change(db, watch.id, last_run_at=func.now(), last_error=outage or "The site is down.")
            return result
        earlier = []
        if watch.last_job_id:  # that run may have read fewer pages than the store already held
            earlier = lifecycle.snapshots(db, watch.last_job_id) + lifecycle.snapshots(
                db, result.id, watch.last_run_at
            )
        found = answering(result, snapshots)
        answer, changes = (found, []) if watch.answer is None else compare(sightings, found, earlier)
        noted = {
            "answer": [passage.model_dump() for passage in answer],
            "last_job_id": result.id,
            "last_error": None,
        }
        if watches.change(db, watch.id, last_run_at=func.now(), **noted):
            watches.record(db, watch.id, changes)
        lifecycle.cite(db, answer)
    return result


def _outage(result: Result) -> str | None:
    if result.error:
        return result.error.message
    return "The run was cancelled." if result.status == "cancelled" else None


def _run_job(task: TaskContext, is_trusted: bool, request: Request) -> Result:
    job_id = lifecycle.submit(task.context, request, is_trusted=is_trusted)
    while not lifecycle.wait(task.context, job_id, 0.5):
        task.check()
    return lifecycle.view(task.context, job_id)
