"""Checking cited passages against their pages as they are now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urljoin

from crawler.urls import page_key, without_fragment
from workers.context import AppContext
from workers.jobs import lifecycle
from workers.models.requests import CrawlRequest, FetchRequest, Request
from workers.models.results import Passage, Problem, Result, Verification
from workers.pages.locate import Found, locate, word_diff
from workers.pages.snapshots import PageSnapshot

RunJob = Callable[[Request], Result]  # submits a job and waits for it

SEARCH_PAGES = 10  # read in search of a passage that has left its page
_GONE = ("http_404", "http_410")


@dataclass(frozen=True, slots=True)
class PassageCheck:
    """A passage as it was cited, and what has become of it."""

    cited: Passage
    snapshot: PageSnapshot | None = None
    found: Found | None = None
    problem: Problem | None = None

    def verification(self) -> Verification:
        cited, snapshot, found = self.cited, self.snapshot, self.found
        if snapshot is None or found is None:
            as_cited = cited.model_dump(include={"id", "url", "heading_path", "text"})
            return Verification(
                status="unknown" if self.problem else "gone", problem=self.problem, **as_cited
            )
        # An anchor may be generated from a position, and an outer heading may be renamed, with nothing moved.
        is_in_place = (
            page_key(snapshot.url) == page_key(cited.url)
            and list(found.heading_path[-1:]) == cited.heading_path[-1:]
        )
        return Verification(
            id=cited.id,
            status="edited" if found.is_edited else "unchanged" if is_in_place else "moved",
            url=f"{snapshot.url}#{found.anchor}" if found.anchor else snapshot.url,
            heading_path=list(found.heading_path),
            text=found.text,
            diff=word_diff(cited.text, found.text) if found.is_edited else "",
        )


def verify(context: AppContext, run_job: RunJob, passage_ids: Sequence[str]) -> list[Verification]:
    with context.database.connect() as db:
        cited = [lifecycle.cited_passage(db, passage_id.strip().lower()) for passage_id in passage_ids]
    return [sighting.verification() for sighting in look_for(context, run_job, cited)]


def look_for(context: AppContext, run_job: RunJob, cited: Sequence[Passage]) -> list[PassageCheck]:
    if not cited:
        return []
    urls = tuple(without_fragment(passage.url) for passage in cited)
    result = run_job(FetchRequest(urls=urls, max_age=0))
    with context.database.connect() as db:
        snapshots = lifecycle.snapshots(db, result.id)
    by_key = {page_key(url): snapshot for snapshot in snapshots for url in (snapshot.url, snapshot.asked_as)}
    problems = {page_key(problem.url or ""): problem for problem in result.stats.failed}
    sightings = []
    for passage in cited:
        snapshot, problem = (
            by_key.get(page_key(passage.url)),
            problems.get(page_key(passage.url), result.error),
        )
        if snapshot and snapshot.is_stale:
            down = Problem(code="site_down", message="The site is down. Try again later.", url=snapshot.url)
            sightings.append(PassageCheck(passage, problem=down))
        elif snapshot and (found := locate(passage, snapshot.document)):
            sightings.append(PassageCheck(passage, snapshot, found))
        elif snapshot or (problem and problem.code in _GONE):
            sightings.append(
                _search(context, run_job, passage, snapshot.url if snapshot else urljoin(passage.url, "."))
            )
        else:
            unread = Problem(code="unread", message="The page was not read. Try again.", url=passage.url)
            sightings.append(PassageCheck(passage, problem=problem or unread))
    return sightings


def _search(context: AppContext, run_job: RunJob, passage: Passage, start_url: str) -> PassageCheck:
    """Text that has left its page has often gone to one nearby. Only the very same words count there."""
    goal = " ".join([*passage.heading_path[-1:], passage.text])[:300]
    result = run_job(CrawlRequest(url=start_url, goal=goal, max_pages=SEARCH_PAGES, max_depth=3, max_age=0))
    with context.database.connect() as db:
        snapshots = lifecycle.snapshots(db, result.id)
    for snapshot in snapshots:
        if not snapshot.is_stale and (found := locate(passage, snapshot.document)) and not found.is_edited:
            return PassageCheck(passage, snapshot, found)
    return PassageCheck(passage)
