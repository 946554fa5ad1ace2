"""Writes to the searchable form of pages: passages, their BM25 postings and their vectors."""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, false, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from store.rows import Record, among, copy_into
from store.tables import pages, passages, postings, site_pages, sketches, vectors, versions

PassageKey = tuple[int, int]  # a page's id and a passage's ordinal

TOP_WEIGHT = 1600  # three times in a passage of average length, or twice in a short one

is_behind = pages.c.version_id.is_distinct_from(pages.c.catalogued_version_id)

_SAVE_VECTORS = text("""
    INSERT INTO vectors (digest, model, embedding, signs)
    SELECT digest, :model, CAST(vector AS halfvec), CAST(signs AS varbit)
    FROM unnest(CAST(:digests AS bytea[]), CAST(:vectors AS text[]), CAST(:signs AS text[]))
        AS given (digest, vector, signs)
    ON CONFLICT DO NOTHING
""")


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


def lacks_vectors(models: Collection[str]) -> ColumnElement[bool]:
    """Pages that these models have yet to embed."""
    if not models:
        return false()
    return pages.c.embedded_at.is_(None) | (
        pages.c.vector_model.is_not(None) & ~among(pages.c.vector_model, models)
    )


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
    site = select(func.min(site_pages.c.site_id)).where(site_pages.c.page_id == pages.c.id)
    count = select(func.count()).where(passages.c.page_id == pages.c.id)
    done = update(pages).where(among(pages.c.id, page_ids))
    done = done.values(
        catalogued_version_id=pages.c.version_id,
        embedded_at=None,
        shard=func.coalesce(site.scalar_subquery(), func.hashtext(func.split_part(pages.c.key, "/", 1))),
        passage_count=count.scalar_subquery(),
    )
    shards = {row.id: row.shard for row in db.execute(done.returning(*pages.c["id", "shard"]))}
    copy_into(db, postings, (row for entry in entries for row in postings_of(entry, shards[entry.page_id])))
    _sketch(db, page_ids)  # unchanged passages keep their vectors


def postings_of(entry: Entry, shard: int) -> Iterable[tuple[int, int, str, str, str, int]]:
    for ordinal, by_term in enumerate(entry.weights):
        weights = {term_id(term): int(1000 * weight) for term, weight in by_term.items()}
        ids = sorted(weights)
        top = [id for id in ids if weights[id] >= TOP_WEIGHT]
        yield entry.page_id, ordinal, _array(ids), _array([weights[id] for id in ids]), _array(top), shard


def clear(db: Connection, page_ids: Sequence[int]) -> None:
    for table in (passages, postings, sketches):
        db.execute(delete(table).where(among(table.c.page_id, page_ids)))


def opening(db: Connection, page_id: int, count: int = 12) -> str:
    """Enough of a page to tell its language."""
    first = select(passages.c.text).filter_by(page_id=page_id).order_by(passages.c.ordinal).limit(count)
    return "".join(db.scalars(first))


def unembedded_ordinals(db: Connection, page_id: int, model: str, start: int = 0) -> Sequence[int]:
    lacking = select(passages.c.ordinal).where(passages.c.page_id == page_id, _lacks_vector(model))
    return db.scalars(lacking.where(passages.c.ordinal >= start)).all()


def unembedded(
    db: Connection, page_id: int, model: str, ordinals: range = range(2**31 - 1)
) -> Sequence[Record]:
    catalogued = select(pages.c.catalogued_version_id).filter_by(id=page_id).scalar_subquery()
    title = select(versions.c.title).filter_by(id=catalogued).scalar_subquery().label("title")
    wanted = select(passages, title).where(passages.c.page_id == page_id, _lacks_vector(model))
    return db.execute(wanted.where(passages.c.ordinal.between(ordinals[0], ordinals[-1]))).all()


def save_vectors(db: Connection, model: str, embeddings: Mapping[bytes, np.ndarray]) -> None:
    digests = sorted(embeddings)
    rows = [embeddings[digest] for digest in digests]
    notation = f"[{','.join(['%.5g'] * len(rows[0]))}]"  # all the digits that a halfvec keeps
    given = {"vectors": [notation % tuple(row.tolist()) for row in rows], "signs": list(map(signs, rows))}
    db.execute(_SAVE_VECTORS, {"model": model, "digests": digests, **given})


def adopt_vectors(db: Connection, page_id: int, model: str | None) -> None:
    """Search the page by this model's vectors from now on, if they are all there. None: by no vectors."""
    db.execute(select(pages.c.id).filter_by(id=page_id).with_for_update(key_share=True))
    if model and unembedded_ordinals(db, page_id, model):
        return
    db.execute(update(pages).filter_by(id=page_id).values(vector_model=model, embedded_at=func.now()))
    db.execute(delete(sketches).filter_by(page_id=page_id))
    _sketch(db, [page_id])


def refresh_indexes(db: Connection) -> None:
    """After a batch, so that the first query need not wait for autovacuum."""
    for index in postings.indexes:
        if index.dialect_options["postgresql"]["using"] == "gin":
            db.exec_driver_sql(f"SELECT gin_clean_pending_list('{index.name}')")
    db.exec_driver_sql("ANALYZE (SKIP_LOCKED) pages (id, key, version_id), site_pages, postings (page_id)")


def _lacks_vector(model: str) -> ColumnElement[bool]:
    return ~select(vectors.c.digest).filter_by(model=model, digest=passages.c.digest).exists()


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
