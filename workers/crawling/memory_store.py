"""A request served in the calling process, with no job, queue or database."""

import secrets
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

from crawler.document import Document
from crawler.errors import CrawlError
from crawler.frontier.frontier import Visit
from crawler.items import NullPageCache, Page, Source, now
from crawler.web import Web
from ranking.ranker import Ranker
from workers.crawling.jev import Jev
from workers.crawling.job_ranker import JobRanker
from workers.crawling.run_crawl import terms_for, walk
from workers.models.requests import FetchRequest, LinksRequest, LiveRequest
from workers.models.results import Progress, Result, Stats, Step
from workers.pages import steps
from workers.pages.snapshots import PageSnapshot

_MOMENT_S = 0.2


class DirectRun:
    """It is its own journal, and ranks on one thread beside the spider."""

    def __init__(
        self, request: LiveRequest, web: Web, ranker: Ranker, *, is_trusted: bool, jev: Jev | None = None
    ) -> None:
        self.crashes: Mapping[str, int] = {}
        self.called_off = threading.Event()
        self._request = request
        self._job_ranker = JobRanker(secrets.token_hex(8), request, ranker, jev=jev)
        self._steps: dict[str, Step] = {}
        self._unranked: list[PageSnapshot] = []
        self._windows: list[Future[None]] = []
        self._threads = ThreadPoolExecutor(1, "goalcrawl-rank"), ThreadPoolExecutor(1, "goalcrawl-crawl")
        self._started = time.monotonic()
        self._terms = terms_for(
            request,
            web,
            NullPageCache(),
            asked_at=now(),
            is_trusted=is_trusted,
            is_cancelled=self.called_off.is_set,
        )
        self._result = self._threads[1].submit(self._run)

    def wait(self, on_progress: Callable[[Result], None] | None = None) -> Result:
        while not wait([self._result], timeout=_MOMENT_S).done:
            if on_progress:
                about = {"id": self._job_ranker.job_id, "kind": self._request.kind, "stats": self._stats()}
                on_progress(Result.model_validate({**about, "status": "running", "progress": Progress()}))
        return self._result.result()

    def begin(self, visit: Visit) -> None:
        self._steps[visit.url] = steps.step_of(visit, "open")

    def keep(self, visit: Visit, page: Page) -> Document:
        assert page.document, "with no memory, every page is downloaded"
        self._steps[visit.url] = steps.read_step(visit, page.source, page.document)
        self._unranked.append(
            PageSnapshot(page.url, page.document, page.receipt.checked_at, asked_as=visit.url)
        )
        return page.document

    def keep_index(self, visit: Visit, source: Source) -> None:
        self._steps[visit.url] = steps.step_of(visit, "consulted", source=source)

    def lose(self, visit: Visit, error: CrawlError) -> None:
        if error.code != "abandoned" or isinstance(self._request, FetchRequest):
            self._steps[visit.url] = steps.lost_step(visit, error)

    def close_window(self) -> int:
        self._windows.append(self._threads[0].submit(self._rank, self._take_unranked()))
        return len(self._windows)

    def verdict(self, window: int) -> str | None:
        for done in wait([self._windows[window - 1]], timeout=_MOMENT_S).done:
            done.result()
            return self._job_ranker.verdicts[window - 1]
        return None

    def _run(self) -> Result:
        try:
            with self._threads[0]:
                ending = walk(self._request, self._terms, self, jev=self._job_ranker.jev)
            self._job_ranker.add(self._take_unranked())
            result = self._job_ranker.conclude(ending, self._stats())
            result.stats.seconds = round(time.monotonic() - self._started, 2)
            return result
        finally:
            self._threads[1].shutdown(wait=False)

    def _rank(self, snapshots: list[PageSnapshot]) -> None:
        self._job_ranker.add(snapshots)
        self._job_ranker.assess()

    def _take_unranked(self) -> list[PageSnapshot]:
        return [self._unranked.pop() for _ in range(len(self._unranked))]

    def _stats(self) -> Stats:
        are_named = isinstance(self._request, FetchRequest | LinksRequest)
        stats = steps.stats_of(list(self._steps.values()), are_named=are_named)
        stats.seconds = round(time.monotonic() - self._started, 2)
        return stats
