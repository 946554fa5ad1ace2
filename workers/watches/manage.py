"""Watches: added, listed, removed, and what they found."""

from collections.abc import Sequence
from datetime import datetime

from crawler.items import now
from crawler.urls import host_of, page_key
from store import sites, watches
from store.rows import Record
from workers.context import AppContext
from workers.crawling.sites import NO_SCHEDULER, is_scheduler_running
from workers.models.durations import next_run
from workers.models.errors import NotFound
from workers.models.requests import CrawlRequest, goal_key
from workers.models.results import Change, Watch


def add(context: AppContext, request: CrawlRequest, every: str, *, is_trusted: bool) -> Record:
    """A second call for the same goal and page, in any spelling of its URL, updates the first watch."""
    due, key = next_run(every, now()), watch_key(request)
    with context.database.connect() as db:
        same_goal = (
            row for row in watches.requests(db) if goal_key(row.request["goal"]) == goal_key(request.goal)
        )
        same = (row.request_key for row in same_goal if watch_key(CrawlRequest(**row.request)) == key)
        stored = request.model_dump(mode="json")
        return watches.keep(
            db, next(same, key), request=stored, is_trusted=is_trusted, every=every, next_run_at=due
        )


def listed(context: AppContext) -> list[Watch]:
    with context.database.connect() as db:
        notice = "" if is_scheduler_running(db) else NO_SCHEDULER
        return [
            Watch(
                id=row.id,
                url=row.request["url"],
                goal=row.request["goal"],
                every=row.every,
                last_run_at=row.last_run_at,
                next_run_at=row.next_run_at,
                last_error=row.last_error,
                passages=[passage for passage in row.answer or [] if not passage.get("is_gone")],
                notice=notice,
            )
            for row in watches.listed(db)
        ]


def remove(context: AppContext, watch_id: str) -> None:
    with context.database.connect() as db:
        if not (watch_id.isalnum() and watches.remove(db, watch_id)):
            raise _unknown(watch_id)


def changes(
    context: AppContext, since: datetime | None, after: int, watch_id: str | None, limit: int
) -> list[Change]:
    with context.database.connect() as db:
        if watch_id and not (watch_id.isalnum() and watches.get(db, watch_id)):
            raise _unknown(watch_id)
        rows = watches.changes_since(db, since, after, watch_id, limit)
        folders = sites.folders(db)
    return [
        Change(
            id=row.id,
            watch_id=row.watch_id,
            goal=row.goal,
            found_at=row.found_at,
            site=_site_of(row.change["url"], folders),
            **row.change,
        )
        for row in rows
    ]


def watch_key(request: CrawlRequest) -> str:
    return request.model_copy(update={"url": page_key(request.url).rstrip("/")}).key


def _site_of(url: str, folders: Sequence[Record]) -> str:
    return next((site.name for site in folders if page_key(url).startswith(site.folder)), host_of(url))


def _unknown(watch_id: str) -> NotFound:
    return NotFound("unknown_watch", f"There is no watch {watch_id[:40]!r}. `goalcrawl watches` lists them.")
