"""Run a goal's spider, or that of known pages, and send its page items to be ranked."""

from crawler.document import Document, ReadOptions
from crawler.errors import CrawlError, Gone
from crawler.frontier.frontier import Visit
from crawler.items import Page, Source
from crawler.spiders.base import MAX_CRASHES
from crawler.urls import page_key
from store import jobs, pages, visits
from workers.context import TaskContext
from workers.crawling.jev import Jev
from workers.crawling.run_crawl import terms_for, walk
from workers.crawling.scorer_budget import PostgresScorerBudget
from workers.jobs.state import JobState
from workers.models.requests import CrawlRequest, FetchRequest, LiveRequest, stored_request
from workers.models.results import Step
from workers.pages import steps
from workers.pages.snapshots import PostgresPageCache, document_of, save_pages
from workers.tasks import registry

_MOMENT_S = 0.2


@registry.task("crawl", time_limit_s=300)
def crawl_pages(task: TaskContext, job_id: str) -> None:
    job = task.open_job(job_id)
    if job is None or JobState.of(job).summary:
        return
    request = stored_request(job.request)
    assert isinstance(request, LiveRequest)
    context = task.context
    terms = terms_for(
        request,
        context.web,
        PostgresPageCache(context.database),
        asked_at=job.created_at,
        is_trusted=job.is_trusted,
        is_cancelled=task.is_cancelled,
    )
    journal = StoredJournal(task, request, keeps_current=terms.reading == ReadOptions())
    jev = Jev.chosen_by(request, context.options.remote, PostgresScorerBudget(context.database, job.id))
    ending = walk(request, terms, journal, JobState.of(job).leads or (), jev)
    with context.transaction() as transaction:
        visits.drop_open(transaction.db, job.id)
        JobState(summary=ending).save(transaction.db, job.id)
        transaction.enqueue("rank", job.id, job.id)


class StoredJournal:
    """A second run of the job walks the same way: it finds its pages stored, and their verdicts given."""

    def __init__(self, task: TaskContext, request: LiveRequest, *, keeps_current: bool) -> None:
        self._context = task.context
        self._job_id = task.row.subject
        self._request = request
        self._keeps_current = keeps_current
        self._windows = 0
        self.crashes: dict[str, int] = {}
        if task.row.crashes:
            with self._context.database.connect() as db:
                earlier = visits.having(db, self._job_id, ["open", "failed"])
            self.crashes = {
                row.url: MAX_CRASHES if row.code == "crashed" else row.attempts for row in earlier
            }

    def begin(self, visit: Visit) -> None:
        with self._context.database.connect() as db:
            visits.begin(db, self._job_id, steps.row_of(steps.step_of(visit, "open")))

    def keep(self, visit: Visit, page: Page) -> Document:
        with self._context.database.begin() as db:
            version_id = save_pages(db, [page], are_current=self._keeps_current).get(page_key(page.url))
            if version_id is None:
                raise CrawlError(
                    "forgotten", f"{page.url} was forgotten while it was read. Ask again.", page.url
                )
            document = page.document or document_of(
                pages.read_versions(db, [version_id], with_links=True)[version_id]
            )
            step = steps.read_step(visit, page.source, document)
            visits.settle(
                db, self._job_id, [steps.row_of(step, window=self._windows + 1, version_id=version_id)]
            )
        return document

    def keep_index(self, visit: Visit, source: Source) -> None:
        self._settle(steps.step_of(visit, "consulted", source=source))

    def lose(self, visit: Visit, error: CrawlError) -> None:
        if isinstance(error, Gone):
            with self._context.database.begin() as db:
                pages.mark_gone(db, [page_key(error.url or visit.url)])
        if error.code != "abandoned" or isinstance(self._request, FetchRequest):
            self._settle(steps.lost_step(visit, error))

    def close_window(self) -> int:
        self._windows += 1
        with self._context.transaction() as transaction:
            jobs.close_window(transaction.db, self._job_id, self._windows)
            transaction.enqueue("rank", self._job_id, self._job_id)
        return self._windows

    def verdict(self, window: int) -> str | None:
        if not isinstance(self._request, CrawlRequest):
            return "uncertain"

        def look() -> str | None:
            with self._context.database.connect() as db:
                verdicts = JobState.load(db, self._job_id).verdicts
            return verdicts[window - 1] if window <= len(verdicts) else None

        return self._context.notifier.wait(self._job_id, look, _MOMENT_S)

    def _settle(self, step: Step) -> None:
        with self._context.database.connect() as db:
            visits.settle(db, self._job_id, [steps.row_of(step)])
