"""Fill in one page's vectors. Only passages whose text is new reach the model.

The subject is a page's id, or "id/n" for the nth slice of a long page, which any worker may take.
"""

import logging
import time

from ranking.embedders import Embedder
from ranking.errors import RankingError
from store import catalog, jobs, tasks
from workers.lanes import URGENT_LANES
from workers.results import Problem
from workers.searching import candidate_of
from workers.tasks import Run

log = logging.getLogger(__name__)

BATCH = 32  # passages between two looks at whether a goal needs the cores
SLICE = 128  # passages
LONGEST_YIELD_S = 3


def run(run: Run) -> None:
    page, _, slice_number = run.task.subject.partition("/")
    services, page_id = run.services, int(page)
    with services.database.connect() as db:
        opening = catalog.opening(db, page_id)
    try:
        embedder = services.ranker.embedder_for(opening)
    except RankingError as error:
        _give_up(run, error)
        return
    if embedder:
        if not slice_number:
            _hand_out_slices(run, page_id, embedder)
        _embed_slice(run, page_id, int(slice_number or 0) * SLICE, embedder)
    with services.database.begin() as db:  # it succeeds for whichever slice ends last
        catalog.adopt_vectors(db, page_id, embedder.name if embedder else None)


def _hand_out_slices(run: Run, page_id: int, embedder: Embedder) -> None:
    with run.services.transaction() as transaction:
        ordinals = catalog.unembedded_ordinals(transaction.db, page_id, embedder.name)
        for number in sorted({ordinal // SLICE for ordinal in ordinals} - {0}):
            transaction.submit("embed", f"{page_id}/{number}", run.task.job_id)


def _embed_slice(run: Run, page_id: int, start: int, embedder: Embedder) -> None:
    with run.services.database.connect() as db:
        rows = catalog.unembedded(db, page_id, embedder.name, range(start, start + SLICE))
    texts = {row.digest: candidate_of(row, title=row.title or "").search_text for row in rows}
    digests = sorted(texts, key=lambda digest: len(texts[digest]))
    for start in range(0, len(digests), BATCH):
        _yield_to_goals(run)
        batch = digests[start : start + BATCH]
        vectors = embedder.embed_passages([texts[digest] for digest in batch])
        with run.services.database.connect() as db:
            catalog.keep_vectors(db, embedder.name, dict(zip(batch, vectors, strict=True)))


def _yield_to_goals(run: Run) -> None:
    deadline = time.monotonic() + LONGEST_YIELD_S
    while time.monotonic() < deadline:
        run.check()
        with run.services.database.connect() as db:
            if not tasks.is_running_here(db, URGENT_LANES):
                return
        run.must_stop.wait(0.05)


def _give_up(run: Run, error: RankingError) -> None:
    """The page stays searchable by its words. The next query or index asks for its vectors again."""
    problem = Problem(code=error.code, message=error.message).model_dump()
    with run.services.database.connect() as db:
        if jobs.add_degraded(db, run.task.job_id, problem):
            log.warning("Vectors cannot be filled in: %s", error.message)
