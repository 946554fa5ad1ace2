"""Rank the windows of pages that a spider has closed, and after the last one trim and finish."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from store import jobs, visits
from store.rows import Record
from workers import steps
from workers.conclusions import Inquiry, Walk
from workers.copies import Copy, copies_of
from workers.jev import Jev
from workers.jobs import finish
from workers.purses import StoredPurse
from workers.quarantine import try_each_page
from workers.requests import (
    FetchRequest,
    LinksRequest,
    LiveRequest,
    stored_request,
)
from workers.results import Passage, Stats
from workers.searching import stored_vectors
from workers.tasks import Run

PREVIEW_AFTER_S = 1.5  # a quicker job is over before anyone would look
_MAX_KEPT = 16


@dataclass(slots=True)
class _Sitting:
    inquiry: Inquiry
    visit_ids: set[int] = field(default_factory=set)


# Only a shortcut: any worker can rebuild a sitting from the job's pages and its memo of model scores.
_sittings: OrderedDict[str, _Sitting] = OrderedDict()
_lock = threading.Lock()


def run(run: Run) -> None:
    job = run.open_job()
    if job is None:
        return
    request = stored_request(job.request)
    assert isinstance(request, LiveRequest)
    try_each_page(run, lambda copy: _try_alone(run, request, copy))
    with _lock:
        sitting = _sittings.pop(job.id, None)
    sitting = sitting or _begin(run, job, request)
    with run.services.database.connect() as db:
        read = visits.having(db, job.id, visits.READ)
    for window in range(len(sitting.inquiry.verdicts) + 1, job.windows + 1):
        run.check()
        _rank_window(run, job, sitting, [visit for visit in read if visit.window <= window])
    if "walk" in job.notes:
        _add(run, sitting, read)
        _conclude(run, job, sitting.inquiry)
        return
    if (job.now - job.created_at).total_seconds() > PREVIEW_AFTER_S:
        preview = sitting.inquiry.preview(_stats(run, job, request))
        with run.services.database.connect() as db:
            jobs.change(db, job.id, result=preview.model_dump(mode="json"))
    with _lock:
        _sittings[job.id] = sitting
        if len(_sittings) > _MAX_KEPT:
            _sittings.popitem(last=False)


def _begin(run: Run, job: Record, request: LiveRequest) -> _Sitting:
    services = run.services
    with services.database.connect() as db:
        memo = jobs.memo(db, job.id)
    jev = Jev.chosen_by(request, services.options.remote, StoredPurse(services.database, job.id))
    vectors = stored_vectors(services)
    return _Sitting(Inquiry(job.id, request, services.ranker, vectors=vectors, memo=memo, jev=jev))


def _rank_window(run: Run, job: Record, sitting: _Sitting, read: Sequence[Record]) -> None:
    inquiry = sitting.inquiry
    _add(run, sitting, read)
    inquiry.assess()
    if len(inquiry.verdicts) > len(job.notes.get("verdicts", ())):
        memo = inquiry.cascade.memo if inquiry.cascade else None
        with run.services.transaction() as transaction:
            visits.change(
                transaction.db, [visit.id for visit in read if visit.state == "stored"], state="ranked"
            )
            jobs.change(transaction.db, job.id, {"verdicts": inquiry.verdicts}, memo=memo)


def _add(run: Run, sitting: _Sitting, read: Sequence[Record]) -> None:
    new = {
        visit.version_id: visit for visit in read if visit.id not in sitting.visit_ids and visit.version_id
    }
    with run.services.database.connect() as db:
        sitting.inquiry.add(copies_of(db, new, with_links=isinstance(sitting.inquiry.request, LinksRequest)))
    sitting.visit_ids.update(visit.id for visit in read)


def _conclude(run: Run, job: Record, inquiry: Inquiry) -> None:
    walk = Walk.model_validate(job.notes["walk"])
    around = Passage.model_validate(job.notes["around"]) if "around" in job.notes else None
    finish(run.services, inquiry.conclude(walk, _stats(run, job, inquiry.request), around))


def _stats(run: Run, job: Record, request: LiveRequest) -> Stats:
    with run.services.database.connect() as db:
        stats, _ = steps.stored_stats(db, job.id, are_named=isinstance(request, FetchRequest | LinksRequest))
    stats.seconds = (job.now - job.created_at).total_seconds()
    return stats


def _try_alone(run: Run, request: LiveRequest, copy: Copy) -> None:
    trial = Inquiry("", request, run.services.ranker)
    trial.add([copy])
    if trial.cascade:
        trial.cascade.select(request.max_tokens)
