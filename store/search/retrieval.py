"""Searching passages by vector, and reading the ones that a search has found."""

from collections.abc import Iterable, Sequence

import numpy as np
from sqlalchemy import Connection, cast, func, select, text
from sqlalchemy.dialects.postgresql import BIT

from store.pages import site_health, site_name
from store.rows import Record, among, unnested
from store.search import hnsw
from store.search.catalog import PassageKey, signs
from store.search.scope import Scope
from store.tables import pages, passages, sketches, vectors, versions

SKETCH_SHORTLIST = 500
LARGE_SCOPE = 50_000  # passages; fewer are scanned in about the time of an index search
LEAST_SHARE = 0.25  # of the store; the index is filtered after its search, and a smaller part gets too little

_STORED_SKETCHES = text("SELECT reltuples FROM pg_class WHERE oid = 'sketches'::regclass")


def wants_index(db: Connection, scope: Scope) -> bool:
    return scope.passages >= LARGE_SCOPE and scope.passages >= LEAST_SHARE * db.scalar(_STORED_SKETCHES)


def by_vector(
    db: Connection, scope: Scope, model: str, goal: np.ndarray, limit: int, *, use_index: bool = False
) -> list[PassageKey]:
    """The nearest by the Hamming distance of their sketches, then the best of those by whole vectors."""
    near = hnsw.nearest(db, signs(goal), scope, SKETCH_SHORTLIST) if use_index else []
    if len(near) < SKETCH_SHORTLIST:
        # Postgres's own operators, which the embedded server can run on any processor.
        distance = func.bit_count(sketches.c.signs.op("#")(cast(signs(goal), BIT(varying=True))))
        scan = select(*sketches.c["page_id", "ordinal", "digest"]).where(text(scope.holds("page_id")))
        near = db.execute(scan.order_by(distance, sketches.c.digest).limit(SKETCH_SHORTLIST)).all()
    likeness = {
        digest: goal @ vector
        for digest, vector in read_vectors(db, model, [row.digest for row in near]).items()
    }
    best = sorted(near, key=lambda row: -likeness.get(row.digest, -1))
    return [(row.page_id, row.ordinal) for row in best[:limit]]


def read_passages(db: Connection, keys: Iterable[PassageKey], version_ids: Sequence[int]) -> Sequence[Record]:
    """Only of these versions, in case a page has changed since it was found."""
    rows = [{"page_id": page_id, "ordinal": ordinal} for page_id, ordinal in sorted(keys)]
    if not rows:
        return []
    given = unnested(passages, rows)
    wanted = (passages.c.page_id == given.c.page_id) & (passages.c.ordinal == given.c.ordinal)
    # A subquery for each row, since a join is planned as one pass over all rows for each page.
    version = select(pages.c.catalogued_version_id).where(pages.c.id == passages.c.page_id).scalar_subquery()
    found = select(passages).join(given, wanted).where(among(version, version_ids))
    return db.execute(found.order_by(passages.c.page_id, passages.c.ordinal)).all()


def read_pages(db: Connection, ids: Iterable[int]) -> dict[int, Record]:
    about = select(
        *pages.c["id", "url", "checked_at", "version_id"],
        *versions.c["title", "sha256"],
        site_name,
        site_health,
    )
    current = about.join(versions, versions.c.id == pages.c.version_id).where(among(pages.c.id, ids))
    return {row.id: row for row in db.execute(current)}


def read_vectors(db: Connection, model: str, digests: Sequence[bytes]) -> dict[bytes, np.ndarray]:
    stored = select(vectors.c.digest, func.halfvec_send(vectors.c.embedding))
    found = db.execute(stored.where(vectors.c.model == model, among(vectors.c.digest, digests)))
    # The wire form is a header of four bytes, then big-endian halves.
    return {digest: np.frombuffer(wire, ">f2", offset=4).astype(np.float32) for digest, wire in found}
