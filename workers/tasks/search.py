"""Ask the search providers, and send their hits to be ranked."""

from store import jobs
from workers.models.requests import SearchRequest
from workers.queue.task_context import TaskContext
from workers.search.providers import find_once


def run(task: TaskContext) -> None:
    job = task.open_job()
    if job is None or "found" in job.notes:
        return
    found = find_once(task.context, SearchRequest.model_validate(job.request), job.created_at).or_raise()
    with task.context.transaction() as transaction:
        jobs.change(transaction.db, job.id, {"found": found.model_dump()})
        transaction.submit("rank_hits", job.id, job.id)
