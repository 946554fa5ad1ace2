"""The pages that a search covers, read once and then written into each of its statements."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from sqlalchemy import ColumnElement, Connection, Engine, Text, cast, func, literal, select, text, true

from store.rows import Record
from store.search.catalog import is_behind, lacks_vectors
from store.tables import pages, site_pages

# A scan or hash of a whole table would read every site's rows, and statistics lag far behind a crawl.
_INDEXES_ONLY = text("""
    SELECT set_config(name, 'off', true)
    FROM unnest(ARRAY['enable_seqscan', 'enable_hashjoin', 'enable_mergejoin', 'jit']) AS name
""")


@contextmanager
def searching(engine: Engine) -> Iterator[Connection]:
    """A transaction in which the work of a statement depends on the rows that it asks for."""
    with engine.begin() as db:
        db.execute(_INDEXES_ONLY)
        yield db


@dataclass(frozen=True, slots=True)
class Scope:
    groups: Sequence[Record]  # of pages whose vectors are in the same state
    others: Sequence[Record] | None  # the rest of the store, if all of it was asked for

    @classmethod
    def read(cls, db: Connection, where: ColumnElement[bool], models: Collection[str]) -> Self:
        """A page that has changed is left out until its new text is catalogued."""
        is_everything = where is true()
        is_in_a_site = select(site_pages).where(site_pages.c.page_id == pages.c.id).exists()
        found = select(
            *pages.c["id", "shard", "passage_count", "vector_model"],
            is_behind.label("is_behind"),
            (lacks_vectors(models) & is_in_a_site).label("awaits_vectors"),
        )
        page = found.where(where, pages.c.version_id.is_not(None)).subquery().c
        state = page["vector_model", "is_behind", "awaits_vectors"]
        grouped = select(
            *state,
            func.count().label("pages"),
            func.sum(page.passage_count).label("passages"),
            func.string_agg(cast(page.id, Text), ",").label("ids"),  # far quicker than a list, both ways
            (literal(None) if is_everything else func.array_agg(page.shard.distinct())).label("shards"),
        )
        groups = db.execute(grouped.group_by(*state)).all()
        return cls(groups, [] if is_everything else None)._narrowed(lambda group: not group.is_behind)

    @property
    def passages(self) -> int:
        return sum(group.passages for group in self.groups)

    @property
    def pages_awaiting_vectors(self) -> int:
        return sum(group.pages for group in self.groups if group.awaits_vectors)

    @property
    def models(self) -> list[str]:
        return sorted({group.vector_model for group in self.groups} - {None})

    def model_of(self, page_id: int) -> str | None:
        return next((each.vector_model for each in self.groups if f",{page_id}," in f",{each.ids},"), None)

    def embedded_by(self, model: str) -> Self:
        return self._narrowed(lambda group: group.vector_model == model)

    def holds(self, page_id: str) -> str:
        """SQL that tests the expression `page_id`, by the shorter of the two lists."""
        if self.others is not None and _pages(self.others) < _pages(self.groups):
            return f"{page_id} <> ALL ({_ids(self.others)})"
        return f"{page_id} = ANY ({_ids(self.groups)})"

    def holds_posting(self) -> str:
        """The shards let the index of terms skip other sites. "+ 0" keeps the planner to that index."""
        exactly = self.holds("page_id + 0")
        if self.others is not None:
            return exactly
        shards = sorted({shard for group in self.groups for shard in group.shards})
        return f"ARRAY[shard] && ARRAY{shards}::bigint[] AND {exactly}"

    def _narrowed(self, keeps: Callable[[Record], bool]) -> Self:
        dropped = [group for group in self.groups if not keeps(group)]
        others = None if self.others is None else [*self.others, *dropped]
        return type(self)(list(filter(keeps, self.groups)), others)


def _pages(groups: Sequence[Record]) -> int:
    return sum(group.pages for group in groups)


def _ids(groups: Sequence[Record]) -> str:
    return f"'{{{','.join(group.ids for group in groups)}}}'::bigint[]"
