"""Stored passages for a goal: BM25 and vectors in Postgres choose, and the cascade ranks what they chose."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC
from functools import cache

import numpy as np
from sqlalchemy import ColumnElement, Connection

from crawler.document import Document
from crawler.urls import host_of
from ranking.cascade import Cascade, VectorSource
from ranking.errors import RankingError
from ranking.passages import Candidate, Corpus, Goal
from ranking.text.bm25 import idf
from ranking.text.language import is_english
from ranking.text.terms import goal_terms
from store import pages
from store.rows import Record
from store.search import retrieval
from store.search.retrieval import SiteFilter
from workers.context import AppContext
from workers.models.results import Page, Passage, Problem
from workers.models.text_form import plural
from workers.pages.snapshots import PageSnapshot
from workers.pages.unshown import unshown

HITS = 100  # from each of the two halves
NEIGHBOURS = 2  # on either side of a hit, since the answer often stands beside the best match
FEW_MATCHES, MANY_MATCHES = 1000, 10_000
_ENGLISH_VECTORS = "These pages have English vectors. Ask in English, or index with a multilingual embedder."


@dataclass(slots=True)
class Retrieved:
    candidates: list[Candidate] = field(default_factory=list)
    corpus: Corpus | None = None
    pages: dict[str, Page] = field(default_factory=dict)
    version_ids: dict[str, int] = field(default_factory=dict)
    documents: dict[str, Document] = field(default_factory=dict)  # of the pages that the trimmer has opened
    degraded: list[Problem] = field(default_factory=list)
    lacks_vectors: bool = False

    def ranked(self, context: AppContext, goal: Goal, shown: Sequence[Passage] = ()) -> Cascade:
        """`shown` are the passages of the results that the job goes on from."""

        @cache
        def whole_page(url: str) -> list[Candidate]:
            with context.database.connect() as db:
                row = pages.read_versions(db, [self.version_ids[url]]).get(self.version_ids[url])
            if row is None:  # forgotten since it was found
                return []
            snapshot = replace(PageSnapshot.of_row(row), url=url)
            self.pages[url].version = snapshot.cited.version
            self.documents[url] = snapshot.document
            return list(unshown(snapshot.candidates(), shown))

        cascade = context.ranker.start(goal, corpus=self.corpus, vectors=stored_vectors(context))
        cascade.add(unshown(self.candidates, shown))
        cascade.whole_pages = whole_page
        return cascade


def retrieve(context: AppContext, goal: Goal, where: ColumnElement[bool]) -> Retrieved:
    found = Retrieved()
    with context.database.connect() as db:
        groups = retrieval.page_ids(db, where)
        ids = [id for group in groups for id in group.ids]
        if not ids:
            return found
        terms = list(
            dict.fromkeys(goal_terms(" ".join([goal.text, *goal.keywords, goal.expect, *goal.questions])))
        )
        found.corpus = Corpus(*retrieval.frequencies(db, ids, terms))
        hits = _by_terms(db, ids, found.corpus)
        if _is_language_mismatch(context, goal, groups, hits[0][0] if hits else None):
            found.degraded.append(Problem(code="language_mismatch", message=_ENGLISH_VECTORS))
        hits += _by_vectors(context, db, goal, groups, found)
        near = {
            (page, ordinal + step) for page, ordinal in hits for step in range(-NEIGHBOURS, NEIGHBOURS + 1)
        }
        about = retrieval.read_pages(db, {page for page, _ in hits})
        rows = retrieval.read_passages(db, near, [page.version_id for page in about.values()])
    found.pages = {row.url: _page(row) for row in about.values()}
    found.version_ids = {row.url: row.version_id for row in about.values()}
    for row in rows:
        page = about[row.page_id]
        found.candidates.append(candidate_of(row, page.url, page.title))
    return found


def candidate_of(row: Record, url: str = "", title: str = "") -> Candidate:
    marks = row.anchor, row.prefix, row.suffix, row.kind, row.addresses_ai
    return Candidate(url, title, row.ordinal, row.start, row.text, tuple(row.heading_path), *marks)


def stored_vectors(context: AppContext) -> VectorSource:
    def look_up(model: str, digests: Sequence[bytes]) -> Mapping[bytes, np.ndarray]:
        with context.database.connect() as db:
            return retrieval.read_vectors(db, model, digests)

    return look_up


def _by_terms(db: Connection, ids: Sequence[int], corpus: Corpus) -> list[SiteFilter]:
    """All terms are scored, but once the rarer ones match enough passages, a common one alone is no match."""
    frequencies = {term: count for term, count in corpus.frequencies.items() if count}
    needed, matches = [], 0
    for term in sorted(frequencies, key=frequencies.__getitem__):
        if matches < FEW_MATCHES or matches + frequencies[term] <= MANY_MATCHES:
            needed.append(term)
            matches += frequencies[term]
    weights = {term: idf(count, corpus.total) for term, count in frequencies.items()}
    return retrieval.by_terms(db, ids, weights, needed, HITS) if needed else []


def _by_vectors(
    context: AppContext, db: Connection, goal: Goal, groups: Sequence[Record], found: Retrieved
) -> list[SiteFilter]:
    """Each model's vectors are searched with that model's vector of the goal, and with no other."""
    ids_by_model: dict[str, list[int]] = defaultdict(list)
    lacking = 0
    for group in groups:
        if group.vector_model in context.embedders:
            ids_by_model[group.vector_model] += group.ids
        is_outdated = group.vector_model not in (None, *context.embedders)
        lacking += len(group.ids) * bool(
            context.embedders and group.in_a_site and (group.lacks_vectors or is_outdated)
        )
    if lacking:
        found.lacks_vectors = True
        message = (
            f"Vectors are still to come for {plural(lacking, 'page')}, so those were searched by words alone."
        )
        found.degraded.append(Problem(code="vectors_pending", message=message))
    hits = []
    for model, ids in ids_by_model.items():
        try:
            vector = context.ranker.embedder_named(model).embed_goal(goal.text)
        except RankingError as error:
            found.degraded.append(Problem(code=error.code, message=error.message))
        else:
            hits += retrieval.by_vector(db, ids, model, vector, HITS)
    return hits


def _is_language_mismatch(
    context: AppContext, goal: Goal, groups: Sequence[Record], best_page_id: int | None
) -> bool:
    """A store may hold English pages beside those of the goal's language, which its words then match."""
    if is_english(goal.text):
        return False
    english = {context.options.ranking.embedder} - {context.options.ranking.multilingual_embedder}
    best = [group for group in groups if best_page_id in group.ids]
    return any(group.vector_model in english for group in best or groups)


def _page(row: Record) -> Page:
    site = row.site or host_of(row.url)
    return Page(
        url=row.url,
        title=row.title,
        site=site,
        sha256=row.sha256,
        checked_at=row.checked_at.astimezone(UTC),
        site_health=row.site_health,
    )
