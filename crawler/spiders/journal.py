"""A spider that hands over each page as it arrives, in windows that are ranked together."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Protocol

from crawler.document import Document
from crawler.errors import CrawlError
from crawler.fetcher import Admit
from crawler.frontier.frontier import Visit
from crawler.items import Page, Source
from crawler.spiders.base import MAX_CRASHES, PageSpider, Terms, crashed


class Journal(Protocol):
    """Takes a crawl's page items. Its methods may block."""

    @property
    def crashes(self) -> Mapping[str, int]:
        """For each URL, how many earlier runs of this job died while reading it."""

    def begin(self, visit: Visit) -> None: ...

    def keep(self, visit: Visit, page: Page) -> Document:
        """Returns the page's document, which is the stored one if the page brought none."""

    def keep_index(self, visit: Visit, source: Source) -> None: ...

    def lose(self, visit: Visit, error: CrawlError) -> None: ...

    def close_window(self) -> int:
        """Send the pages kept since the last call to be ranked. Returns the window's number, from 1."""

    def verdict(self, window: int) -> str | None:
        """The verdict on all pages up to that window, or None if it has not come within a moment."""


class JournalSpider(PageSpider):
    def __init__(self, terms: Terms, journal: Journal) -> None:
        super().__init__(terms)
        self.journal = journal
        self._quarantine = asyncio.Lock()

    async def read(
        self, visit: Visit, admit: Admit | None = None, *, needs_links: bool = True
    ) -> tuple[Page, Document] | CrawlError:
        """Fetch a page and enter it in the journal, or enter why that failed."""
        crashes = self.journal.crashes.get(visit.url, 0)
        # Pages that were open when a worker died take turns, so that only the guilty one is given up.
        async with self._quarantine if crashes else nullcontext():
            try:
                if crashes >= MAX_CRASHES:
                    raise crashed(visit.url)
                await asyncio.to_thread(self.journal.begin, visit)
                page = await self.fetcher.page(visit.url, admit, needs_links=needs_links)
            except CrawlError as error:
                await asyncio.to_thread(self.journal.lose, visit, error)
                return error
            return page, await asyncio.to_thread(self.journal.keep, visit, page)

    async def verdict(self, window: int) -> str:
        while (verdict := await asyncio.to_thread(self.journal.verdict, window)) is None:
            pass
        return verdict
