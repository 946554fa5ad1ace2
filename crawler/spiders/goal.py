"""Best-first from a start page, until the goal is answered or a budget ends."""

import asyncio
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from crawler.document import Document
from crawler.errors import CrawlError, Redirected, Skipped
from crawler.frontier.frontier import Frontier, FrontierStats, Scorer, Visit
from crawler.frontier.scope import Scope
from crawler.items import Page, now
from crawler.spiders.base import StopReason, Terms
from crawler.spiders.journal import Journal, JournalSpider
from crawler.urls import page_key

WINDOW = 4
# Chances that the answer's page is still unread.
DOUBTS = (0.4, 0.7)  # for each of these that is passed, an answer must stand for one more window
TOO_LOW_TO_GO_ON = 0.3  # below this even an uncertain answer ends the crawl
TOO_GOOD_TO_PASS = 0.25  # one such link is followed even then: a list of titles can pass for an answer
MIN_PAGES_TO_GIVE_UP = 7
STRAGGLER_S = 3  # a page slower than this joins a later window

Arrival = tuple[Page, Document] | CrawlError | bytes | None  # bytes: an index file; None: a missing one


@dataclass(frozen=True, slots=True)
class Quest:
    scope: Scope
    scorer: Scorer | None  # None: breadth-first
    max_pages: int
    max_depth: int | None = None
    leads: Sequence[str] = ()  # stored pages that seem to answer, best first
    is_patient: bool = False  # follow weak links too, until the goal is answered or a budget ends
    enough_urls: int | None = None  # for a map, which wants to know of pages rather than read them


class GoalSpider(JournalSpider):
    def __init__(self, terms: Terms, journal: Journal, quest: Quest) -> None:
        super().__init__(terms, journal)
        self.frontier = Frontier(quest.scope, quest.scorer, quest.max_depth)
        self._quest = quest
        self._open: dict[asyncio.Task[Arrival], Visit] = {}
        self._asked: set[str] = set()
        self._pages_left = quest.max_pages
        # Or guesses at index files would use up a small budget. A map without a goal is after just those.
        self._files_left = quest.max_pages // 2 if quest.scorer else quest.max_pages
        self._pages_read = 0
        self._window = 0

    async def walk(self) -> StopReason:
        if self._quest.leads and await self._leads_suffice():
            return "answered"
        await self._read_start()
        while not (reason := await self._reason_to_stop()):
            room = min(WINDOW - len(self._open), self._pages_left)
            visits = await asyncio.to_thread(self.frontier.take, room, self._files_left) if room > 0 else []
            if not visits and not self._open:
                if await self._is_answered(self._window):
                    return "answered"
                return "max_pages" if self.frontier.best_unread(1) else "frontier_empty"
            if self._knows_enough(visits):
                return "answered"
            await self._read_window(visits, patience_s=STRAGGLER_S)
        return reason

    async def _reason_to_stop(self) -> StopReason | None:
        """While good links are left, fetching runs a window ahead of ranking. Otherwise it waits."""
        prospects = await asyncio.to_thread(self.frontier.prospects)
        lag = max(bisect(DOUBTS, prospects.unread), bool(self._open))
        windows = range(max(self._window - lag, 1), self._window + (0 if lag else 1))
        verdicts = {await self.verdict(window) for window in windows}
        if verdicts == {"answered"} and prospects.best < TOO_GOOD_TO_PASS:
            return "answered"
        # With nothing found at all, weak links are the only hope.
        return "weak_links" if verdicts == {"uncertain"} and self._may_give_up(prospects) else None

    def _may_give_up(self, prospects: FrontierStats) -> bool:
        """A site that fits in the budget is read to its end."""
        return (
            not self._quest.is_patient
            and self._pages_read >= MIN_PAGES_TO_GIVE_UP
            and prospects.unread < TOO_LOW_TO_GO_ON
            and prospects.pages > self._pages_left > 0
        )

    async def _leads_suffice(self) -> bool:
        """The best of a few stored pages can pass for an answer, so links get a say where that is free."""
        scope = self._quest.scope
        leads = [Visit(url, depth=1, score=1.0) for url in self._quest.leads[: self._pages_left]]
        if start := await asyncio.to_thread(self.terms.memory.get_page, scope.start_url):
            scope.settle(start.url)
            if self.downloader.is_fresh(start):
                self.frontier.add_leads(leads)
                return False
        await self._read_window(leads, patience_s=None)
        return await self._is_answered(self._window)

    async def _read_start(self) -> None:
        visit = Visit(self._quest.scope.start_url, score=1.0)
        if page_key(visit.url) in self._asked or not self._pages_left:
            return
        self._spend(visit)
        arrival = await self.finish(self.read(visit))
        if isinstance(arrival, CrawlError) and not self._pages_read:
            raise arrival
        if isinstance(arrival, tuple):
            page, document = arrival
            self._quest.scope.settle(page.url, (link.url for link in document.links))
        await self._take_in([(visit, arrival)])
        if isinstance(arrival, tuple) and arrival[0].source != "stale":
            self.frontier.add_sitemaps(await self.finish(self.downloader.sitemaps(arrival[0].url)))

    async def _read_window(self, visits: Sequence[Visit], patience_s: float | None) -> None:
        for visit in visits:
            self._spend(visit)
            self._open[self.spawn(self._visit(visit))] = visit
        await asyncio.wait(self._open, timeout=patience_s)
        # In the order asked, not the order of arrival, so that a crawl is repeatable.
        done = [task for task in self._open if task.done()]
        await self._take_in([(self._open.pop(task), task.result()) for task in done])

    async def _visit(self, visit: Visit) -> Arrival:
        if not visit.is_index:
            return await self.read(visit, self._admit, needs_links=False)
        asked_at = now()
        try:
            file = await self.downloader.file(visit.url)
        except CrawlError as error:
            await asyncio.to_thread(self.journal.lose, visit, error)
            return error
        is_new = file.receipt.checked_at >= asked_at
        await asyncio.to_thread(self.journal.keep_index, visit, "fetched" if is_new else "reused")
        return file.body

    def _spend(self, visit: Visit) -> None:
        self._pages_left -= 1
        self._files_left -= visit.is_index
        self._claim(visit.url)

    def _claim(self, url: str) -> None:
        self._asked.add(page_key(url))
        self.frontier.mark_read(url)

    def _admit(self, redirect: Redirected) -> None:
        is_known = page_key(redirect.target) in self._asked
        if reason := "duplicate" if is_known else self._quest.scope.refusal(redirect.target):
            raise Skipped(reason, redirect.message, redirect.url)
        self._asked.add(page_key(redirect.target))

    async def _take_in(self, arrivals: Sequence[tuple[Visit, Arrival]]) -> None:
        pages = sum(isinstance(arrival, tuple) for _, arrival in arrivals)
        if pages:
            self._pages_read += pages
            self._window = await asyncio.to_thread(self.journal.close_window)
        for visit, arrival in arrivals:
            if isinstance(arrival, tuple):
                page, document = arrival
                self._claim(page.url)
                await self.finish(asyncio.to_thread(self.frontier.add_page, visit, page.url, document))
            elif isinstance(arrival, bytes):
                await self.finish(asyncio.to_thread(self.frontier.add_index, visit, arrival))
            elif isinstance(arrival, Skipped):
                self._pages_left += 1  # the budget is not spent on what is filtered
            elif arrival is not None:
                self.frontier.add_failure(visit)

    async def _is_answered(self, window: int) -> bool:
        return window > 0 and await self.verdict(window) == "answered"

    def _knows_enough(self, visits: Sequence[Visit]) -> bool:
        wanted = self._quest.enough_urls
        if wanted is None or any(visit.is_index for visit in visits):
            return False
        return self._pages_read + len(self.frontier.best_unread(wanted)) >= wanted
