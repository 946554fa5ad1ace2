"""Pages, their versions and aliases, and the raw files beside them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Label,
    Select,
    any_,
    bindparam,
    case,
    delete,
    func,
    select,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from store.rows import Record, among, unnested
from store.search import catalog
from store.tables import aliases, files, pages, site_pages, sites, versions

_RESPONSE_INFO = ("url", "checked_at", "etag", "last_modified", "content_type", "is_private")
_IS_THERE = pages.c.version_id.is_not(None)

_BY_KEY_OR_ALIAS = union_all(
    select(pages.c.url, func.least(aliases.c.checked_at, pages.c.checked_at), *pages.c[_RESPONSE_INFO[2:]])
    .join_from(aliases, pages)
    .where(aliases.c.key == bindparam("key"), _IS_THERE),
    select(*pages.c[_RESPONSE_INFO]).where(pages.c.key == bindparam("key"), _IS_THERE),
).limit(1)

# These run for every page of a crawl, and building a statement takes longer than running it.
_NEW_PAGE, _NEW_VERSION = insert(pages), insert(versions)
_UPSERT_PAGES = {
    are_current: _NEW_PAGE.on_conflict_do_update(
        index_elements=["key"], set_={name: _NEW_PAGE.excluded[name] for name in names}
    ).returning(pages.c.key, pages.c.id)
    for are_current, names in ((True, _RESPONSE_INFO), (False, ("key",)))
}
# The update changes nothing, but makes the statement return a version that is there already.
_UPSERT_VERSIONS = _NEW_VERSION.on_conflict_do_update(
    index_elements=["page_id", "digest"], set_={"sha256": _NEW_VERSION.excluded.sha256}
).returning(versions.c.page_id, versions.c.id)
_SET_VERSIONS = (
    update(pages)
    .where(versions.c.id == any_(bindparam("ids")), pages.c.id == versions.c.page_id)
    .where(pages.c.version_id.is_distinct_from(versions.c.id))
    .values(version_id=versions.c.id)
)


class NewVersion(NamedTuple):
    key: str
    info: Mapping[str, Any]
    columns: Mapping[str, Any]
    is_current: bool  # one that is not, such as a selection, leaves its page as it is


def _of_its_site(value: ColumnElement[Any], label: str) -> Label[Any]:
    """A value from the innermost site that holds the page, or null."""
    holders = select(value).join_from(sites, site_pages).where(site_pages.c.page_id == pages.c.id)
    return holders.order_by(func.length(sites.c.folder).desc()).limit(1).scalar_subquery().label(label)


site_name = _of_its_site(sites.c.name, "site")
site_health = _of_its_site(
    func.jsonb_build_object(
        "state", sites.c.state, "cause", sites.c.cause, "last_good_at", sites.c.last_good_at
    ),
    "site_health",
)


def find(db: Connection, key: str) -> Record | None:
    """The response info of the page that this key last redirected to, or else of the page itself."""
    return db.execute(_BY_KEY_OR_ALIAS, {"key": key}).first()


def known_keys(db: Connection, keys: Collection[str]) -> set[str]:
    """Those for which `find` may have a page."""
    found = (select(table.c.key).where(among(table.c.key, keys)) for table in (pages, aliases))
    return set(db.scalars(union_all(*found)))


def reader_version(db: Connection, key: str) -> int | None:
    """Of the readers that made the page's current version."""
    current = select(versions.c.reader_version).join(pages, pages.c.version_id == versions.c.id)
    version: int | None = db.scalar(current.where(pages.c.key == key))
    return version


def etags(db: Connection, keys: Sequence[str], least_reader_version: int) -> dict[str, str]:
    """Of the stored pages among these. It is empty for one that older readers made."""
    etag = case((versions.c.reader_version >= least_reader_version, pages.c.etag), else_="")
    current = select(pages.c.key, etag).join(versions, versions.c.id == pages.c.version_id)
    return dict(db.execute(current.where(among(pages.c.key, keys))).all())


def save(db: Connection, new: Sequence[NewVersion]) -> dict[str, int]:
    """Returns the versions' ids by key. No key may be given twice."""
    page_ids: dict[str, int] = {}
    # In the order of their keys, so that two crawls lock pages in the same order.
    for are_current, run in groupby(sorted(new, key=lambda each: each.key), lambda each: each.is_current):
        rows = [{"key": each.key, **each.info} for each in run]
        page_ids.update(db.execute(_UPSERT_PAGES[are_current], rows).all())
    if not page_ids:
        return {}
    rows = [{"page_id": page_ids[each.key], **each.columns} for each in new]
    by_page: dict[int, int] = dict(db.execute(_UPSERT_VERSIONS, rows).all())
    ids = {key: by_page[page_id] for key, page_id in page_ids.items()}
    if current := [ids[each.key] for each in new if each.is_current]:
        db.execute(_SET_VERSIONS, {"ids": current})
    return ids


def make_current(db: Connection, version_id: int, info: Mapping[str, Any]) -> None:
    """Make a stored version its page's current one."""
    page_id = select(versions.c.page_id).filter_by(id=version_id).scalar_subquery()
    changed = update(pages).where(pages.c.id == page_id).values(version_id=version_id, **info)
    drop_aliases(db, db.scalars(changed.returning(pages.c.key)).all())


def confirm(db: Connection, checked_at: Mapping[str, datetime]) -> dict[str, int]:
    """Record that stored pages were unchanged at these times, and return their versions by key."""
    if not checked_at:
        return {}
    given = unnested(pages, [{"key": key, "checked_at": at} for key, at in sorted(checked_at.items())])
    confirmed = (
        update(pages)
        .where(pages.c.key == given.c.key, _IS_THERE)
        .values(checked_at=func.greatest(pages.c.checked_at, given.c.checked_at))
    )
    return dict(db.execute(confirmed.returning(pages.c.key, pages.c.version_id)).all())


def save_aliases(db: Connection, key: str, alias_keys: Iterable[str]) -> None:
    for alias_key in sorted(set(alias_keys) - {key}):
        alias = insert(aliases).values(
            key=alias_key, page_id=select(pages.c.id).filter_by(key=key).scalar_subquery()
        )
        changed = {"page_id": alias.excluded.page_id, "checked_at": func.now()}
        db.execute(alias.on_conflict_do_update(index_elements=["key"], set_=changed))


def drop_aliases(db: Connection, keys: Sequence[str]) -> None:
    if keys:
        db.execute(delete(aliases).where(among(aliases.c.key, keys)))


def mark_gone(db: Connection, keys: Sequence[str]) -> None:
    """The pages leave all searches. Versions that results cite stay."""
    if keys:
        gone = (
            update(pages).where(among(pages.c.key, keys)).values(version_id=None, catalogued_version_id=None)
        )
        page_ids = db.scalars(gone.returning(pages.c.id)).all()
        catalog.clear(db, page_ids)
        db.execute(delete(site_pages).where(among(site_pages.c.page_id, page_ids)))


def exclude_from_search(db: Connection, version_id: int) -> None:
    """Leave a version that cannot be catalogued out of all searches, and try it no more."""
    passed = update(pages).filter_by(version_id=version_id)
    passed = passed.values(catalogued_version_id=version_id, passage_count=0)
    catalog.clear(db, db.scalars(passed.returning(pages.c.id)).all())


def any_stored(db: Connection, where: ColumnElement[bool]) -> bool:
    return bool(db.scalar(select(select(pages.c.id).where(where, _IS_THERE).exists())))


def link_urls(db: Connection, keys: Sequence[str]) -> Sequence[Record]:
    current = select(pages.c.url, versions.c.link_urls).join(versions, versions.c.id == pages.c.version_id)
    return db.execute(current.where(among(pages.c.key, keys))).all()


def link_urls_by_id(db: Connection, page_ids: Sequence[int]) -> Sequence[bytes]:
    current = select(versions.c.link_urls).join(pages, versions.c.id == pages.c.version_id)
    return db.scalars(current.where(among(pages.c.id, page_ids))).all()


def hashes(db: Connection, version_ids: Iterable[int | None]) -> dict[int | None, str]:
    found = select(*versions.c["id", "sha256"]).where(among(versions.c.id, version_ids))
    return dict(db.execute(found).all())


def read_versions(db: Connection, ids: Iterable[int], *, with_links: bool = False) -> dict[int, Record]:
    found = db.execute(_versions(with_links).where(among(versions.c.id, ids)))
    return {row.version_id: row for row in found}


def current_version(db: Connection, key: str) -> Record | None:
    current = _versions(with_links=True).where(pages.c.key == key, versions.c.id == pages.c.version_id)
    return db.execute(current).first()


def version_sizes(db: Connection, ids: Iterable[int]) -> dict[int, int]:
    """In bytes of Markdown."""
    sizes = select(versions.c.id, func.octet_length(versions.c.markdown)).where(among(versions.c.id, ids))
    return dict(db.execute(sizes).all())


def stored_before(db: Connection, ids: Iterable[int], moment: datetime) -> set[int]:
    """Those of these versions that the store held by then."""
    return set(
        db.scalars(select(versions.c.id).where(among(versions.c.id, ids), versions.c.created_at < moment))
    )


def read_current(db: Connection, where: ColumnElement[bool]) -> Iterator[Record]:
    """Streams, so `db` must be in a transaction."""
    current = (
        _versions(with_links=False).where(where, versions.c.id == pages.c.version_id).order_by(pages.c.key)
    )
    return iter(db.execute(current, execution_options={"yield_per": 50}))


def titles(
    db: Connection, where: ColumnElement[bool], words: Sequence[str], limit: int, offset: int
) -> Sequence[Record]:
    """The pages that have each of the words in their title or URL, in the order of their URLs."""
    name = versions.c.title.concat(" ").concat(pages.c.url)
    found = (
        select(*pages.c["id", "url", "checked_at"], versions.c.title)
        .join(versions, versions.c.id == pages.c.version_id)
        .where(where, *(name.icontains(word, autoescape=True) for word in words))
    )
    return db.execute(found.order_by(pages.c.key).limit(limit).offset(offset)).all()


def states(db: Connection, keys: Iterable[str]) -> dict[str, Record]:
    """When each page was last checked, and what it was then."""
    current = (
        select(pages.c.key, pages.c.checked_at, pages.c.version_id, versions.c.sha256)
        .join(versions, versions.c.id == pages.c.version_id)
        .where(among(pages.c.key, keys))
    )
    return {row.key: row for row in db.execute(current)}


def get_file(db: Connection, key: str) -> Record | None:
    return db.execute(select(*files.c[_RESPONSE_INFO], files.c.body).where(files.c.key == key)).first()


def save_file(db: Connection, key: str, info: Mapping[str, Any], body: bytes | None) -> None:
    file = insert(files).values(key=key, body=body, **info)
    db.execute(file.on_conflict_do_update(index_elements=["key"], set_=dict(file.excluded)))


def _versions(with_links: bool) -> Select[*tuple[Any, ...]]:
    columns = versions.c["page_id", "sha256", "title", "markdown", "outline"]
    links = [versions.c.links] if with_links else []
    about = pages.c["url", "checked_at", "content_type"]
    return select(
        versions.c.id.label("version_id"), *columns, *links, *about, site_name, site_health
    ).join_from(versions, pages)
