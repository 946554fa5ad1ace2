"""Sites, the pages that each holds, and conditions that pick pages by site or by URL."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    cast,
    delete,
    false,
    func,
    literal,
    or_,
    select,
    true,
    union,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from store.rows import Record, among, starts_with, unnested
from store.search.catalog import is_behind, lacks_vectors
from store.tables import jobs, page_changes, pages, site_pages, sites, staged_pages, versions, visits

PACE_SPAN = timedelta(minutes=2)
EVERYWHERE: ColumnElement[bool] = true()


def in_sites(site_ids: Collection[int]) -> ColumnElement[bool]:
    return pages.c.id.in_(select(site_pages.c.page_id).where(among(site_pages.c.site_id, site_ids)))


def in_site(site_id: int) -> ColumnElement[bool]:
    return pages.c.id.in_(select(site_pages.c.page_id).filter_by(site_id=site_id))


def under(key: str) -> ColumnElement[bool]:
    """A page and all pages below it. "/3.1" does not include "/3.11/"."""
    stem = key.rstrip("/")
    return (pages.c.key == stem) | starts_with(pages.c.key, f"{stem}/") | starts_with(pages.c.key, f"{stem}?")


def named_like(key: str) -> ColumnElement[bool]:
    """The pages of one folder whose names start alike."""
    return starts_with(pages.c.key, key) & (func.strpos(func.substr(pages.c.key, len(key) + 1), "/") == 0)


def at_versions(version_ids: Iterable[int]) -> ColumnElement[bool]:
    return among(pages.c.version_id, version_ids)


def is_public() -> ColumnElement[bool]:
    return ~pages.c.is_private


def awaits_its_batch() -> ColumnElement[bool]:
    """A page that a running `index` is about to catalogue."""
    batch = (
        select(visits.c.version_id)
        .join(jobs)
        .where(jobs.c.site_id.is_not(None), jobs.c.finished_at.is_(None))
    )
    return pages.c.version_id.in_(batch.where(visits.c.state == "stored", visits.c.version_id.is_not(None)))


def any_of(conditions: Sequence[ColumnElement[bool]]) -> ColumnElement[bool]:
    return or_(false(), *conditions)


def in_any(conditions: Sequence[ColumnElement[bool]]) -> ColumnElement[bool]:
    """As `any_of`, but each condition can use its own index, where an OR with a site would read all pages."""
    if len(conditions) == 1:
        return conditions[0]
    return pages.c.id.in_(union(*(select(pages.c.id).where(each).correlate(None) for each in conditions)))


def find(db: Connection, **columns: Any) -> Record | None:
    return db.execute(select(sites).filter_by(**columns).order_by(sites.c.id)).first()


def of_package(db: Connection, name: str) -> Sequence[Record]:
    return db.execute(
        select(sites).where(sites.c.package["name"].astext == name).order_by(sites.c.name)
    ).all()


def packages_holding(db: Connection, page_keys: Collection[str]) -> Sequence[Record]:
    """A row for each of these pages and each package's site that holds it."""
    found = (
        select(pages.c.url, sites.c.id, sites.c.name, sites.c.package)
        .select_from(sites)
        .join(site_pages)
        .join(pages)
    )
    return db.execute(
        found.where(among(pages.c.key, page_keys), sites.c.package.is_not(None)).order_by(sites.c.id)
    ).all()


def names(db: Connection) -> Sequence[str]:
    return db.scalars(select(sites.c.name).order_by(sites.c.name)).all()


def listed(db: Connection) -> Sequence[Record]:
    return db.execute(select(sites).order_by(sites.c.name)).all()


def lock_list(db: Connection) -> None:
    """Until the transaction ends, another caller of this waits."""
    db.execute(select(func.pg_advisory_xact_lock(func.hashtext("goalcrawl sites"))))


def tagged(db: Connection, tag: str) -> Sequence[str]:
    return db.scalars(select(sites.c.name).where(sites.c.tags.contains([tag])).order_by(sites.c.name)).all()


def tags(db: Connection) -> list[str]:
    return sorted({tag for found in db.scalars(select(sites.c.tags)) for tag in found})


def with_headers(db: Connection) -> Sequence[Record]:
    """The outermost first."""
    return db.execute(select(sites).where(sites.c.headers != {}).order_by(func.length(sites.c.key))).all()


def count_earlier(db: Connection, site_id: int, every: str) -> int:
    """The older sites that have this schedule."""
    return db.scalar(select(func.count()).where(sites.c.every == every, sites.c.id < site_id)) or 0


def folders(db: Connection) -> Sequence[Record]:
    """Each site's name and folder, the innermost first."""
    return db.execute(select(*sites.c["name", "folder"]).order_by(func.length(sites.c.folder).desc())).all()


def not_complete(db: Connection, where: ColumnElement[bool], site_ids: Collection[int]) -> Sequence[Record]:
    """The sites in any other state that have one of these ids, or hold a page that `where` selects."""
    holds_one = sites.c.id.in_(select(site_pages.c.site_id).join(pages).where(where))
    found = select(sites).where(sites.c.state != "complete", among(sites.c.id, site_ids) | holds_one)
    return db.execute(found.order_by(sites.c.name)).all()


def member_keys(db: Connection, keys: Collection[str], **site: Any) -> set[str]:
    """Those of these pages that are in a site with the given column values."""
    members = select(pages.c.key).select_from(sites).filter_by(**site).join(site_pages).join(pages)
    return set(db.scalars(members.where(among(pages.c.key, keys)))) if keys else set()


def set_state(db: Connection, site_id: int, state: str, cause: str, **columns: Any) -> Record:
    """Record how a crawl ended, and return the site."""
    good = {"last_good_at": func.now()} if state in ("complete", "partial") else {}
    changed = update(sites).filter_by(id=site_id).values(state=state, cause=cause, **good | columns)
    return db.execute(changed.returning(sites)).one()


def mark_interrupted(db: Connection, site_id: int) -> None:
    cause = "The last crawl was cancelled. Index the site again to resume it."
    db.execute(update(sites).filter_by(id=site_id, state="complete").values(state="partial", cause=cause))


def save(db: Connection, key: str, **columns: Any) -> Record:
    site = insert(sites).values(key=key, folder=key, **columns)
    return db.execute(site.on_conflict_do_update(index_elements=["key"], set_=columns).returning(sites)).one()


def lock(db: Connection, site_id: int) -> None:
    """Until the transaction ends, no crawl of the site can start."""
    db.execute(select(sites.c.id).filter_by(id=site_id).with_for_update())


def change(db: Connection, site_id: int, **columns: Any) -> None:
    db.execute(update(sites).filter_by(id=site_id).values(columns))


def due(db: Connection) -> Sequence[Record]:
    """Locked until the transaction ends, so that only one worker starts each."""
    found = select(sites, func.now().label("now")).where(sites.c.next_run_at <= func.now())
    return db.execute(found.with_for_update(skip_locked=True, key_share=True)).all()


def add_pages(db: Connection, site_id: int, depths: Mapping[int, int]) -> None:
    """Add pages to the site, or record their latest versions. `depths` is by version id."""
    if depths:
        given = unnested(site_pages, [{"version_id": id, "depth": depth} for id, depth in depths.items()])
        rows = select(literal(site_id), versions.c.page_id, given.c.depth, versions.c.id).join(
            given, versions.c.id == given.c.version_id
        )
        new = insert(site_pages).from_select(["site_id", "page_id", "depth", "version_id"], rows)
        latest = {"version_id": new.excluded.version_id}
        db.execute(new.on_conflict_do_update(index_elements=["site_id", "page_id"], set_=latest))


def remove_pages(db: Connection, site_id: int, page_ids: Sequence[int]) -> Sequence[str]:
    """Returns the keys of those that are in no other site."""
    db.execute(delete(site_pages).filter_by(site_id=site_id).where(among(site_pages.c.page_id, page_ids)))
    is_in_a_site = select(site_pages).where(site_pages.c.page_id == pages.c.id).exists()
    return db.scalars(select(pages.c.key).where(among(pages.c.id, page_ids), ~is_in_a_site)).all()


def memberships(
    db: Connection, site_id: int, keys: Collection[str], *, for_update: bool = False
) -> dict[str, Record]:
    """For each key, the page's current version, and the version and depth with which it is in the site."""
    membership = site_pages.c.version_id.label("site_version_id"), site_pages.c.depth
    found = (
        select(pages.c.id.label("page_id"), *pages.c["key", "version_id", "checked_at"], *membership)
        .add_columns(site_pages.c.site_id.is_not(None).label("is_member"))
        .outerjoin(site_pages, (site_pages.c.page_id == pages.c.id) & (site_pages.c.site_id == site_id))
        .where(among(pages.c.key, keys))
        .order_by(pages.c.key)
    )
    rows = db.execute(found.with_for_update(of=pages, key_share=True) if for_update else found)
    return {row.key: row for row in rows}


def formerly_in(site_id: int) -> ColumnElement[bool]:
    """Pages that are not searched, but have versions stored for this site's history or staged crawl."""
    staged = select(staged_pages.c.page_id).join(jobs).where(jobs.c.site_id == site_id)
    changed = select(page_changes.c.page_id).filter_by(site_id=site_id)
    return pages.c.version_id.is_(None) & (pages.c.id.in_(staged) | pages.c.id.in_(changed))


def lacking_vectors(models: Collection[str], site_id: int | None = None) -> Select[str]:
    """The ids, as text, of the sites' pages that these models have yet to embed."""
    in_scope = in_site(site_id) if site_id else pages.c.id.in_(select(site_pages.c.page_id))
    return (
        select(cast(pages.c.id, Text)).where(in_scope, ~is_behind, lacks_vectors(models)).order_by(pages.c.id)
    )


def overview(db: Connection, models: Collection[str], site_id: int | None = None) -> Sequence[Record]:
    counts = (
        select(
            func.count().label("pages"),
            func.count().filter(~is_behind & ~lacks_vectors(models)).label("pages_embedded"),
            func.count().filter(pages.c.embedded_at > func.now() - PACE_SPAN).label("lately_embedded"),
            (
                func.now()
                - func.min(pages.c.embedded_at).filter(pages.c.embedded_at > func.now() - PACE_SPAN)
            ).label("lately"),
            func.min(pages.c.checked_at).label("oldest_check_at"),
        )
        .join_from(site_pages, pages)
        .where(site_pages.c.site_id == sites.c.id)
        .lateral()
    )
    last_job = (
        select(jobs.c.id.label("job_id"), jobs.c.status, jobs.c.created_at.label("last_run_at"))
        .where(jobs.c.site_id == sites.c.id)
        .order_by(jobs.c.created_at.desc())
        .limit(1)
        .lateral()
    )
    found = select(sites, counts, last_job).join_from(sites, counts, true()).outerjoin(last_job, true())
    return db.execute((found.where(sites.c.id == site_id) if site_id else found).order_by(sites.c.name)).all()
