"""Hybrid search over stored passages. Both halves scan all that is in scope, so a filter costs no recall.

pgvector holds the vectors, but none of its operators is called: the embedded build compiles them for
AVX-512, and they crash Postgres on other processors.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from sqlalchemy import ColumnElement, Connection, case, cast, func, literal, select, union_all
from sqlalchemy.dialects.postgresql import BIT

from store.pages import site_health, site_name
from store.rows import Record, among, array_of, unnested
from store.search.catalog import is_behind, signs, term_id
from store.tables import pages, passages, postings, site_pages, sketches, vectors, versions

SiteFilter = tuple[int, int]  # a page's id and a passage's ordinal

SKETCH_SHORTLIST = 500


def searchable(where: ColumnElement[bool]) -> ColumnElement[bool]:
    """A page that has changed is left out until its new text is catalogued."""
    return where & pages.c.version_id.is_not(None) & ~is_behind


def page_ids(db: Connection, where: ColumnElement[bool]) -> Sequence[Record]:
    """The pages in scope, grouped by the state of their vectors."""
    in_a_site = pages.c.id.in_(select(site_pages.c.page_id)).label("in_a_site")
    lacks_vectors = pages.c.embedded_at.is_(None).label("lacks_vectors")
    scope = select(pages.c.id, pages.c.vector_model, lacks_vectors, in_a_site)
    found = scope.where(searchable(where)).subquery()
    state = found.c["vector_model", "lacks_vectors", "in_a_site"]
    return db.execute(select(*state, func.array_agg(found.c.id).label("ids")).group_by(*state)).all()


def frequencies(db: Connection, ids: Sequence[int], terms: Sequence[str]) -> tuple[int, dict[str, int]]:
    """How many passages these pages have, and how many of them hold each term."""
    scope = (
        select(func.unnest(array_of(pages.c.id, ids)).label("id")).cte("scope").prefix_with("MATERIALIZED")
    )
    last = select(func.max(passages.c.ordinal) + 1).where(passages.c.page_id == scope.c.id).scalar_subquery()
    # Here and below, "+ 0" keeps the planner to the index of terms, whatever it believes of the pages.
    counts = [select(literal(-1), func.sum(last)).select_from(scope)] + [
        select(literal(number), func.count())
        .select_from(postings)
        .where(postings.c.terms.contains([term_id(term)]), (postings.c.page_id + 0).in_(select(scope.c.id)))
        for number, term in enumerate(terms)
    ]
    found = {number: int(count or 0) for number, count in db.execute(union_all(*counts))}
    return found[-1], {term: found[number] for number, term in enumerate(terms)}


def by_terms(
    db: Connection, ids: Sequence[int], weights: Mapping[str, float], needed: Iterable[str], limit: int
) -> list[SiteFilter]:
    """The best by BM25, of the passages that hold at least one `needed` term."""
    score = sum((weight * _weight_of(term) for term, weight in weights.items()), start=literal(0.0))
    best = (
        select(postings.c.page_id, postings.c.ordinal)
        .where(
            postings.c.terms.overlap([term_id(term) for term in needed]), among(postings.c.page_id + 0, ids)
        )
        .order_by(score.desc(), postings.c.page_id, postings.c.ordinal)
    )
    return [(page_id, ordinal) for page_id, ordinal in db.execute(best.limit(limit))]


def by_vector(
    db: Connection, ids: Sequence[int], model: str, goal: np.ndarray, limit: int
) -> list[SiteFilter]:
    """The nearest by the Hamming distance of their sketches, then the best of those by whole vectors."""
    distance = func.bit_count(sketches.c.signs.op("#")(cast(signs(goal), BIT(varying=True))))
    nearest = select(sketches.c.page_id, sketches.c.ordinal, sketches.c.digest).where(
        among(sketches.c.page_id, ids)
    )
    near = db.execute(nearest.order_by(distance, sketches.c.digest).limit(SKETCH_SHORTLIST)).all()
    likeness = {
        digest: goal @ vector
        for digest, vector in read_vectors(db, model, [row.digest for row in near]).items()
    }
    best = sorted(near, key=lambda row: -likeness.get(row.digest, -1))
    return [(row.page_id, row.ordinal) for row in best[:limit]]


def read_passages(
    db: Connection, places: Iterable[SiteFilter], version_ids: Sequence[int]
) -> Sequence[Record]:
    """Only of these versions, in case a page has changed since it was found."""
    rows = [{"page_id": page_id, "ordinal": ordinal} for page_id, ordinal in sorted(places)]
    if not rows:
        return []
    given = unnested(passages, rows)
    wanted = (passages.c.page_id == given.c.page_id) & (passages.c.ordinal == given.c.ordinal)
    return db.execute(
        select(passages)
        .join(given, wanted)
        .join(pages)
        .where(among(pages.c.catalogued_version_id, version_ids))
        .order_by(passages.c.page_id, passages.c.ordinal)
    ).all()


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


def _weight_of(term: str) -> ColumnElement[int]:
    place = func.width_bucket(term_id(term), postings.c.terms)  # a binary search
    return case((postings.c.terms[place] == term_id(term), postings.c.weights[place]), else_=0)
