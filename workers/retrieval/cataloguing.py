"""Making stored pages searchable."""

from collections.abc import Iterable
from itertools import accumulate, groupby

from sqlalchemy import ColumnElement

from ranking.text.bm25 import saturated
from ranking.text.terms import terms
from store import pages
from store.database import Database
from store.search import catalog
from workers.pages.snapshots import PageSnapshot

BATCH = 24
GROUP_BYTES = 300_000  # of Markdown at once, since its terms take thirty times as much memory


def catalogue(database: Database, version_ids: Iterable[int]) -> None:
    with database.connect() as db:
        sizes = pages.version_sizes(db, version_ids)
    ends = accumulate(sizes.values())
    for _, group in groupby(zip(sizes, ends, strict=True), lambda pair: pair[1] // GROUP_BYTES):
        _catalogue(database, [id for id, _ in group])


def _catalogue(database: Database, version_ids: Iterable[int]) -> None:
    with database.connect() as db:
        rows = pages.read_versions(db, version_ids)
    entries = [entry_of(PageSnapshot.of_row(row), row.page_id, id) for id, row in rows.items()]
    with database.begin() as db:
        catalog.replace(db, entries)


def catch_up(database: Database, where: ColumnElement[bool], most: int) -> int:
    """A goal's pages are catalogued when first searched, which spares each crawl that time.

    Returns how many pages are still behind, counted up to `most`.
    """
    with database.connect() as db:
        behind = catalog.behind(db, where, 2 * most)
    for start in range(0, min(len(behind), most), BATCH):
        catalogue(database, behind[start : min(start + BATCH, most)])
    return len(behind[most:])


def entry_of(snapshot: PageSnapshot, page_id: int = 0, version_id: int = 0) -> catalog.Entry:
    candidates = list(snapshot.candidates())
    rows = [
        (
            c.ordinal,
            c.digest,
            c.start,
            c.text,
            list(c.heading_path),
            c.anchor,
            c.prefix,
            c.suffix,
            c.kind,
            c.addresses_ai,
        )
        for c in candidates
    ]
    return catalog.Entry(page_id, version_id, rows, [saturated(terms(c.search_text)) for c in candidates])
