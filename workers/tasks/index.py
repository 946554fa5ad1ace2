"""Crawl one slice of a whole site, and queue the next."""

from collections.abc import Sequence
from typing import Any

from crawler.errors import CrawlError, Gone, Redirected
from crawler.frontier.frontier import Visit
from crawler.frontier.scope import Scope
from crawler.items import Page
from crawler.spiders.site import Find, Outcome, SiteSpider
from crawler.urls import family_of, page_key
from store import pages, sites, visits
from store.rows import Record
from workers.context import Interrupted, TaskContext
from workers.crawling.run_crawl import terms_for
from workers.jobs.state import CrawlSummary, JobState
from workers.models.requests import IndexRequest
from workers.models.results import Step
from workers.pages import steps
from workers.pages.snapshots import PostgresPageCache, save_pages, unpack
from workers.queue.outbox import Transaction
from workers.tasks import registry

MAX_BACKLOG = 200  # pages stored and not yet searchable, past which the spider waits


@registry.task("index", time_limit_s=600)
def index_site(task: TaskContext, job_id: str) -> None:
    job = task.open_job(job_id)
    if job is None or JobState.of(job).summary:
        return
    context, request = task.context, IndexRequest.model_validate(job.request)
    terms = terms_for(
        request,
        context.web,
        PostgresPageCache(context.database),
        asked_at=job.created_at,
        is_trusted=job.is_trusted,
        is_cancelled=task.is_cancelled,
    )
    scope = Scope(request.url, "host" if request.whole_host else "folder", request.include, request.exclude)
    spider = SiteSpider(terms, StoredLedger(task, job, request), scope, request.max_depth, request.sitemaps)
    try:
        stopped_because = "cancelled" if job.is_cancelled else context.web.crawl(spider)
    except Interrupted:
        with context.database.begin() as db:
            visits.put_back(db, job.id, "open")
        raise
    with context.transaction() as transaction:
        visits.put_back(transaction.db, job.id, "open")
        if stopped_because == "max_seconds":  # to the back of the lane, so that sites take turns
            transaction.enqueue("index", job.id, job.id)
        else:
            JobState(summary=CrawlSummary(stopped_because=stopped_because)).save(transaction.db, job.id)
            transaction.enqueue("catalog", job.id, job.id)


class StoredLedger:
    def __init__(self, task: TaskContext, job: Record, request: IndexRequest) -> None:
        self._context = task.context
        self._connect = task.context.database.connect
        self._job = job
        self._request = request
        with self._connect() as db:
            tally = visits.tally(db, job.id)
        spent = ("open", "failed", *visits.READ)
        self._pages_left = request.max_pages - sum(
            row.total for row in tally if row.state in spent and not row.is_index
        )

    def home(self) -> tuple[str, str] | None:
        return JobState.of(self._job).home

    def open(self, start: Outcome, scope: Scope, finds: Sequence[Find]) -> None:
        self._pages_left -= 1
        with self._context.transaction() as transaction:
            self._record(transaction, [Outcome(Visit(scope.start_url), start.result)], finds)
            JobState(home=(scope.start_url, scope.folder)).save(transaction.db, self._job.id)
            if self._job.site_id:
                sites.change(transaction.db, self._job.site_id, folder=scope.folder)

    def known_pages(self) -> list[Visit]:
        with self._connect() as db:
            return [Visit(url, depth) for url, depth in sites.held(db, self._job.site_id)]

    def suspects(self) -> list[tuple[Visit, int]]:
        with self._connect() as db:
            return [(_visit(row), row.attempts) for row in visits.having(db, self._job.id, ["open"])]

    def retry(self, visit: Visit) -> None:
        with self._connect() as db:
            visits.begin(db, self._job.id, steps.row_of(steps.step_of(visit, "open")))

    def take(self, count: int) -> list[Visit]:
        with self._connect() as db:
            taken = [
                _visit(row) for row in visits.take(db, self._job.id, max(min(count, self._pages_left), 0))
            ]
        self._pages_left -= sum(not visit.is_index for visit in taken)
        return taken

    def stored_links(self, unchanged: Sequence[Page]) -> dict[str, list[str]]:
        if not unchanged:
            return {}
        with self._connect() as db:
            rows = pages.link_urls(db, [page_key(page.url) for page in unchanged])
        return {row.url: unpack(row.link_urls) for row in rows}

    def record(self, outcomes: Sequence[Outcome], finds: Sequence[Find]) -> None:
        with self._context.transaction() as transaction:
            self._record(transaction, outcomes, finds)

    def is_ranking_behind(self) -> bool:
        with self._connect() as db:
            return visits.has_more_than(db, self._job.id, "stored", MAX_BACKLOG)

    def has_waiting(self) -> bool:
        with self._connect() as db:
            return visits.has_more_than(db, self._job.id, "waiting", 0)

    def _record(self, transaction: Transaction, outcomes: Sequence[Outcome], finds: Sequence[Find]) -> None:
        db, job = transaction.db, self._job
        read = [(outcome.visit, outcome.result) for outcome in outcomes if isinstance(outcome.result, Page)]
        versions = save_pages(db, [page for _, page in read], are_current=not self._request.keep_html)
        pages.mark_gone(db, [page_key(outcome.visit.url) for outcome in outcomes if _is_gone(outcome)])
        outcome_steps = list(map(_step, outcomes))
        self._pages_left += sum(step.state == "skipped" and not step.is_index for step in outcome_steps)
        visits.settle(
            db,
            job.id,
            [steps.row_of(step, version_id=versions.get(page_key(step.url))) for step in outcome_steps],
        )
        visits.offer(db, job.id, [_row(find) for find in finds if find.is_listed])
        linked = visits.offer(db, job.id, [_row(find) for find in finds if not find.is_listed])
        visits.end_the_endless(db, linked, self._request.max_similar)
        if job.site_id:
            depths = {versions.get(page_key(page.url)): visit.depth for visit, page in read}
            sites.hold(db, job.site_id, {id: depth for id, depth in depths.items() if id})
        transaction.enqueue("catalog", job.id, job.id)


def _visit(row: Record) -> Visit:
    return Visit(row.url, row.depth, row.parent, is_index=row.is_index)


def _step(outcome: Outcome) -> Step:
    visit, result = outcome.visit, outcome.result
    if isinstance(result, Page):
        return steps.read_step(visit, result.source, result.document)
    return (
        steps.lost_step(visit, result)
        if isinstance(result, CrawlError)
        else steps.step_of(visit, "consulted")
    )


def _is_gone(outcome: Outcome) -> bool:
    """A temporary redirect may be an outage's, and deletes nothing."""
    error = outcome.result
    return isinstance(error, Gone) or (isinstance(error, Redirected) and error.is_permanent)


def _row(find: Find) -> dict[str, Any]:
    visit = find.visit
    return {
        "key": steps.visit_key(visit.url),
        "url": steps.storable(visit.url),
        "depth": visit.depth,
        "parent": visit.parent,
        "is_index": visit.is_index,
        "family": None if find.refusal else family_of(visit.url),
        "state": "skipped" if find.refusal else "waiting",
        "code": find.refusal,
    }
