"""What a re-crawl would change in its site. Nothing here is searched until it is published."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    case,
    delete,
    distinct,
    func,
    literal,
    or_,
    select,
    union,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from store.rows import Record, among, starts_with
from store.tables import pages, site_pages, staged_pages, versions, visits

_staged = staged_pages.c
_FEW_VISITS = 500
_KEY = ["job_id", "page_id"]


def stage(db: Connection, job_id: str, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        blank = dict.fromkeys(_staged.keys()) | {"job_id": job_id}
        new = insert(staged_pages)
        upsert = new.on_conflict_do_update(index_elements=_KEY, set_=dict(new.excluded))
        db.execute(upsert, [blank | dict(row) for row in rows])


def prepare_joins(db: Connection, visit_count: int) -> None:
    """Without statistics on a new job's rows, the planner expects few and joins in quadratic time."""
    if visit_count > _FEW_VISITS:
        db.exec_driver_sql("SET LOCAL enable_nestloop = off; SET LOCAL jit = off")


def stage_unreached(db: Connection, job_id: str, site_id: int, where: ColumnElement[bool]) -> None:
    """Mark for dropping the site's pages that `where` selects and that the crawl did not come upon."""
    db.execute(delete(staged_pages).filter_by(job_id=job_id, action="drop"))
    is_reached = _visit(job_id).where(
        func.coalesce(visits.c.code, "").not_in(["excluded", "scope", "robots", "duplicate"])
    )
    _stage_drops(db, job_id, _site_pages(site_id).where(where, ~is_reached.exists()))


def stage_redirected(db: Connection, job_id: str, site_id: int, *, only_if_replaced: bool) -> None:
    """Mark for dropping the site's pages that redirect temporarily."""
    redirected = _site_pages(site_id).where(_visit(job_id).filter_by(code="redirect").exists())
    if only_if_replaced:
        redirected = redirected.where(pages.c.id.in_(union(*_succeeded(job_id, site_id))))
    _stage_drops(db, job_id, redirected)


def spare(db: Connection, job_id: str, keys: Collection[str]) -> Sequence[int]:
    """Unmark those of these pages that the crawl did not come upon, and return their ids."""
    unreached = select(pages.c.id).where(among(pages.c.key, keys), ~_visit(job_id).exists())
    spared = (
        delete(staged_pages).filter_by(job_id=job_id, action="drop").where(_staged.page_id.in_(unreached))
    )
    return db.scalars(spared.returning(_staged.page_id)).all()


def unread_pages(db: Connection, job_id: str, site_id: int) -> Sequence[int]:
    """The site's pages that the crawl came upon but did not read, and that stay."""
    is_unread = _visit(job_id).where(
        or_(visits.c.state.in_(["failed", "skipped"]), visits.c.code == "needs_js")
    )
    return db.scalars(_site_pages(site_id).where(is_unread.exists(), ~_is_staged(job_id))).all()


def reject_copies(db: Connection, job_id: str, least: int, code: str, message: str) -> None:
    """Fail the pages that lost their own text or title to one that `least` of them have in common."""
    old, new = versions.alias("old"), versions.alias("new")
    replaced = (
        select(
            *_staged["page_id", "fingerprint", "old_fingerprint"], new.c.title, old.c.title.label("old_title")
        )
        .join_from(staged_pages, pages, pages.c.id == _staged.page_id)
        .join(old, old.c.id == pages.c.version_id)
        .join(new, new.c.id == _staged.version_id)
        .where(_staged.job_id == job_id, _staged.fingerprint.is_not(None))
        .cte("replaced")
    )

    def sharing(name: str) -> Select[int]:
        value, old_value = replaced.c[name], replaced.c[f"old_{name}"]
        shared = select(value).group_by(value).having(func.count(distinct(old_value)) >= least)
        return select(replaced.c.page_id).where(value.in_(shared.correlate(None)))

    copies = _staged.page_id.in_(union(sharing("fingerprint"), sharing("title")))
    rejected = delete(staged_pages).filter_by(job_id=job_id).where(copies).returning(_staged.version_id).cte()
    failed = update(visits).filter_by(job_id=job_id).where(visits.c.version_id == rejected.c.version_id)
    db.execute(failed.values(state="failed", source=None, version_id=None, code=code, message=message))


def outcomes(db: Connection, job_id: str, site_id: int) -> Sequence[Record]:
    """The site's pages, counted by their visit's `state` and `code` and their staged `action`."""
    kinds = visits.c.state, visits.c.code, _staged.action
    counted = (
        select(*kinds, func.count().label("total"))
        .join_from(site_pages, pages)
        .outerjoin(visits, (visits.c.job_id == job_id) & (visits.c.key == pages.c.key))
        .outerjoin(staged_pages, (_staged.job_id == job_id) & (_staged.page_id == pages.c.id))
    )
    return db.execute(counted.where(site_pages.c.site_id == site_id).group_by(*kinds)).all()


def count_added(db: Connection, job_id: str, site_id: int) -> int:
    return db.scalar(select(func.count()).select_from(_added(job_id, site_id).subquery())) or 0


def count_successors(db: Connection, job_id: str, site_id: int, old_folder: str, new_folder: str) -> int:
    """How many of the site's pages have a new page with their title, text or path in the folder."""
    added = _added(job_id, site_id).subquery()
    paths = select(func.substr(added.c.key, len(new_folder) + 1)).where(
        starts_with(added.c.key, new_folder), added.c.key != new_folder
    )
    has_same_path = func.substr(pages.c.key, len(old_folder) + 1).in_(paths)
    succeeded = union(_site_pages(site_id).where(has_same_path), *_succeeded(job_id, site_id))
    return db.scalar(select(func.count()).select_from(succeeded.subquery())) or 0


def next_batch(db: Connection, job_id: str, limit: int) -> Sequence[Record]:
    """Removals come last, so that a page that has moved answers throughout."""
    key = select(pages.c.key).where(pages.c.id == _staged.page_id).scalar_subquery()
    rows = select(staged_pages, key.label("key"))
    first = rows.where(_staged.job_id == job_id).order_by(_staged.page_id).limit(limit)
    return db.execute(first.where(_staged.action == "store")).all() or db.execute(first).all()


def unstage(db: Connection, job_id: str, page_ids: Sequence[int]) -> None:
    db.execute(delete(staged_pages).filter_by(job_id=job_id).where(among(_staged.page_id, page_ids)))


def await_cataloguing(db: Connection, job_id: str, version_ids: Sequence[int]) -> None:
    """Give the job a stored visit for each version, which the catalog task then makes searchable."""
    rows = (
        select(literal(job_id), pages.c.key, pages.c.url, literal(0), literal("stored"), versions.c.id)
        .join_from(versions, pages)
        .where(among(versions.c.id, version_ids))
    )
    new = insert(visits).from_select(["job_id", "key", "url", "depth", "state", "version_id"], rows)
    state = case((visits.c.state == "ranked", "stored"), else_=visits.c.state)
    db.execute(new.on_conflict_do_update(index_elements=["job_id", "key"], set_={"state": state}))


def _site_pages(site_id: int) -> Select[int]:
    return select(pages.c.id).join(site_pages).where(site_pages.c.site_id == site_id)


def _visit(job_id: str) -> Select[int]:
    return select(visits.c.id).where(visits.c.job_id == job_id, visits.c.key == pages.c.key)


def _is_staged(job_id: str) -> ColumnElement[bool]:
    return select(staged_pages).where(_staged.job_id == job_id, _staged.page_id == pages.c.id).exists()


def _stage_drops(db: Connection, job_id: str, page_ids: Select[int]) -> None:
    rows = page_ids.add_columns(literal(job_id), literal("drop"))
    db.execute(
        insert(staged_pages).from_select(["page_id", "job_id", "action"], rows).on_conflict_do_nothing()
    )


def _added(job_id: str, site_id: int) -> Select[*tuple[Any, ...]]:
    page, version, member = pages.alias(), versions.alias(), site_pages.alias()
    is_member = select(member).where(member.c.site_id == site_id, member.c.page_id == page.c.id).exists()
    return (
        select(page.c.key, version.c.title, version.c.sha256)
        .join_from(staged_pages, version, version.c.id == _staged.version_id)
        .join(page, page.c.id == _staged.page_id)
        .where(_staged.job_id == job_id, ~is_member)
    )


def _succeeded(job_id: str, site_id: int) -> list[Select[int]]:
    """The site's pages whose title, and those whose text, a new page has. With OR they would join slowly."""
    added = _added(job_id, site_id).subquery()
    titles = select(added.c.title).group_by(added.c.title).having(func.count() == 1, added.c.title != "")
    current = _site_pages(site_id).join(versions, versions.c.id == pages.c.version_id).correlate(None)
    return [
        current.where(versions.c.title.in_(titles)),
        current.where(versions.c.sha256.in_(select(added.c.sha256))),
    ]
