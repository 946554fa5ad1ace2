"""Make a batch of a site's new pages searchable. After the last one, finish the job and ask for vectors."""

from store import pruning, sites, visits
from store.rows import Record
from store.search import catalog
from workers.context import TaskContext
from workers.crawling.crash_isolation import try_each_page
from workers.jobs.lifecycle import finish_in
from workers.jobs.state import CrawlSummary, JobState
from workers.models.results import Result, SiteHealth
from workers.pages import steps
from workers.pages.site_health import state_after
from workers.retrieval.cataloguing import BATCH, catalogue, entry_of
from workers.tasks import registry


@registry.task("catalog", time_limit_s=1800)
def catalog_pages(task: TaskContext, job_id: str) -> None:
    job = task.open_job(job_id)
    if job is None:
        return
    database = task.context.database
    try_each_page(task, entry_of)
    with database.connect() as db:
        visits.pass_searchable(db, job.id)
        batch = visits.having(db, job.id, ["stored"], limit=BATCH)
    if batch:
        catalogue(database, [visit.version_id for visit in batch])
        with task.transaction() as transaction:
            visits.change(transaction.db, [visit.id for visit in batch], state="ranked")
            transaction.enqueue("catalog", job.id, job.id)
    elif summary := JobState.of(job).summary:
        _finish(task, job, summary)


def _finish(task: TaskContext, job: Record, summary: CrawlSummary) -> None:
    context = task.context
    with context.database.connect() as db:
        stats, _ = steps.stored_stats(db, job.id, are_named=False)
        site = sites.find(db, id=job.site_id)
        if stats.pages_fetched > BATCH:
            catalog.tidy(db)
    stats.stopped_because = summary.stopped_because
    result = Result(id=job.id, kind="index", status="done", site=site.name if site else None, stats=stats)
    if stats.stopped_because == "cancelled":
        result.status = "cancelled"
    with context.transaction() as transaction:
        if site and result.status == "done":
            site = sites.set_state(transaction.db, site.id, *state_after(stats))
            result.site_health = SiteHealth.model_validate(site, from_attributes=True)
        finish_in(transaction.db, result)
        if site and result.status == "done":
            pruning.drop_earlier_frontiers(transaction.db, site.id, job.id)
            transaction.enqueue("embed", sites.lacking_vectors(context.embedders, site.id), job.id)
