"""A whole site, in short slices. The frontier is the ledger's, so memory is flat and any slice resumes."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn, Protocol

from crawler.errors import CrawlError, Redirected, Skipped
from crawler.frontier.frontier import Visit
from crawler.frontier.scope import Scope
from crawler.indexes.llms import read_llms_txt
from crawler.indexes.sitemap import read_sitemap
from crawler.items import Page
from crawler.spiders.base import MAX_CRASHES, PageSpider, StopReason, Terms, crashed
from crawler.urls import host_of, origin_of, without_fragment

SLICE_S = 15
OPEN_PAGES = 16
MAX_SITEMAP_NESTING = 5
_FLUSH_S = 1.0

Sitemaps = Literal["include", "skip", "only"]


@dataclass(frozen=True, slots=True)
class Outcome:
    visit: Visit
    result: Page | CrawlError | None  # None: a list of pages was read, or is not there


@dataclass(frozen=True, slots=True)
class Find:
    """A URL that the crawl came upon."""

    visit: Visit
    refusal: str | None = None
    is_listed: bool = False  # by a sitemap, which vouches that it is no trap


Arrival = tuple[Outcome, list[Find]]


class Ledger(Protocol):
    """The frontier and the pages of one crawl. Its methods may block."""

    def home(self) -> tuple[str, str] | None:
        """The start page's final URL and the site's folder, once they are known."""

    def open(self, start: Outcome, scope: Scope, finds: Sequence[Find]) -> None: ...

    def known_pages(self) -> list[Visit]:
        """Those that earlier crawls of the site stored."""

    def suspects(self) -> list[tuple[Visit, int]]:
        """What was open when a worker died, and how often that happened."""

    def retry(self, visit: Visit) -> None: ...

    def take(self, count: int) -> list[Visit]:
        """Fewer when the page budget ends."""

    def stored_links(self, pages: Sequence[Page]) -> dict[str, list[str]]: ...

    def record(self, outcomes: Sequence[Outcome], finds: Sequence[Find]) -> None: ...

    def is_ranking_behind(self) -> bool: ...

    def has_waiting(self) -> bool: ...


class SiteSpider(PageSpider):
    """Stops with "max_seconds" when its slice is over and there is more to do."""

    def __init__(
        self, terms: Terms, ledger: Ledger, scope: Scope, max_depth: int | None, sitemaps: Sitemaps
    ) -> None:
        super().__init__(terms)
        self._ledger = ledger
        self._scope = scope
        self._max_depth = max_depth
        self._sitemaps = sitemaps
        self._found: set[str] = set()  # spares the ledger the links that stand on every page

    async def walk(self) -> StopReason:
        if home := await asyncio.to_thread(self._ledger.home):
            self._scope.settle(home[0])
            self._scope.folder = home[1]
        else:
            await self._open()
        await self._try_suspects()
        if not await self._read_until(time.monotonic() + SLICE_S):
            return "max_seconds"
        return "max_pages" if await asyncio.to_thread(self._ledger.has_waiting) else "frontier_empty"

    async def _open(self) -> None:
        scope, start = self._scope, Visit(self._scope.start_url)
        page = await self.finish(self.fetcher.page(start.url))
        links = (await asyncio.to_thread(self._links_of, [page]))[page.url]
        scope.settle(page.url, links)
        known = await asyncio.to_thread(self._ledger.known_pages)
        finds = [Find(visit, is_listed=True) for visit in known if not scope.refusal(visit.url)]
        finds += self._follow(links, start)
        if self._sitemaps != "skip" and self._max_depth != 0:
            named = await self.finish(self.downloader.sitemaps(page.url))
            origin = origin_of(page.url)
            folders = (origin + scope.folder.removeprefix(host_of(page.url)), f"{origin}/")
            usual = [folder + name for folder in folders for name in ("sitemap.xml", "llms.txt")]
            finds[:0] = [Find(Visit(url, is_index=True)) for url in (*named, *usual)]
        await self.finish(asyncio.to_thread(self._ledger.open, Outcome(start, page), scope, finds))

    async def _try_suspects(self) -> None:
        """One at a time, so that only the guilty page is given up."""
        for visit, crashes in await asyncio.to_thread(self._ledger.suspects):
            if crashes >= MAX_CRASHES:
                await self._record([(Outcome(visit, crashed(visit.url)), [])])
            else:
                await asyncio.to_thread(self._ledger.retry, visit)
                await self._record([await self.finish(self._visit(visit))])

    async def _read_until(self, deadline: float) -> bool:
        """Returns whether there is nothing more to take."""
        reading: set[asyncio.Task[Arrival]] = set()
        while (in_time := time.monotonic() < deadline) or reading:
            is_held = not in_time or await asyncio.to_thread(self._ledger.is_ranking_behind)
            if not is_held:
                visits = await self.finish(
                    asyncio.to_thread(self._ledger.take, 2 * OPEN_PAGES - len(reading))
                )
                reading |= {self.spawn(self._visit(visit)) for visit in visits}
            if reading:
                done = await _first(reading, min(OPEN_PAGES, len(reading)))
                reading -= done
                await self._record([task.result() for task in done])
            elif is_held:
                await asyncio.sleep(_FLUSH_S / 4)
            else:
                return True
        return False

    async def _visit(self, visit: Visit) -> Arrival:
        try:
            if visit.is_index:
                body = (await self.downloader.file(visit.url)).body
                return Outcome(visit, None), await asyncio.to_thread(self._listed, visit, body or b"")
            return Outcome(visit, await self.fetcher.page(visit.url, _defer)), []
        except Redirected as redirect:
            target = Visit(redirect.target, visit.depth, visit.url)
            return Outcome(visit, redirect), [Find(target, self._scope.refusal(target.url))]
        except CrawlError as error:
            return Outcome(visit, error), []

    def _listed(self, visit: Visit, body: bytes) -> list[Find]:
        if visit.url.endswith("/llms.txt"):
            pages, nested = [without_fragment(link.url) for link in read_llms_txt(body, visit.url)], []
        else:
            sitemap = read_sitemap(body, visit.url)
            pages, nested = sitemap.pages, sitemap.sitemaps
        if nested and visit.depth >= MAX_SITEMAP_NESTING:
            raise Skipped("endless", f"Sitemaps are nested more than {MAX_SITEMAP_NESTING} deep.", visit.url)
        finds = [Find(Visit(url, visit.depth + 1, visit.url, is_index=True)) for url in nested]
        return finds + [Find(Visit(url, 1, visit.url), self._scope.refusal(url), True) for url in pages]

    async def _record(self, arrivals: Sequence[Arrival]) -> None:
        def record() -> None:
            outcomes = [outcome for outcome, _ in arrivals]
            finds = [find for _, found in arrivals for find in found]
            pages = [(o.visit, o.result) for o in outcomes if isinstance(o.result, Page)]
            links = self._links_of([page for _, page in pages])
            for visit, page in sorted(pages, key=lambda pair: pair[0].depth):
                finds += self._follow(links.get(page.url, ()), visit)
            self._ledger.record(outcomes, finds)

        if arrivals:
            await self.finish(asyncio.to_thread(record))

    def _links_of(self, pages: Sequence[Page]) -> dict[str, list[str]]:
        parsed = {page.url: page.document.link_urls for page in pages if page.document}
        return parsed | self._ledger.stored_links([page for page in pages if not page.document])

    def _follow(self, urls: Iterable[str], parent: Visit) -> list[Find]:
        if self._sitemaps == "only":
            return []
        depth = parent.depth + 1
        new = [url for url in urls if url not in self._found]
        if self._max_depth is not None and depth > self._max_depth:
            return [Find(Visit(url, depth, parent.url), self._scope.refusal(url) or "depth") for url in new]
        self._found.update(new)
        return [Find(Visit(url, depth, parent.url), self._scope.refusal(url)) for url in new]


def _defer(redirect: Redirected) -> NoReturn:
    """The target joins the frontier, which knows whether it has been read."""
    raise redirect


async def _first(tasks: set[asyncio.Task[Arrival]], count: int) -> set[asyncio.Task[Arrival]]:
    """The tasks that are done once `count` of them are, or after a moment. Batches make writes cheap."""
    deadline = time.monotonic() + _FLUSH_S
    pending = tasks
    while len(tasks) - len(pending) < count and (left_s := deadline - time.monotonic()) > 0:
        _, pending = await asyncio.wait(pending, timeout=left_s, return_when=asyncio.FIRST_COMPLETED)
    return tasks - pending
