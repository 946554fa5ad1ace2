"""Read a search's best hits, and finish it with their passages."""

from workers import errands, hits
from workers.jobs import finish
from workers.requests import FetchRequest
from workers.results import Result
from workers.tasks import Run


def run(run: Run) -> None:
    job = run.open_job()
    if job is None:
        return
    # Whoever asked, these URLs came from the web.
    fetch = errands.start(run, FetchRequest.model_validate(job.notes["fetch"]), is_trusted=False)
    [read] = errands.collect(run, [fetch])
    finish(
        run.services, hits.concluded(run.services.ranker, Result.model_validate(job.notes["listed"]), read)
    )
