"""Rank a search's hits, and finish it or send the best to be read."""

from store import jobs
from workers.jobs.lifecycle import finish
from workers.models.requests import SearchRequest
from workers.queue.task_context import TaskContext
from workers.search import hits
from workers.search.providers import Found


def run(task: TaskContext) -> None:
    job = task.open_job()
    if job is None or "listed" in job.notes:
        return
    context, request = task.context, SearchRequest.model_validate(job.request)
    listed = hits.ranked(context.ranker, job.id, request, Found.model_validate(job.notes["found"]))
    if task.is_cancelled():
        listed.status, listed.stats.stopped_because = "cancelled", "cancelled"
    elif fetch := hits.reading(context.ranker, request, listed):
        with context.transaction() as transaction:
            jobs.change(transaction.db, job.id, {"listed": listed.model_dump(), "fetch": fetch.model_dump()})
            transaction.submit("read_hits", job.id, job.id)
        return
    finish(context, hits.concluded(context.ranker, listed))
