"""Writes to the searchable form of pages: passages, their BM25 postings and their vectors."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from store.rows import Record, among, copy_into
from store.tables import pages, passages, postings, sketches, vectors, versions

is_behind = pages.c.version_id.is_distinct_from(pages.c.catalogued_version_id)


@dataclass(frozen=True, slots=True)
class Entry:
    """One page's passages, each as the columns of `passages` after `page_id`, and each one's term weights."""

    page_id: int
    version_id: int
    passages: Sequence[Sequence[Any]]
    weights: Sequence[Mapping[str, float]]


def term_id(term: str) -> int:
    return zlib.crc32(term.encode()) >> 1


def signs(vector: np.ndarray) -> str:
    """A vector's sketch, as a bit string."""
    return str(((vector > 0) + ord("0")).astype(np.uint8).tobytes().decode())


def behind(db: Connection, where: ColumnElement[bool], limit: int) -> Sequence[int]:
    """Current versions that are not searchable yet. Changed pages come first, as they hide their old text."""
    changed_first = pages.c.catalogued_version_id.is_(None), pages.c.checked_at.desc()
    return db.scalars(
        select(pages.c.version_id).where(where, is_behind).order_by(*changed_first).limit(limit)
    ).all()


def replace(db: Connection, entries: Sequence[Entry]) -> None:
    """One transaction swaps a page's old passages for its new ones, unless the page has moved on."""
    current = select(pages.c.version_id).where(
        among(pages.c.id, [entry.page_id for entry in entries]), is_behind
    )
    wanted = set(db.scalars(current.order_by(pages.c.key).with_for_update(key_share=True)))
    entries = [entry for entry in entries if entry.version_id in wanted]
    page_ids = [entry.page_id for entry in entries]
    if not entries:
        return
    clear(db, page_ids)
    copy_into(db, passages, ((entry.page_id, *row) for entry in entries for row in entry.passages))
    copy_into(db, postings, (row for entry in entries for row in _postings(entry)))
    done = update(pages).where(among(pages.c.id, page_ids))
    db.execute(done.values(catalogued_version_id=pages.c.version_id, embedded_at=None))
    _sketch(db, page_ids)  # unchanged passages keep their vectors


def clear(db: Connection, page_ids: Sequence[int]) -> None:
    for table in (passages, postings, sketches):
        db.execute(delete(table).where(among(table.c.page_id, page_ids)))


def opening(db: Connection, page_id: int, count: int = 12) -> str:
    """Enough of a page to tell its language."""
    first = select(passages.c.text).filter_by(page_id=page_id).order_by(passages.c.ordinal).limit(count)
    return "".join(db.scalars(first))


def unembedded_ordinals(db: Connection, page_id: int, model: str) -> Sequence[int]:
    lacking = select(passages.c.ordinal).where(passages.c.page_id == page_id, _lacks_vector(model))
    return db.scalars(lacking).all()


def unembedded(
    db: Connection, page_id: int, model: str, ordinals: range = range(2**31 - 1)
) -> Sequence[Record]:
    catalogued = select(pages.c.catalogued_version_id).filter_by(id=page_id).scalar_subquery()
    title = select(versions.c.title).filter_by(id=catalogued).scalar_subquery().label("title")
    wanted = select(passages, title).where(passages.c.page_id == page_id, _lacks_vector(model))
    return db.execute(wanted.where(passages.c.ordinal.between(ordinals[0], ordinals[-1]))).all()


def keep_vectors(db: Connection, model: str, embeddings: Mapping[bytes, np.ndarray]) -> None:
    rows = [
        {"digest": digest, "model": model, "embedding": vector, "signs": signs(vector)}
        for digest, vector in sorted(embeddings.items(), key=lambda pair: pair[0])
    ]
    db.execute(insert(vectors).on_conflict_do_nothing(), rows)


def adopt_vectors(db: Connection, page_id: int, model: str | None) -> None:
    """Search the page by this model's vectors from now on, if they are all there. None: by no vectors."""
    db.execute(select(pages.c.id).filter_by(id=page_id).with_for_update(key_share=True))
    if model and unembedded_ordinals(db, page_id, model):
        return
    db.execute(update(pages).filter_by(id=page_id).values(vector_model=model, embedded_at=func.now()))
    db.execute(delete(sketches).filter_by(page_id=page_id))
    _sketch(db, [page_id])


def tidy(db: Connection) -> None:
    """After a batch, so that the first query need not wait for autovacuum."""
    db.exec_driver_sql("SELECT gin_clean_pending_list('ix_postings_terms')")
    db.exec_driver_sql("ANALYZE (SKIP_LOCKED) pages (id, key, version_id), site_pages, postings (page_id)")


def _lacks_vector(model: str) -> ColumnElement[bool]:
    return ~select(vectors.c.digest).filter_by(model=model, digest=passages.c.digest).exists()


def _postings(entry: Entry) -> Iterable[tuple[int, int, str, str]]:
    for ordinal, by_term in enumerate(entry.weights):
        weights = {term_id(term): weight for term, weight in by_term.items()}
        ids = sorted(weights)
        yield entry.page_id, ordinal, _array(ids), _array([int(1000 * weights[id]) for id in ids])


def _array(numbers: list[int]) -> str:
    """Postgres's own notation, which is far quicker to make than a list is to adapt."""
    return f"{{{str(numbers)[1:-1]}}}"


def _sketch(db: Connection, page_ids: Sequence[int]) -> None:
    known = (
        select(*passages.c["page_id", "ordinal", "digest"], vectors.c.signs)
        .join_from(pages, passages)
        .join(vectors, (vectors.c.digest == passages.c.digest) & (vectors.c.model == pages.c.vector_model))
        .where(among(pages.c.id, page_ids), pages.c.vector_model.is_not(None))
    )
    db.execute(insert(sketches).from_select(list(sketches.c), known))
