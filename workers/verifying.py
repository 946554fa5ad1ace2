"""Checking cited passages against their pages as they are now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urljoin

from crawler.urls import page_key, without_fragment
from workers import jobs
from workers.copies import Copy
from workers.locating import Found, locate, word_diff
from workers.requests import CrawlRequest, FetchRequest, Request
from workers.results import Passage, Problem, Result, Verification
from workers.services import Services

RunJob = Callable[[Request], Result]  # submits a job and waits for it

SEARCH_PAGES = 10  # read in search of a passage that has left its page
_GONE = ("http_404", "http_410")


@dataclass(frozen=True, slots=True)
class Sighting:
    """A passage as it was cited, and what has become of it."""

    cited: Passage
    copy: Copy | None = None
    found: Found | None = None
    problem: Problem | None = None

    def verification(self) -> Verification:
        cited, copy, found = self.cited, self.copy, self.found
        if copy is None or found is None:
            as_cited = cited.model_dump(include={"id", "url", "heading_path", "text"})
            return Verification(
                status="unknown" if self.problem else "gone", problem=self.problem, **as_cited
            )
        # An anchor may be generated from a position, and an outer heading may be renamed, with nothing moved.
        is_in_place = (
            page_key(copy.url) == page_key(cited.url)
            and list(found.heading_path[-1:]) == cited.heading_path[-1:]
        )
        return Verification(
            id=cited.id,
            status="edited" if found.is_edited else "unchanged" if is_in_place else "moved",
            url=f"{copy.url}#{found.anchor}" if found.anchor else copy.url,
            heading_path=list(found.heading_path),
            text=found.text,
            diff=word_diff(cited.text, found.text) if found.is_edited else "",
        )


def verify(services: Services, run_job: RunJob, passage_ids: Sequence[str]) -> list[Verification]:
    with services.database.connect() as db:
        cited = [jobs.cited_passage(db, passage_id.strip().lower()) for passage_id in passage_ids]
    return [sighting.verification() for sighting in look_for(services, run_job, cited)]


def look_for(services: Services, run_job: RunJob, cited: Sequence[Passage]) -> list[Sighting]:
    if not cited:
        return []
    urls = tuple(without_fragment(passage.url) for passage in cited)
    result = run_job(FetchRequest(urls=urls, max_age=0))
    with services.database.connect() as db:
        copies = jobs.copies(db, result.id)
    by_key = {page_key(url): copy for copy in copies for url in (copy.url, copy.asked_as)}
    problems = {page_key(problem.url or ""): problem for problem in result.stats.failed}
    sightings = []
    for passage in cited:
        copy, problem = by_key.get(page_key(passage.url)), problems.get(page_key(passage.url), result.error)
        if copy and copy.is_stale:
            down = Problem(code="site_down", message="The site is down. Try again later.", url=copy.url)
            sightings.append(Sighting(passage, problem=down))
        elif copy and (found := locate(passage, copy.document)):
            sightings.append(Sighting(passage, copy, found))
        elif copy or (problem and problem.code in _GONE):
            sightings.append(
                _search(services, run_job, passage, copy.url if copy else urljoin(passage.url, "."))
            )
        else:
            unread = Problem(code="unread", message="The page was not read. Try again.", url=passage.url)
            sightings.append(Sighting(passage, problem=problem or unread))
    return sightings


def _search(services: Services, run_job: RunJob, passage: Passage, start_url: str) -> Sighting:
    """Text that has left its page has often gone to one nearby. Only the very same words count there."""
    goal = " ".join([*passage.heading_path[-1:], passage.text])[:300]
    result = run_job(CrawlRequest(url=start_url, goal=goal, max_pages=SEARCH_PAGES, max_depth=3, max_age=0))
    with services.database.connect() as db:
        copies = jobs.copies(db, result.id)
    for copy in copies:
        if not copy.is_stale and (found := locate(passage, copy.document)) and not found.is_edited:
            return Sighting(passage, copy, found)
    return Sighting(passage)
