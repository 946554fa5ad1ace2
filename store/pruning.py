"""Deleting sites on request, and rows that have expired or are no longer referenced."""

from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, delete, func, select

from store.providers import KEEP_SEARCHES
from store.rows import among, starts_with
from store.search import catalog
from store.tables import (
    decisions,
    files,
    hosts,
    jobs,
    page_changes,
    pages,
    passages,
    searches,
    site_pages,
    sites,
    staged_pages,
    vectors,
    versions,
    visits,
)

_PRUNING_LOCK = 0x7072756E


def forget(db: Connection, site_id: int | None, where: ColumnElement[bool], folder: str) -> tuple[int, int]:
    """Delete a site, the pages `where` picks and the jobs in `folder`. Returns pages deleted and spared."""
    picked = db.scalars(select(pages.c.id).where(where)).all()
    db.execute(delete(sites).where(sites.c.id == site_id))
    is_held = select(site_pages).where(site_pages.c.page_id == pages.c.id).exists()
    page_ids = db.scalars(
        select(pages.c.id).where(among(pages.c.id, picked), ~is_held).with_for_update()
    ).all()
    scope = func.unnest(jobs.c.scopes).column_valued()
    looked_there = select(scope).where(func.starts_with(func.concat(scope, "/"), folder)).exists()
    cites_them = select(visits.c.job_id).join(versions).where(among(versions.c.page_id, page_ids))
    db.execute(delete(jobs).where(jobs.c.site_id.is_(None), looked_there | jobs.c.id.in_(cites_them)))
    catalog.clear(db, page_ids)
    db.execute(delete(pages).where(among(pages.c.id, page_ids)))
    db.execute(delete(files).where(starts_with(files.c.key, folder)))
    drop_unused_vectors(db)
    return len(page_ids), len(picked) - len(page_ids)


def prune(db: Connection, keep_jobs: timedelta) -> int:
    """Delete old jobs, but for each site's last, and then the versions that only they cited."""
    if not db.scalar(select(func.pg_try_advisory_xact_lock(_PRUNING_LOCK))):
        return 0
    later = jobs.alias("later")
    is_superseded = select(later).where(
        later.c.site_id == jobs.c.site_id, later.c.created_at > jobs.c.created_at
    )
    is_old = jobs.c.finished_at < func.now() - keep_jobs
    pruned = db.execute(
        delete(jobs).where(is_old, jobs.c.site_id.is_(None) | is_superseded.exists())
    ).rowcount
    db.execute(delete(page_changes).where(page_changes.c.job_id.in_(select(jobs.c.id).where(is_old))))
    is_current = (
        select(pages).where(pages.c.id == versions.c.page_id, pages.c.version_id == versions.c.id).exists()
    )
    is_cited = select(visits).where(visits.c.version_id == versions.c.id).exists()
    is_of_a_site = select(site_pages).where(
        site_pages.c.page_id == versions.c.page_id, site_pages.c.version_id == versions.c.id
    )
    references = staged_pages.c.version_id, *page_changes.c["old_version_id", "new_version_id"]
    unused = [~select(column).where(column == versions.c.id).exists() for column in references]
    db.execute(delete(versions).where(~is_current, ~is_cited, ~is_of_a_site.exists(), *unused))
    db.execute(delete(files).where(files.c.checked_at < func.now() - keep_jobs))
    db.execute(delete(decisions).where(decisions.c.made_at < func.now() - keep_jobs))
    db.execute(delete(searches).where(searches.c.claimed_until < func.now() - KEEP_SEARCHES))
    db.execute(delete(hosts).where(hosts.c.next_turn_at < func.now()))
    return pruned


def is_overdue(db: Connection, keep_jobs: timedelta) -> bool:
    """Well overdue, so that a user who runs no worker pays for pruning only now and then."""
    old = select(jobs.c.id).where(jobs.c.created_at < func.now() - keep_jobs * 1.1, jobs.c.site_id.is_(None))
    return db.scalar(old.where(jobs.c.finished_at.is_not(None)).limit(1)) is not None


def drop_earlier_frontiers(db: Connection, site_id: int, job_id: str) -> None:
    """A daily crawl of a large site would keep millions of rows, and the job's result summarises them."""
    earlier = select(jobs.c.id).where(jobs.c.site_id == site_id, jobs.c.id != job_id)
    db.execute(delete(visits).where(visits.c.job_id.in_(earlier)))
    db.execute(delete(staged_pages).where(staged_pages.c.job_id.in_(earlier)))


def drop_unused_vectors(db: Connection) -> None:
    is_used = (
        select(passages.c.digest)
        .join(pages)
        .where(passages.c.digest == vectors.c.digest)
        .where((pages.c.vector_model == vectors.c.model) | pages.c.embedded_at.is_(None))
    )
    db.execute(delete(vectors).where(~is_used.exists()))
