"""Rank a search's hits, and finish it or send the best to be read."""

from store import jobs
from workers import hits
from workers.jobs import finish
from workers.providers import Found
from workers.requests import SearchRequest
from workers.tasks import Run


def run(run: Run) -> None:
    job = run.open_job()
    if job is None or "listed" in job.notes:
        return
    services, request = run.services, SearchRequest.model_validate(job.request)
    listed = hits.ranked(services.ranker, job.id, request, Found.model_validate(job.notes["found"]))
    if run.is_called_off():
        listed.status, listed.stats.stopped_because = "cancelled", "cancelled"
    elif fetch := hits.reading(services.ranker, request, listed):
        with services.transaction() as transaction:
            jobs.change(transaction.db, job.id, {"listed": listed.model_dump(), "fetch": fetch.model_dump()})
            transaction.submit("read_hits", job.id, job.id)
        return
    finish(services, hits.concluded(services.ranker, listed))
