"""Read a search's best hits, and finish it with their passages."""

from workers.jobs import children
from workers.jobs.lifecycle import finish
from workers.models.requests import FetchRequest
from workers.models.results import Result
from workers.queue.task_context import TaskContext
from workers.search import hits


def run(task: TaskContext) -> None:
    job = task.open_job()
    if job is None:
        return
    # Whoever asked, these URLs came from the web.
    fetch = children.start(task, FetchRequest.model_validate(job.notes["fetch"]), is_trusted=False)
    [read] = children.collect(task, [fetch])
    finish(
        task.context, hits.concluded(task.context.ranker, Result.model_validate(job.notes["listed"]), read)
    )
