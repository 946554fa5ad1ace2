"""Ask the search providers, and send their hits to be ranked."""

from store import jobs
from workers.providers import find_once
from workers.requests import SearchRequest
from workers.tasks import Run


def run(run: Run) -> None:
    job = run.open_job()
    if job is None or "found" in job.notes:
        return
    found = find_once(run.services, SearchRequest.model_validate(job.request), job.created_at).or_raise()
    with run.services.transaction() as transaction:
        jobs.change(transaction.db, job.id, {"found": found.model_dump()})
        transaction.submit("rank_hits", job.id, job.id)
